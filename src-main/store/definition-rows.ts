/** The table of definitions: its rows, and the rules for writing them. */
import { randomUUID } from 'node:crypto';
import type { Knex } from 'knex';
import type { DefinitionView } from '../../src-shared/definitions.ts';
import { DataPortalError } from '../../src-shared/errors.ts';
import { write } from './database.ts';
import { staleError } from './revision.ts';
import { type SealedTransfer, withoutSecrets } from './secrets.ts';
import { guardShare } from './share-guard.ts';

export interface Row {
  name: string;
  id: string | null;
  password_required: boolean | number;
  summary: string;
  transfer: string;
}

/** A row to be written. */
export interface Change {
  row: Omit<Row, 'id'>;
  /** The row that had the name when the change was worked out. */
  before?: Row;
  /** It is a new version of `before`, and keeps that one's id, users and schedule. */
  isEdit: boolean;
  /** The id of a definition that comes from an export. */
  importedId?: string;
}

export function toView({ name, id, password_required, transfer }: Omit<Row, 'id'> & Partial<Row>): DefinitionView {
  const { from, to, ...rest } = JSON.parse(transfer) as SealedTransfer;
  return {
    name,
    id: id ?? undefined,
    passwordRequired: Boolean(password_required),
    transfer: { from: withoutSecrets(from), to: withoutSecrets(to), ...rest },
    storedSecrets: { from: Object.keys(from.secrets), to: Object.keys(to.secrets) },
  };
}

async function guardShares(db: Knex, rows: Change['row'][]): Promise<void> {
  for (const share of await db<Row>('definitions').whereIn('name', db('shares').select('definition'))) {
    const replacement = rows.find(({ name }) => name === share.name);
    if (replacement) await guardShare(db, share.name, toView(share).transfer, toView(replacement).transfer);
  }
}

export async function refuseShares(db: Knex, names: string[], advice: string): Promise<void> {
  const [share] = await db('shares').whereIn('definition', names).pluck<string[]>('definition');
  if (share !== undefined)
    throw new DataPortalError('usage', `"${share}" is a share, whose reader would keep its tables. ${advice}`);
}

/**
 * Puts a new definition in the place of any that has its name. Destinations know their tables' owner by name and id, so
 * it gets an id of its own if the name has been used before.
 */
async function insertNew(db: Knex, { row, before, importedId }: Change): Promise<void> {
  const { name } = row;
  if (before) await db('definitions').where({ name }).delete();
  const isUsed = (await db('used_names').where({ name }).first()) !== undefined;
  if (!isUsed) await db('used_names').insert({ name });
  await db('definitions').insert({ ...row, id: importedId ?? (isUsed ? randomUUID() : null) });
}

export const ANOTHER_NAME = 'Give this transfer another name.';

/** Writes all of the changes or none. */
export function writeChanges(store: Knex, changes: Change[]): Promise<void> {
  return write(store, async (db) => {
    const replaced = changes.flatMap(({ before, isEdit }) => (before && !isEdit ? before.name : []));
    await refuseShares(db, replaced, ANOTHER_NAME);
    await guardShares(
      db,
      changes.map(({ row }) => row),
    );
    for (const change of changes) {
      const { name } = change.row;
      const current = await db<Row>('definitions').where({ name }).first('id');
      // Another process has added, removed or replaced the definition meanwhile.
      if (current?.id !== change.before?.id) throw staleError(`The definition "${name}"`);
      if (change.isEdit) await db('definitions').where({ name }).update(change.row);
      else await insertNew(db, change);
    }
  });
}
