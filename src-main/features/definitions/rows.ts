/** The table of definitions: its rows, and the rules for writing them. */
import { randomUUID } from 'node:crypto';
import type { Knex } from 'knex';
import type { DefinitionView } from '../../../src-shared/definitions.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import { write } from '../../platform/store/database.ts';
import { staleError } from '../../platform/store/revision.ts';
import { withConnectionSecrets } from './connections/links.ts';
import { type SealedTransfer, withoutSecrets } from './secrets.ts';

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
  /** Writes what other features keep for the definition, once its row is written. */
  alongside?: (db: Knex, name: string) => Promise<void>;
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

/** Lets another feature, which builds on some definitions, refuse changes to them. It refuses by throwing. */
export interface DefinitionGuard {
  checkRemoval(db: Knex, names: string[], how: 'delete' | 'replace'): Promise<void>;
  checkEdit(db: Knex, name: string, before: Transfer, after: Transfer): Promise<void>;
  /** The definitions whose destination, with its login, that feature sets. */
  withFixedDestination(db: Knex): Promise<string[]>;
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

/** A row's `transfer`, with the secrets that its saved connections have in this transaction. */
export async function withConnections(db: Knex, transfer: string): Promise<string> {
  const sealed = JSON.parse(transfer) as SealedTransfer;
  const from = await withConnectionSecrets(db, sealed.from);
  return JSON.stringify({ ...sealed, from, to: await withConnectionSecrets(db, sealed.to) });
}

/** Writes all of the changes or none. */
export function writeChanges(store: Knex, guard: DefinitionGuard, changes: Change[]): Promise<void> {
  return write(store, async (db) => {
    const replaced = changes.flatMap(({ before, isEdit }) => (before && !isEdit ? before.name : []));
    await guard.checkRemoval(db, replaced, 'replace');
    for (const change of changes) {
      const { name } = change.row;
      change.row.transfer = await withConnections(db, change.row.transfer);
      const current = await db<Row>('definitions').where({ name }).first();
      // Another process has added, removed or replaced the definition meanwhile.
      if (current?.id !== change.before?.id) throw staleError(`The definition "${name}"`);
      if (current && change.isEdit) {
        await guard.checkEdit(db, name, toView(current).transfer, toView(change.row).transfer);
        await db('definitions').where({ name }).update(change.row);
      } else await insertNew(db, change);
      await change.alongside?.(db, name);
    }
  });
}
