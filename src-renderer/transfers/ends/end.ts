import type { Endpoint, FieldInfo } from '../../../src-shared/endpoint.ts';
import { permissionLabels, permissionsOf, withoutPermissions } from '../../../src-shared/permissions.ts';
import { client } from '../../api.ts';
import { draft, edit } from '../../draft/draft.ts';
import type { ConnectionProps } from '../../parts/ConnectionField.tsx';
import { useConnector } from '../../parts/connectors.ts';
import { notifyDone } from '../../parts/notify.ts';

/** The permissions in the fields were given for one destination. Any change but a secret's may lead to another. */
function editDestination(to: Endpoint, fields: FieldInfo[]): void {
  const { transfer } = draft.get();
  const isSame =
    to.connector === transfer.to.connector &&
    fields.every(({ name, secret }) => secret || (to.settings[name] ?? '') === (transfer.to.settings[name] ?? ''));
  const revoked = isSame ? [] : permissionsOf(transfer);
  draft.change({ transfer: { ...withoutPermissions(transfer, revoked), to } });
  const labels = revoked.map((permission) => `“${permissionLabels[permission]}”`);
  if (labels.length > 0) notifyDone(`The destination has changed, so Options no longer has ${labels.join(' or ')}.`);
}

/** What a `ConnectionForm` needs to edit and test one end of the fields. */
export function useEnd(end: 'from' | 'to'): ConnectionProps & { test: (endpoint: Endpoint) => Promise<string> } {
  const stored = draft.use((fields) => fields.stored);
  const role = end === 'from' ? 'source' : 'destination';
  const endpoint = draft.use(({ transfer }) => transfer[end]);
  const fields = useConnector(endpoint.connector)?.fields ?? [];
  return {
    role,
    endpoint,
    onChange: (edited) => (end === 'to' ? editDestination(edited, fields) : edit({ from: edited })),
    stored: stored && { endpoint: stored.transfer[end], secrets: stored.storedSecrets[end] },
    origin: stored && { kind: 'definition', name: stored.name, end },
    test: (tested) => client.transfer.test.mutate({ endpoint: tested, role, loadedFrom: stored?.name }),
  };
}
