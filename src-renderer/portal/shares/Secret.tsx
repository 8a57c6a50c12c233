import { Group, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Credentials } from '../../../src-shared/shares.ts';
import { CopyButton } from '../../parts/CopyButton.tsx';
import { DownloadButton } from '../../parts/DownloadButton.tsx';
import { Shown } from '../../parts/Shown.tsx';

export function Secret({ secret, proof }: Credentials): ReactNode {
  const isPassword = proof.kind === 'password';
  return (
    <>
      {isPassword && <Shown label="Reader's Password" value={secret} />}
      <Group gap="xs" wrap="nowrap">
        <Text flex={1}>
          The {isPassword ? 'password' : 'private key'} is shown only now, and is not stored. Pass it to the reader.
        </Text>
        {!isPassword && <CopyButton value={secret} label="Copy the private key" />}
        <DownloadButton text={secret} fileName={isPassword ? 'reader-password.txt' : 'reader-key.p8'}>
          Download
        </DownloadButton>
      </Group>
    </>
  );
}
