import { Button, Group, SimpleGrid, Stack, Text } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { SNAPSHOT, snapshotPath, type WorkspaceView } from '../../../src-shared/shares.ts';
import { fresh, trpc } from '../../api.ts';
import { type ScheduleEdits, scheduleLoss } from '../../draft/draft.ts';
import { Dialog } from '../../parts/Dialog.tsx';
import { usePortalUrl } from '../../parts/portal-url.ts';
import { Problem } from '../../parts/Problem.tsx';
import { discarding } from '../../parts/questions.ts';
import { Shown } from '../../parts/Shown.tsx';
import { Tabbed } from '../../parts/Tabbed.tsx';
import { StoredSchedule } from '../../schedules/SchedulePanel.tsx';
import { runShare } from './changes.ts';
import { askCleanUp, askReset, Copy, NewCredentials } from './questions.tsx';
import { ShareTables } from './ShareTables.tsx';

function Details({ name, connector, details }: WorkspaceView): ReactNode {
  const portal = usePortalUrl();
  const isSnapshot = connector === SNAPSHOT;
  const shown = isSnapshot && portal ? { 'Download URL': portal + snapshotPath(name), ...details } : details;
  return (
    <Stack gap="sm" p="sm">
      <Text c="dimmed">
        {isSnapshot
          ? 'The reader downloads the file while the HTTP or HTTPS Portal is on.'
          : 'Paste these into Power BI, Tableau or Metabase.'}{' '}
        The secret is not stored: if it is lost, reset the credentials.
      </Text>
      <SimpleGrid cols={2} spacing="xs">
        {Object.entries(shown).map(([label, value]) => (
          <Shown key={label} label={label} value={value} />
        ))}
      </SimpleGrid>
    </Stack>
  );
}

interface ShareDialogProps {
  name: string;
  workspace: WorkspaceView;
  /** Turns to another configuration, or closes. */
  onOpen: (name?: string) => void;
}

export function ShareDialog({ name, workspace, onOpen }: ShareDialogProps): ReactNode {
  // Opening a share may read its source, so later changes are followed in its definition alone.
  const { data: opened, error } = useQuery(trpc.shares.get.queryOptions({ name }, fresh));
  const { data: stored } = useQuery(
    trpc.definitions.find.queryOptions({ name }, { enabled: Boolean(opened), gcTime: 0 }),
  );
  const share = stored ?? opened;
  const newColumns = workspace.shares.find((each) => each.name === name)?.newColumns ?? {};
  const [tab, setTab] = useState('Tables');
  const [asked, setAsked] = useState<ReactNode>();
  const [edits, setEdits] = useState<ScheduleEdits>();
  const leave = (action: () => void): void => discarding(scheduleLoss(edits), action);
  const run = (tables?: string[]): void => leave(() => runShare(name, tables, onOpen));
  const schedule = { definition: name, parameters: share?.transfer.parameters, edits, onEdits: setEdits };
  const onClose = (): void => setAsked(undefined);
  const actions = {
    'Clean Up Workspace': () => askCleanUp(name),
    'Copy Configuration': () =>
      setAsked(<Copy name={name} onCopied={(copy) => leave(() => onOpen(copy))} onClose={onClose} />),
    'Reset Credentials': () =>
      askReset(workspace.name, (made) => setAsked(<NewCredentials {...made} onClose={onClose} />)),
  };
  return (
    <Dialog title={name} size={920} onClose={() => leave(onOpen)}>
      <Problem error={error} />
      <Tabbed
        label="Share"
        value={tab}
        onChange={setTab}
        style={{ height: 'min(27rem, 100dvh - 13rem)' }}
        tabs={[
          { label: 'Tables', content: share && <ShareTables share={share} newColumns={newColumns} onRun={run} /> },
          { label: 'Connection', content: <Details {...workspace} /> },
          { label: 'Schedule', content: <StoredSchedule {...schedule} /> },
        ]}
      />
      <Group gap="xs">
        {Object.entries(actions).map(([label, onClick]) => (
          <Button key={label} variant="default" onClick={onClick}>
            {label}
          </Button>
        ))}
      </Group>
      {asked}
    </Dialog>
  );
}
