/**
 * PostgreSQL checks a unique key after each row, so one UPDATE cannot let rows trade values. Such rows are deleted and
 * inserted again within one statement. Where that would set off a foreign key's action, they get passing values first.
 */
import type { Column } from '../../../../src-shared/schema.ts';
import { familyOf } from '../../../engine/values/types.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { STAGING_PREFIX } from '../../kit/sql/staging.ts';
import { attempt } from './attempts.ts';
import { typeSql } from './ddl.ts';
import { asUser } from './dialect.ts';
import { firstReferring } from './merge-actions.ts';
import { type MergeStatement, type Merging, type ReferringKey, differSql } from './merge-catalog.ts';
import type { PgSession } from './session.ts';

interface ColumnRow {
  name: string;
  isGenerated: boolean;
  isNullable: boolean;
  /** It is part of one of the table's own foreign keys. */
  refers: boolean;
  /** The unique and exclusion indexes that use it, in an expression or a condition too. */
  indexes: number[];
}

const COLUMNS = `
  SELECT attname AS name, attgenerated <> '' AS "isGenerated", NOT attnotnull AS "isNullable",
    EXISTS (SELECT FROM pg_constraint WHERE conrelid = attrelid AND contype = 'f' AND attnum = ANY(conkey)) AS refers,
    ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = attrelid AND (indisunique OR indisexclusion) AND (attnum = ANY(indkey)
      OR EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = indexrelid AND refobjid = attrelid AND refobjsubid = attnum))) AS indexes
  FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum`;

const ROW_NUMBER = doubleQuoted(`${STAGING_PREFIX}number`);

function reinserting(merging: Merging, columns: ColumnRow[], moves: string, plain: MergeStatement[]): MergeStatement[] {
  const { table, live, staged, parts, set, oid } = merging;
  const stored = columns.filter(({ isGenerated }) => !isGenerated).map(({ name }) => doubleQuoted(name));
  const name = `${STAGING_PREFIX}moved_${oid}`;
  return plain.flatMap((statement): MergeStatement[] =>
    statement.counts === 'updated'
      ? [
          {
            name,
            sql: `DELETE FROM ${live} t USING ${staged.sql} s WHERE ${parts.match} AND ${moves}`,
            returning: stored.map((column) => `${set.includes(column) ? 's' : 't'}.${column}`).join(', '),
          },
          { ...statement, sql: `${statement.sql} AND NOT ${moves}` },
          {
            ...statement,
            sql: `INSERT INTO ${table} (${stored.join(', ')}) OVERRIDING SYSTEM VALUE SELECT * FROM ${name}`,
          },
        ]
      : [statement],
  );
}

/** A value that no row has or will have, and that differs from row to row. Undefined if the type offers none. */
function passingValue({ live, staged }: Merging, column: Column): string | undefined {
  const name = doubleQuoted(column.name);
  const highest = `greatest((SELECT max(${name}) FROM ${live}), (SELECT max(${name}) FROM ${staged.sql}))`;
  const { kind } = column.type;
  // The old text stays at the end, for the sake of checks on its form. The cast cuts off what does not fit.
  if (kind === 'text') return `(chr(1) || to_hex(s.${ROW_NUMBER}) || '-' || t.${name})::${typeSql(column)}`;
  if (kind === 'uuid') return 'md5(random()::text)::uuid';
  if (kind === 'binary') return "decode(md5(random()::text), 'hex')";
  if (familyOf(column.type) === 'moment') return `${highest} + s.${ROW_NUMBER} * interval '1 day'`;
  return familyOf(column.type) === 'number' && kind !== 'boolean' ? `${highest} + s.${ROW_NUMBER}` : undefined;
}

/** Gives one column of each index a passing value, in the rows that move. False if the table refuses all such values. */
async function park(session: PgSession, merging: Merging, columns: ColumnRow[], moves: string): Promise<boolean> {
  const { live, staged, parts } = merging;
  const numbered = `(SELECT *, row_number() OVER () AS ${ROW_NUMBER} FROM ${staged.sql} s
    WHERE EXISTS (SELECT FROM ${live} t WHERE ${parts.match} AND ${moves}))`;
  for (const triesNull of [true, false]) {
    const choices = columns.flatMap((row) => {
      const column = staged.request.table.columns.find(({ name }) => name === row.name) as Column;
      const isNulled = row.isNullable && (triesNull || row.refers);
      const value = isNulled ? 'NULL' : row.refers ? undefined : passingValue(merging, column);
      return value === undefined ? [] : { ...row, assignment: `${doubleQuoted(row.name)} = ${value}` };
    });
    const chosen = new Set(
      choices
        .flatMap(({ indexes }) => indexes)
        .map((index) => choices.find(({ indexes }) => indexes.includes(index))?.assignment),
    );
    const update = `UPDATE ${live} t SET ${[...chosen].join(', ')} FROM ${numbered} s WHERE ${parts.match}`;
    if (chosen.size > 0 && !(await attempt(session, asUser(update)))) return true;
  }
  return false;
}

/** Gives the statements to use in the place of `plain`, which broke a unique key. Undefined if no others could help. */
export async function makeRoomForTrades(
  session: PgSession,
  merging: Merging,
  keys: ReferringKey[],
  plain: MergeStatement[],
): Promise<MergeStatement[] | undefined> {
  const columns = await session.rows<ColumnRow>(COLUMNS, merging.oid);
  const unique = columns.filter(({ indexes }) => indexes.length > 0);
  const traded = unique.filter(({ name }) => merging.set.includes(doubleQuoted(name)));
  // A generated column may follow any other.
  const isComputed = unique.some(({ isGenerated }) => isGenerated);
  if (merging.set.length === 0 || (traded.length === 0 && !isComputed)) return undefined;
  const moves = isComputed ? merging.differs : differSql(traded.map(({ name }) => doubleQuoted(name)));

  const referring = keys.filter(({ parentMerge }) => parentMerge === merging);
  const condition = `${merging.parts.match} AND ${moves}`;
  const acting = referring.flatMap((key) => (key.onDelete === 'a' ? [] : { key, condition }));
  if (!(await firstReferring(session, acting))) return reinserting(merging, columns, moves, plain);
  const free = traded.filter(({ name }) => !referring.some((key) => key.parentColumns.includes(doubleQuoted(name))));
  return (await park(session, merging, free, moves)) ? plain : undefined;
}
