/**
 * Firebird cannot fill a table in the transaction that makes it, but it can drop and rename columns in the one that
 * changes the rows. So a table that is to have other columns gets them beside its old ones, and is never seen empty.
 */
import type { Column, Table } from '../../../../src-shared/schema.ts';
import { notCarriedNote, undoColumn } from '../../kit/sql/ddl.ts';
import { doubleQuoted, singleQuoted } from '../../kit/sql/dialect.ts';
import { STAGING_PREFIX } from '../../kit/sql/staging.ts';
import { type Reshaping, type Step, countOf } from '../../kit/sql/vendor.ts';
import { columnSql } from './ddl.ts';
import { dialect } from './dialect.ts';
import type { FbSession } from './session.ts';
import { ROW_BYTES } from './types.ts';

/** A table's columns can change 255 times. Making it anew starts the count again. */
const MOST_FORMATS = 200;

function mostBytes({ type }: Column): number {
  return (('length' in type && type.length) || 36) * (type.kind === 'text' || type.kind === 'uuid' ? 4 : 1) + 8;
}

export async function reshape(session: FbSession, live: Table, successor: Table): Promise<Reshaping | undefined> {
  const [had, wanted] = [live, successor].map(({ columns }) => new Set(columns.map(columnSql)));
  const leaving = live.columns.filter((column) => !wanted?.has(columnSql(column)));
  const coming = successor.columns.filter((column) => !had?.has(columnSql(column)));
  // A table with rows takes no new counter, and a formula holds on to the columns that it uses.
  const formulas = [...coming, ...(leaving.length > 0 ? live.columns : [])].filter(({ generatedSql }) => generatedSql);
  if (formulas.length > 0 || [...leaving, ...coming].some(({ counter }) => counter)) return undefined;
  if ([...live.columns, ...coming].reduce((sum, column) => sum + mostBytes(column), 0) > ROW_BYTES) return undefined;
  const formats = `SELECT RDB$FORMAT FROM RDB$RELATIONS WHERE RDB$RELATION_NAME = ${singleQuoted(live.name)}`;
  if ((await countOf(session, formats)) > MOST_FORMATS) return undefined;

  const table = `ALTER TABLE ${dialect.table(live)}`;
  const alter = (name: string, how: string): string => `${table} ALTER ${doubleQuoted(name)} ${how}`;
  const required = ({ name }: Column): Step => ({
    sql: [alter(name, 'SET NOT NULL')],
    refused: notCarriedNote(`The NOT NULL of column "${name}"`, live),
  });
  const interim = new Map(
    coming
      .filter(({ name }) => leaving.some((old) => old.name === name))
      .map(({ name }, at) => [name, `${STAGING_PREFIX}${at + 1}`]),
  );
  return {
    before: [
      ...leaving
        .filter(({ nullable }) => !nullable)
        .map((column) => ({ sql: [alter(column.name, 'DROP NOT NULL')], undo: [required(column)] })),
      ...coming.map((column) => {
        const name = interim.get(column.name) ?? column.name;
        const undo = undoColumn({ dialect, swap: { ddl: 'deferred' } }, live, name);
        if (name !== column.name) delete undo.unless;
        return { sql: [`${table} ADD ${columnSql({ ...column, name, nullable: true })}`], undo: [undo] };
      }),
    ],
    interim,
    leaving: leaving.map(({ name }) => name),
    exchange: [
      ...leaving.map(({ name }) => `${table} DROP ${doubleQuoted(name)}`),
      ...[...interim].map(([name, now]) => alter(now, `TO ${doubleQuoted(name)}`)),
      ...successor.columns.map(({ name }, at) => alter(name, `POSITION ${at + 1}`)),
    ],
    after: coming.filter(({ nullable }) => !nullable).map(required),
  };
}
