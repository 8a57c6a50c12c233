/** `saved://NAME/DATABASE?option=value`, which names a saved connection where a URL would stand. */
import { databaseField, ownSettings } from '../../../src-shared/connections.ts';
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { sameName } from '../../../src-shared/names.ts';
import { nameList } from '../../../src-shared/wording.ts';
import { fieldsOf } from '../../features/definitions/secrets.ts';
import type { Store } from '../store.ts';

const SAVED = /^\s*saved:\/\/([^/?]*)(?:\/([^?]*))?(?:\?(.*))?$/is;

export const isSavedLocation = (location: string): boolean => SAVED.test(location);

/** With its secrets. The name and the database stand as they are spelt. What is left out is the connection's own. */
export async function openSavedLocation({ connections }: Store, location: string): Promise<Endpoint> {
  const [, name = '', database, options] = SAVED.exec(location) ?? [];
  const { endpoint } = await connections.get(name);
  const fields = fieldsOf(endpoint.connector);
  const open = fields.filter(({ harmless }) => harmless);
  const settings = ownSettings(endpoint, fields);
  const given = [...new URLSearchParams(options)];
  if (database) given.push([databaseField(fields)?.name ?? 'database', database]);
  for (const [option, value] of given) {
    const field = open.find((each) => sameName(each.name, option.replace(/[-_]/g, '')));
    const choices = open.length > 0 ? `only ${nameList(open.map((each) => each.name))}` : 'no settings';
    if (!field) throw new DataPortalError('usage', `The saved connection "${name}" takes ${choices}, not "${option}".`);
    const isSwitch = field.type === 'boolean' && /^(true|false|)$/.test(value);
    settings[field.name] = isSwitch ? value !== 'false' : value;
  }
  return connections.open({ connector: endpoint.connector, settings, connection: name });
}
