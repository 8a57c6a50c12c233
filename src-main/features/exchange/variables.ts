/** The environment variables that a file names for its secrets. Their names are kept for the next export. */
import { hash } from 'node:crypto';
import type { Knex } from 'knex';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { type FileEntry, type NamedSecret, namedSecrets, type SecretPlace } from '../../../src-shared/exchange.ts';
import { nameList } from '../../../src-shared/wording.ts';

interface Row {
  definition: string;
  /** A list of `NamedSecret`. */
  body: string;
}

/** These open the store or the window, and no definition has a use for them. */
const OWN_SECRETS = /^DATAPORTAL_(KEY|STORE|ACCESS|KEY_PASSWORD|KEYSTORE_PASSWORD)$/i;

/** By definition. */
export async function readNames(db: Knex): Promise<Map<string, NamedSecret[]>> {
  const rows = await db<Row>('secret_variables');
  return new Map(rows.map(({ definition, body }) => [definition, JSON.parse(body) as NamedSecret[]]));
}

export async function keepNames(db: Knex, definition: string, secrets: NamedSecret[]): Promise<void> {
  await db('secret_variables').where({ definition }).delete();
  if (secrets.length > 0) await db<Row>('secret_variables').insert({ definition, body: JSON.stringify(secrets) });
}

const upperSnake = (text: string): string =>
  (text.replace(/(?<=[a-z])[A-Z]/g, '_$&').match(/[A-Za-z\d]+/g) ?? []).join('_').toUpperCase();

/** Makes up names such as SECRET_NIGHTLY_FROM_PASSWORD. No two of the `definitions` get the same one. */
export function variableNamer(definitions: string[]): (definition: string, place: SecretPlace) => string {
  const counts = new Map<string, number>();
  for (const stem of definitions.map(upperSnake)) counts.set(stem, (counts.get(stem) ?? 0) + 1);
  return (definition, { part, field }) => {
    const stem = upperSnake(definition);
    const mark = stem !== '' && counts.get(stem) === 1 ? '' : hash('sha256', definition).slice(0, 8).toUpperCase();
    return ['SECRET', stem, mark, upperSnake(part), upperSnake(field)].filter(Boolean).join('_');
  };
}

/** Throws unless there is a value for each variable that the entries name. */
export function requireValues(entries: FileEntry[], values: Map<string, string>): void {
  const names = [...new Set(entries.flatMap(namedSecrets).map(({ variable }) => variable))];
  const own = names.find((name) => OWN_SECRETS.test(name));
  if (own !== undefined)
    throw new DataPortalError(
      'usage',
      `Nothing was imported. A file cannot name ${own}, a secret of DataPortal's own.`,
    );
  const unset = names.filter((name) => !values.has(name));
  if (unset.length > 0)
    throw new DataPortalError(
      'usage',
      `Nothing was imported. These variables of the file are not set: ${nameList(unset)}.`,
    );
}
