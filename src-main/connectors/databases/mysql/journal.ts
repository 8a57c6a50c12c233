/** MySQL commits before and after each DDL statement, so a swap that needs both DDL and a transaction keeps a journal. */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column, LogicalType, Table } from '../../../../src-shared/schema.ts';
import type { Merge } from '../../../engine/destination.ts';
import { notCarriedNote, undoColumn } from '../../kit/sql/ddl.ts';
import { JOURNAL_TABLE, Journal } from '../../kit/sql/journal.ts';
import { columnNamed } from '../../kit/sql/reading.ts';
import { isBookkeeping } from '../../kit/sql/staging.ts';
import { type Preparation, type Step, refusalOf } from '../../kit/sql/vendor.ts';
import { columnSql } from './ddl.ts';
import { dialect, quoted, textLiteral } from './dialect.ts';
import { insertRows } from './loader.ts';
import type { Server } from './server.ts';
import type { MySession } from './session.ts';
import { MOST_DIGITS, typeFor } from './types.ts';

const vendor = { dialect, compiler: { columnSql }, swap: { ddl: 'commits' }, capabilities: { typeFor } } as const;

export function journalOf(session: MySession, server: Server): Journal {
  return new Journal(vendor, {
    rows: (sql) => session.arrays(sql),
    run: (sql) => session.run(sql),
    commit: () => session.run('COMMIT'),
    rollback: () => session.run('ROLLBACK'),
    load: (table, columns, batches) => insertRows(session, server, table, columns, batches),
  });
}

export async function playJournal(session: MySession, server: Server): Promise<void> {
  const cause = await refusalOf(journalOf(session, server).play());
  if (!(cause instanceof Error)) return;
  const message = `An interrupted swap cannot be finished. ${cause.message} Remove the cause, or drop the table ${JOURNAL_TABLE} and take a snapshot.`;
  throw new DataPortalError('failed', message, { cause });
}

/** One RENAME of pairs of names, of which the first has one of staging's. That tells whether it has been done. */
export function renameStep(pairs: [string, string][]): Step {
  const [from = '', to = ''] = pairs[0] ?? [];
  const count = (name: string): string =>
    `count(*) FROM information_schema.tables WHERE table_schema = database() AND table_name = ${textLiteral(name)}`;
  return {
    sql: [`RENAME TABLE ${pairs.map((pair) => pair.map(quoted).join(' TO ')).join(', ')}`],
    unless: isBookkeeping(from) ? `SELECT 1 - ${count(from)}` : `SELECT ${count(to)}`,
  };
}

/** What `CAST` calls a type that MySQL rounds to without an error. */
function roundingType(type: LogicalType): string | undefined {
  if (type.kind === 'integer' || type.kind === 'boolean') return `DECIMAL(${MOST_DIGITS})`;
  if (type.kind === 'decimal') return `DECIMAL(${MOST_DIGITS}, ${type.scale ?? 0})`;
  if (type.kind === 'float') return type.bytes === 4 ? 'FLOAT' : 'DOUBLE';
  if (type.kind === 'date') return 'DATE';
  return 'precision' in type ? `${type.kind === 'duration' ? 'TIME' : 'DATETIME'}(${type.precision})` : undefined;
}

/** There is nothing to undo if the column is as it was. And it stays wide if someone has stored a value that needs it. */
function undoWidening(table: Table, was: Column): Step {
  const [name, type] = [quoted(was.name), roundingType(was.type)];
  const unchanged = `SELECT count(*) FROM information_schema.columns WHERE table_schema = database()
    AND (table_name, column_name) = (${textLiteral(table.name)}, ${textLiteral(was.name)})
    AND column_type = ${textLiteral(was.native)} AND is_nullable = '${was.nullable ? 'YES' : 'NO'}'`;
  const rounded = type && `SELECT count(*) FROM ${quoted(table.name)} WHERE ${name} <> CAST(${name} AS ${type})`;
  return {
    sql: [`ALTER TABLE ${quoted(table.name)} MODIFY ${columnSql(was)}`],
    unless: `SELECT (${unchanged}) + (${rounded ?? 0})`,
    refused: notCarriedNote('The narrowing of a column', table),
  };
}

/** The statement that restructures a table, if any, and the steps that undo it. */
export function restructuring(live: Table, { add, alter }: Merge): Preparation {
  const changes = [
    ...add.map((column) => `ADD ${columnSql(column)}`),
    ...alter.map((column) => `MODIFY ${columnSql(column)}`),
  ];
  return {
    sql: changes.length > 0 ? [`ALTER TABLE ${quoted(live.name)} ${changes.join(', ')}`] : [],
    undo: [
      ...add.map(({ name }) => undoColumn(vendor, live, name)),
      ...alter.map(({ name }) => undoWidening(live, columnNamed(live, name))),
    ],
  };
}
