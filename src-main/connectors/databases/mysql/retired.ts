/**
 * Drops the tables that a swap has set aside. A foreign key follows its parent through a RENAME, so one from another
 * database now refers to such a table. That database may be out of the login's sight, but the server refuses the DROP.
 */
import { createHash } from 'node:crypto';
import { notCarriedNote } from '../../kit/sql/ddl.ts';
import { groupBy } from '../../kit/sql/group.ts';
import { JOURNAL_TABLE } from '../../kit/sql/journal.ts';
import { parentsFirst } from '../../kit/sql/keys.ts';
import { inGroups } from '../../kit/sql/rounds.ts';
import type { StagingNames } from '../../kit/sql/staging.ts';
import { refusalOf } from '../../kit/sql/vendor.ts';
import { type TableKey, listNames } from './catalog.ts';
import { quoted } from './dialect.ts';
import { journalOf } from './journal.ts';
import type { Server } from './server.ts';
import type { MySession } from './session.ts';

const TABLES_PER_DROP = 100;

function markOf(name: string, { caseSensitiveTables }: Server): string {
  const spelling = caseSensitiveTables ? name : name.toLowerCase();
  return `_was_${createHash('sha256').update(spelling).digest('hex').slice(0, 16)}`;
}

/** It tells which table it was, also to a run that finishes an interrupted swap. */
export function retiredName(name: string, names: StagingNames, server: Server): string {
  return names.next() + markOf(name, server);
}

export function isRetired(name: string): boolean {
  return /_was_[\da-f]{16}$/.test(name);
}

export function dropSql(tables: string[]): string[] {
  return inGroups(tables, TABLES_PER_DROP).map((some) => `DROP TABLE IF EXISTS ${some.map(quoted).join(', ')}`);
}

/** Gives the refusal if a foreign key refers to one of the tables. */
async function dropUnlessReferred(session: MySession, tables: string[]): Promise<unknown> {
  try {
    return await refusalOf(session.run('SET foreign_key_checks = 1', dropSql(tables)));
  } finally {
    if (!session.closed) await session.run('SET foreign_key_checks = 0');
  }
}

/** A key outlives a dropped parent, binds to the next table of that name, and follows that table back to its own. */
async function handKeysOver(session: MySession, server: Server, retired: string, live: string): Promise<void> {
  const journal = journalOf(session, server);
  const rename = `RENAME TABLE ${quoted(live)} TO ${quoted(retired)}, ${quoted(retired)} TO ${quoted(live)}`;
  await journal.create();
  await journal.record([
    { sql: [...dropSql([retired]), rename], refused: notCarriedNote('A key to the rows', { name: live }) },
  ]);
  await journal.play();
  await session.run(dropSql([JOURNAL_TABLE]));
}

/**
 * Gives the names of the tables that other databases turned out to refer to. Such a table's keys move to its successor.
 * If it has none, and is among `removed`, it gets its name back.
 */
export async function dropRetired(
  session: MySession,
  server: Server,
  retired: string[],
  keys: TableKey[],
  removed: string[],
): Promise<string[]> {
  if (retired.length === 0) return [];
  const all = new Set(retired);
  const inner = keys.filter(({ table, parent }) => all.has(table) && all.has(parent.name));
  const keysOf = groupBy(inner, ({ table }) => table);
  const order = parentsFirst(retired, (name) => keysOf(name).map(({ parent }) => parent.name)).reverse();
  const inCycles = inner.filter(({ table, parent }) => order.indexOf(table) > order.indexOf(parent.name));
  await session.run(inCycles.map(({ table, name }) => `ALTER TABLE ${quoted(table)} DROP FOREIGN KEY ${quoted(name)}`));
  if (!(await dropUnlessReferred(session, order))) return [];

  const [names, referred] = [await listNames(session), [] as string[]];
  for (const table of order.filter((name) => names.includes(name))) {
    if (!(await dropUnlessReferred(session, [table]))) continue;
    const name = [...names, ...removed].find((each) => table.endsWith(markOf(each, server)));
    if (name === undefined) await session.run(dropSql([table]));
    else if (names.includes(name)) await handKeysOver(session, server, table, name);
    else await session.run(`RENAME TABLE ${quoted(table)} TO ${quoted(name)}`);
    if (name !== undefined) referred.push(name);
  }
  return referred;
}
