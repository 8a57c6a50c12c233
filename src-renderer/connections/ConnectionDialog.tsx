import { Text, TextInput } from '@mantine/core';
import { useState, type ReactNode } from 'react';
import { canBeSaved, type ConnectionOutcome, type ConnectionView } from '../../src-shared/connections.ts';
import { permissionLabels } from '../../src-shared/permissions.ts';
import { client, refresh, trpc } from '../api.ts';
import { useConnectors } from '../parts/connectors.ts';
import { FormDialog } from '../parts/FormDialog.tsx';
import { Hint } from '../parts/Hint.tsx';
import { Names } from '../parts/Names.tsx';
import { notifyDone, notifyLasting } from '../parts/notify.ts';
import { plainText } from '../parts/text.ts';
import { ConnectionForm } from './ConnectionForm.tsx';
import { connectionDialogs, type Editing } from './state.ts';

function describeLosses({ lostSecrets, lostPermissions }: ConnectionOutcome): string[] {
  return [
    ...lostSecrets.map((secret) => `The stored ${secret} was for another server or login, and is dropped.`),
    ...lostPermissions.map(({ definition, permissions }) => {
      const labels = permissions.map((permission) => `“${permissionLabels[permission]}”`).join(' and ');
      return `“${definition}” has another destination now, and has lost ${labels}.`;
    }),
  ];
}

/** Adds a connection, or changes one for all that uses it. */
export function ConnectionDialog({ editing, onClose }: { editing: Editing; onClose: () => void }): ReactNode {
  const { previous, held, onSaved } = editing;
  const origin = held?.origin;
  const [name, setName] = useState(previous?.name ?? '');
  const [endpoint, setEndpoint] = useState(editing.endpoint);
  const unsavable = useConnectors().flatMap((connector) => (canBeSaved(connector) ? [] : connector.id));

  async function store(): Promise<{ saved: ConnectionView; losses: string[] }> {
    if (!previous) return { saved: await client.connections.add.mutate({ name, endpoint, origin }), losses: [] };
    const { saved, slots, ...outcome } = await client.connections.edit.mutate({ name, endpoint, previous });
    connectionDialogs.change({ renamed: { from: previous.name, to: saved.name } });
    return { saved, losses: [...describeLosses(outcome), ...slots] };
  }
  async function save(): Promise<void> {
    const { saved, losses } = await store();
    await refresh(trpc.connections, trpc.definitions.list, trpc.portal.dataSources);
    (losses.length > 0 ? notifyLasting : notifyDone)([`Saved the connection “${saved.name}”.`, ...losses].join(' '));
    onSaved?.(saved);
  }
  const title = previous ? 'Edit Connection' : 'New Connection';

  return (
    <FormDialog title={title} size={560} guarded action="Save" onSubmit={save} onClose={onClose}>
      <TextInput label="Connection Name" data-autofocus {...plainText(name, setName)} />
      <ConnectionForm
        endpoint={endpoint}
        onChange={setEndpoint}
        stored={held}
        except={unsavable}
        test={(tested) => client.connections.test.mutate({ endpoint: tested, origin })}
      />
      <Hint>The database is only a first choice. Each transfer names its own.</Hint>
      {previous && previous.usedBy.length > 0 && (
        <div>
          <Text>A change of the server or the login holds for all that uses it:</Text>
          <Names label="Used by" names={[...new Set(previous.usedBy.map((user) => user.name))]} />
        </div>
      )}
    </FormDialog>
  );
}
