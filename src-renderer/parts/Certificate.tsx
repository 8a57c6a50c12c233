import { Badge, Button, Group, Paper, Stack, Text } from '@mantine/core';
import { IconDownload } from '@tabler/icons-react';
import { useState, type ReactNode } from 'react';
import type { CertificateInfo } from '../../src-shared/server.ts';
import { CopyButton } from './CopyButton.tsx';
import { formatMoment } from './format.ts';
import { Hint } from './Hint.tsx';

/** What a client needs in order to recognise and trust a server. */
export function Certificate({ certificate }: { certificate: CertificateInfo }): ReactNode {
  const { subject, names, fingerprint, expires, pem } = certificate;
  const [expired] = useState(() => Date.parse(expires) < Date.now());
  return (
    <Paper withBorder p="xs" bg="var(--subtle)" role="group" aria-label="Certificate">
      <Stack gap={4} style={{ overflowWrap: 'anywhere' }}>
        <Group justify="space-between" wrap="nowrap" gap="xs">
          <div>
            <Text fw={600}>
              {subject} {expired && <Badge color="red">Expired</Badge>}
            </Text>
            <Hint>Expires {formatMoment(expires)}</Hint>
          </div>
          <Button
            component="a"
            href={`data:application/x-pem-file,${encodeURIComponent(pem)}`}
            download="dataportal-certificate.pem"
            variant="default"
            flex="none"
            leftSection={<IconDownload size={16} />}
          >
            Export
          </Button>
        </Group>
        <Hint>Valid for {names.join(', ') || 'its subject only'}</Hint>
        <Group gap={4} wrap="nowrap" justify="space-between">
          <Text size="xs" c="dimmed">
            SHA-256 fingerprint{' '}
            <Text span inherit ff="monospace">
              {fingerprint}
            </Text>
          </Text>
          <CopyButton value={fingerprint} label="Copy the fingerprint" />
        </Group>
      </Stack>
    </Paper>
  );
}
