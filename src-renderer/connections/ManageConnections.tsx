import { Box, Button, Group, Text, Tooltip } from '@mantine/core';
import { IconPencil, IconPlug, IconPlus, IconTrash } from '@tabler/icons-react';
import type { ReactNode } from 'react';
import { type ConnectionView, describeUsers } from '../../src-shared/connections.ts';
import { client, refresh, trpc } from '../api.ts';
import { Clipped } from '../parts/Clipped.tsx';
import { buttonsColumn } from '../parts/columns.tsx';
import { blankDatabase } from '../parts/connectors.ts';
import { Dialog } from '../parts/Dialog.tsx';
import { Empty } from '../parts/Empty.tsx';
import { Frame } from '../parts/Frame.tsx';
import { Grid } from '../parts/Grid.tsx';
import { notifyDone, notifyProblem } from '../parts/notify.ts';
import { confirm } from '../parts/questions.ts';
import { ConnectionDialog } from './ConnectionDialog.tsx';

import { connectionDialogs, editConnection, useConnections } from './state.ts';

function askDelete({ name }: ConnectionView): void {
  confirm({
    title: `Delete the connection “${name}”?`,
    action: 'Delete',
    loss: 'Its stored passwords go too. Nothing on the server is touched.',
    onConfirm: () => client.connections.delete.mutate({ name }).then(() => refresh(trpc.connections)),
  });
}

async function adopt(name: string): Promise<void> {
  const users = await client.connections.adopt.mutate({ name });
  await refresh(trpc.connections);
  notifyDone(`“${name}” is now used by ${describeUsers(users)}.`);
}

function Users({ connection, tabIndex }: { connection: ConnectionView; tabIndex: number }): ReactNode {
  const { name, usedBy, adoptable } = connection;
  return (
    <>
      <Clipped c={usedBy.length > 0 ? undefined : 'dimmed'}>
        {usedBy.map((user) => user.name).join(', ') || 'Nothing'}
      </Clipped>
      {adoptable.length > 0 && (
        <Tooltip label={`The same server and login are entered in ${describeUsers(adoptable)}.`}>
          <Button
            size="compact-xs"
            variant="light"
            flex="none"
            tabIndex={tabIndex}
            onClick={() => void adopt(name).catch(notifyProblem)}
          >
            Use in {adoptable.length} More
          </Button>
        </Tooltip>
      )}
    </>
  );
}

function ManageConnections({ onClose }: { onClose: () => void }): ReactNode {
  const connections = useConnections() ?? [];
  return (
    <Dialog title="Saved Connections" size={820} onClose={onClose}>
      <Frame h="min(20rem, 50dvh)">
        {connections.length === 0 ? (
          <Empty icon={IconPlug} title="No saved connections">
            Enter a server and its login once, choose it at either end of any transfer, and change its password in one
            place.
          </Empty>
        ) : (
          <Grid
            label="Saved connections"
            rows={connections}
            rowHeight={48}
            keyOf={({ name }) => name}
            onOpen={editConnection}
            shortcuts={{ Delete: askDelete }}
            columns={[
              {
                header: 'Connection',
                width: 'minmax(0, 1.4fr)',
                cell: ({ name, location }) => (
                  <Box miw={0}>
                    <Clipped fw={550}>{name}</Clipped>
                    <Clipped size="xs" c="dimmed">
                      {location}
                    </Clipped>
                  </Box>
                ),
              },
              {
                header: 'Password',
                width: '4.5rem',
                cell: ({ storedSecrets }) => (storedSecrets.length > 0 ? 'Stored' : <Text c="dimmed">None</Text>),
              },
              { header: 'Used By', cell: (row, tabIndex) => <Users connection={row} tabIndex={tabIndex} /> },
              buttonsColumn('4rem', (row: ConnectionView) => [
                { icon: IconPencil, label: `Edit ${row.name}`, onClick: () => editConnection(row) },
                { icon: IconTrash, label: `Delete ${row.name}`, onClick: () => askDelete(row) },
              ]),
            ]}
          />
        )}
      </Frame>
      <Group justify="space-between">
        <Button
          leftSection={<IconPlus size={16} />}
          onClick={() => connectionDialogs.change({ editing: { endpoint: blankDatabase } })}
        >
          New Connection
        </Button>
        <Button variant="default" onClick={onClose}>
          Done
        </Button>
      </Group>
    </Dialog>
  );
}

/** The header's button, and the dialogs that it and the forms open. */
export function ConnectionsButton({ hidden }: { hidden: boolean }): ReactNode {
  const { managing, editing } = connectionDialogs.use((now) => now);
  return (
    <>
      <Button
        variant="subtle"
        color="gray"
        px={8}
        display={hidden ? 'none' : undefined}
        leftSection={<IconPlug size={16} />}
        onClick={() => connectionDialogs.change({ managing: true })}
      >
        Connections
      </Button>
      {managing && <ManageConnections onClose={() => connectionDialogs.change({ managing: false })} />}
      {editing && (
        <ConnectionDialog editing={editing} onClose={() => connectionDialogs.change({ editing: undefined })} />
      )}
    </>
  );
}
