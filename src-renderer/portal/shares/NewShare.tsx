import { Button, Fieldset, SegmentedControl, SimpleGrid, Stack, Text, TextInput } from '@mantine/core';
import { IconKey } from '@tabler/icons-react';
import { useMutation, useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { SNAPSHOT, workspaceNameFor } from '../../../src-shared/shares.ts';
import { client, trpc } from '../../api.ts';
import { ConnectionForm } from '../../connections/ConnectionForm.tsx';
import { blankDatabase, useConnectors } from '../../parts/connectors.ts';
import { Dialog, DialogButtons } from '../../parts/Dialog.tsx';
import { Problem } from '../../parts/Problem.tsx';
import { plainText } from '../../parts/text.ts';
import { refreshShares } from './changes.ts';
import { Secret } from './Secret.tsx';

const places = ['Database Server', 'SQLite Snapshot'];

interface NewShareProps {
  /** A workspace that exists, which the share is to fill. */
  workspace?: string;
  onCreated: (name: string) => void;
  onClose: () => void;
}

export function NewShare({ workspace, onCreated, onClose }: NewShareProps): ReactNode {
  const [name, setName] = useState('');
  const [from, setFrom] = useState(blankDatabase);
  const [server, setServer] = useState(blankDatabase);
  const [place, setPlace] = useState(places[0]);
  const onServer = place === places[0];
  const to = onServer ? server : { connector: SNAPSHOT, settings: {} };
  const able = useQuery(trpc.shares.connectors.queryOptions()).data ?? [];
  const unable = useConnectors().flatMap(({ id }) => (able.includes(id) && id !== SNAPSHOT ? [] : [id]));

  const setUp = useMutation(trpc.shares.credentials.mutationOptions({ gcTime: 0 }));
  // Another vendor may take another kind.
  const credentials = setUp.variables?.connector === to.connector ? setUp.data : undefined;
  const create = useMutation({
    async mutationFn() {
      if (name.trim() === '') throw new DataPortalError('usage', 'Give the share a name.');
      if (workspace !== undefined) await client.shares.add.mutate({ name, from, workspace });
      else if (credentials) await client.shares.create.mutate({ name, from, to, proof: credentials.proof });
      await refreshShares();
    },
    onSuccess: () => onCreated(name.trim()),
  });
  const testServer = ({ connector, settings }: Endpoint): Promise<string> =>
    client.transfer.test.mutate({
      role: 'destination',
      endpoint: { connector, settings: { ...settings, database: settings.database || workspaceNameFor(name) } },
    });

  return (
    <Dialog guarded title="New Share" size={workspace ? 520 : 980} onClose={onClose}>
      <TextInput label="Share Name" data-autofocus {...plainText(name, setName)} />
      <SimpleGrid cols={{ base: 1, sm: workspace ? 1 : 2 }} spacing="sm" style={{ alignItems: 'start' }}>
        <Fieldset legend="Source">
          <ConnectionForm
            role="source"
            endpoint={from}
            onChange={setFrom}
            test={(endpoint) => client.transfer.test.mutate({ endpoint, role: 'source' })}
          />
        </Fieldset>
        {workspace === undefined && (
          <Fieldset legend="Workspace">
            <Stack gap="xs">
              <SegmentedControl
                size="xs"
                aria-label="Kind of workspace"
                data={places}
                value={place}
                onChange={setPlace}
              />
              <Text c="dimmed">
                {onServer
                  ? `Give a login that may create databases and logins. A new database is made: “${workspaceNameFor(name)}”, unless you name another.`
                  : 'No server is needed. The reader downloads one file from this Portal, with a password.'}
              </Text>
              {onServer && (
                <ConnectionForm
                  role="destination"
                  ownLogin
                  except={unable}
                  endpoint={server}
                  onChange={setServer}
                  test={testServer}
                />
              )}
            </Stack>
          </Fieldset>
        )}
      </SimpleGrid>
      {credentials && <Secret {...credentials} />}
      <Problem error={create.error ?? setUp.error} />
      <DialogButtons onCancel={onClose}>
        {workspace === undefined && (
          <Button
            variant={credentials ? 'default' : 'filled'}
            leftSection={<IconKey size={16} />}
            disabled={Boolean(credentials)}
            loading={setUp.isPending}
            onClick={() => setUp.mutate({ connector: to.connector })}
          >
            Set Up Credentials
          </Button>
        )}
        <Button
          disabled={workspace === undefined && !credentials}
          loading={create.isPending}
          onClick={() => create.mutate()}
        >
          {workspace === undefined ? 'Create Read-Only Workspace' : 'Add Configuration'}
        </Button>
      </DialogButtons>
    </Dialog>
  );
}
