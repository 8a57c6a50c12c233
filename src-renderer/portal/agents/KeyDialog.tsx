import { Button, Code, Group, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { AgentKey } from '../../../src-shared/agents.ts';
import { Dialog } from '../../parts/Dialog.tsx';
import { DownloadButton } from '../../parts/DownloadButton.tsx';
import { Shown } from '../../parts/Shown.tsx';

export function KeyDialog({ issued, onClose }: { issued: AgentKey; onClose: () => void }): ReactNode {
  return (
    <Dialog title="The agent's code and key" size="lg" closeOnEscape={false} onClose={onClose}>
      <Text>The key is shown only now. The config file holds both, with this hub's address.</Text>
      <Shown label="Code" value={issued.code} />
      <Shown label="Key" value={issued.key} />
      <Text>On the agent's machine, fill in the file's connection strings and run:</Text>
      <Code block>dataportal agent --config appsettings.json</Code>
      {issued.isLocal && (
        <Text>
          The Portal listens on this machine only. For an agent elsewhere, let the HTTPS Portal listen on the network,
          then take a new key, whose file has that address.
        </Text>
      )}
      <Group justify="flex-end" gap="xs">
        <Button variant="default" onClick={onClose}>
          Done
        </Button>
        <DownloadButton variant="filled" data-autofocus text={issued.config} fileName="appsettings.json">
          Download Config File
        </DownloadButton>
      </Group>
    </Dialog>
  );
}
