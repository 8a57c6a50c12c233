import { existsSync } from 'node:fs';
import type { Knex } from 'knex';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { storeFile } from '../home.ts';
import { insertAll, readMeta, write } from './database.ts';
import { loadKey, wrapKey } from './key.ts';
import type { StoreServer } from './postgres/connection.ts';
import { openPostgres, sharedPhrase } from './postgres/index.ts';
import { filePresence } from './presence.ts';
import { openSqlite, sqliteTables } from './sqlite.ts';

const PAGE = 2000;
/** Each store has its own of these. */
const bookkeeping = /^(meta|migrations|migrations_lock|sqlite_.*)$/;

async function copyTable(from: Knex, to: Knex, table: string): Promise<number> {
  let count = 0;
  for (let last = 0; ;) {
    const rows = await from(table)
      .select<{ _position?: number }[]>('*', { _position: 'rowid' })
      .where('rowid', '>', last)
      .orderBy('rowid')
      .limit(PAGE);
    if (rows.length === 0) return count;
    last = rows.at(-1)?._position ?? 0;
    for (const row of rows) delete row._position;
    await insertAll(to, table, rows);
    count += rows.length;
  }
}

async function copyAll(from: Knex, to: Knex, place: string): Promise<Record<string, number>> {
  const tables = (await sqliteTables(from)).filter((table) => !bookkeeping.test(table));
  for (const table of tables)
    if (await to(table).first())
      throw new DataPortalError(
        'failed',
        `The store ${place} is in use already. Nothing was changed. Move to a new database.`,
      );
  const counts: Record<string, number> = {};
  for (const table of tables) counts[table] = await copyTable(from, to, table);
  for (const { name, seq } of await from<{ name: string; seq: number }>('sqlite_sequence').whereIn('name', tables))
    await to.raw(`select setval(pg_get_serial_sequence(?, 'id'), ?)`, [name, Math.max(seq, 1)]);
  return counts;
}

/**
 * Copies all of a folder's store into a new PostgreSQL one, or nothing, and gives the rows by table. There the
 * secrets open with DATAPORTAL_KEY, wherever their key was kept before. The folder stays as it is.
 */
export async function moveStore(home: string, server: StoreServer): Promise<Record<string, number>> {
  const phrase = sharedPhrase();
  if (!existsSync(storeFile(home))) throw new DataPortalError('not-found', `There is no store in ${home}.`);
  if ((await filePresence(home).living()).length > 0)
    throw new DataPortalError('locked', `DataPortal is running on ${home}. Stop it first.`);
  const source = await openSqlite(home);
  try {
    const key = (await readMeta(source, 'key')) && (await wrapKey(await loadKey(source, home), phrase, 'environment'));
    const { db } = await openPostgres(server);
    return await write(db, async (target) => {
      const counts = await source.transaction((snapshot) => copyAll(snapshot, target, server.place));
      if (key) await target('meta').insert({ name: 'key', value: key }).onConflict('name').merge();
      return counts;
    }).finally(() => db.destroy());
  } finally {
    await source.destroy();
  }
}
