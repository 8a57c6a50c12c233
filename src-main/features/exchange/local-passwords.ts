/** An end without a password takes one from this machine, such as PGPASSWORD. A file must not choose the server that gets it. */
import type { DefinitionView, ExportedDefinition } from '../../../src-shared/definitions.ts';
import { sameLogin } from '../../../src-shared/secrets.ts';
import { takesLocalPassword } from '../../connectors/endpoints.ts';
import { fieldsOf, fromReference, isSameDefinition } from '../definitions/index.ts';
import type { ExchangeStore } from './store.ts';

/** Whether the end goes on logging in as the stored one does: with this machine's password, or with its stored one. */
function logsInAsBefore(definition: ExportedDefinition, stored: DefinitionView, part: 'from' | 'to'): boolean {
  const end = definition.transfer[part];
  if (!sameLogin(stored.transfer[part], end, fieldsOf(end.connector))) return false;
  if (!stored.storedSecrets[part].includes('password')) return true;
  return end.settings.password === undefined && isSameDefinition(definition, stored);
}

/** Makes each end that would newly take such a password ignore local settings. Says whether there was one. */
export async function isolate({ db, definitions }: ExchangeStore, definition: ExportedDefinition): Promise<boolean> {
  const { name, transfer } = definition;
  const stored = await definitions.find(name);
  const ends = { from: await fromReference(db, transfer.from), to: await fromReference(db, transfer.to) };
  const whole = { ...definition, transfer: { ...transfer, ...ends } };
  const exposed = (['from', 'to'] as const).filter(
    (part) =>
      ends[part].connection === undefined &&
      takesLocalPassword(ends[part]) &&
      !(stored && logsInAsBefore(whole, stored, part)),
  );
  for (const part of exposed) transfer[part].settings.localSettings = 'ignore';
  return exposed.length > 0;
}
