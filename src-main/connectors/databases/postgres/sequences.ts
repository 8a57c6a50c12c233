/** Moves the sequences that number loaded columns past the loaded values. */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { type TableRef, tableLabel } from '../../../../src-shared/schema.ts';
import { type Dialect, doubleQuoted } from '../../kit/sql/dialect.ts';
import { type FeedingSequence, type SequenceMove, sequenceMoves } from '../../kit/sql/sequences.ts';
import type { Load } from '../../kit/sql/triggers.ts';
import { textLiteral } from './dialect.ts';
import type { PgSession } from './session.ts';

interface NumberingRow {
  /** The table's place in the list, from 1. */
  place: number;
  column: string;
  isText: boolean;
  /** The column's own sequence. */
  owned: string | null;
  /** Its default, or its domain's. */
  expression: string | null;
  /** The code of a routine that the default calls, and of the table's BEFORE triggers. */
  routine: string | null;
  triggers: string | null;
}

const NUMBERINGS = `
  SELECT * FROM (
    SELECT place::int, attname AS column, typcategory = 'S' AS "isText", pg_get_serial_sequence(attrelid::regclass::text, attname) AS owned,
      coalesce(pg_get_expr(adbin, adrelid), pg_get_expr(typdefaultbin, 0)) AS expression,
      (SELECT min(prosrc) FROM pg_depend JOIN pg_proc p ON refclassid = 'pg_proc'::regclass AND p.oid = refobjid
        WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid) AS routine,
      (SELECT string_agg(prosrc, ';') FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid WHERE tgrelid = attrelid AND tgtype & 7 = 7) AS triggers
    FROM unnest($1::regclass[]) WITH ORDINALITY list(id, place) JOIN pg_attribute ON attrelid = id JOIN pg_type t ON t.oid = atttypid
    LEFT JOIN pg_attrdef d ON adrelid = attrelid AND adnum = attnum
    WHERE attnum > 0 AND NOT attisdropped AND typcategory IN ('N', 'S')
  ) found WHERE owned IS NOT NULL OR concat(expression, routine, triggers) ~* 'nextval'`;

const SEQUENCES = `
  SELECT spelling, seqrelid::regclass::text AS name, seqincrement AS step, seqstart AS start,
    CASE WHEN seqincrement > 0 THEN seqmax ELSE seqmin END AS end, has_sequence_privilege(seqrelid, 'UPDATE') AS "canSet",
    has_sequence_privilege(seqrelid, 'USAGE') AS "canDraw", has_sequence_privilege(seqrelid, 'SELECT') AS "canRead",
    CASE WHEN has_sequence_privilege(seqrelid, 'SELECT, USAGE') THEN pg_sequence_last_value(seqrelid) END AS last
  FROM unnest($1::text[]) spelling JOIN pg_sequence ON seqrelid = to_regclass(spelling)`;

type Privileges = Record<'canSet' | 'canDraw' | 'canRead', boolean>;
type SequenceRow = Record<'spelling' | 'name' | 'step' | 'start' | 'end', string> &
  Privileges & { last: string | null };

/** The most values that are drawn to move a sequence on, where the login may not set it. */
const MOST_DRAWS = 10_000_000n;

/** A call whose value is used as it is, apart from casts. */
const CALL = String.raw`\(*\s*nextval\s*\(+\s*'((?:[^']|'')+)'(?:\s|\)|::[\w ]+?|\([\d,]+\))*`;
const DEFAULT = new RegExp(`^${CALL}$`, 'i');
const RESULT = new RegExp(String.raw`\b(?:RETURN|SELECT)\s+${CALL}(?:;|$)`, 'i');
const NEW_COLUMN = String.raw`NEW\.("[^"]+"|\w+)`;
const ASSIGNMENT = new RegExp(String.raw`${NEW_COLUMN}\s*:?=\s*(?:coalesce\s*\([^,]+,\s*)?${CALL};`, 'gi');
const SELECTION = new RegExp(String.raw`SELECT\s+${CALL}INTO\s+${NEW_COLUMN}`, 'gi');

/** The names of the sequences that number a column, as its SQL spells them. */
function sequencesOf({ column, owned, expression, routine, triggers }: NumberingRow): string[] {
  const isColumn = (sql = ''): boolean => (sql.startsWith('"') ? sql.slice(1, -1) : sql.toLowerCase()) === column;
  const spelt = [
    DEFAULT.exec(expression ?? '')?.[1],
    RESULT.exec(routine ?? '')?.[1],
    ...[...(triggers ?? '').matchAll(ASSIGNMENT)].map(([, target, name]) => (isColumn(target) ? name : undefined)),
    ...[...(triggers ?? '').matchAll(SELECTION)].map(([, name, target]) => (isColumn(target) ? name : undefined)),
  ];
  return [owned ?? [], ...spelt.map((name) => name?.replaceAll("''", "'") ?? [])].flat();
}

async function nextOf(session: PgSession, { name, last, step, start, canRead }: SequenceRow): Promise<bigint> {
  if (last !== null) return BigInt(last) + BigInt(step);
  // One that was set but not used since tells its position only when it is selected from.
  const [row] = canRead ? await session.rows<{ next: string }>(`SELECT last_value AS next FROM ${name}`) : [];
  return BigInt(row?.next ?? start);
}

type Sequence = FeedingSequence & Privileges;

async function listSequences(session: PgSession, dialect: Dialect, tables: TableRef[]): Promise<Sequence[]> {
  const names = tables.map((table) => dialect.table(table));
  const numberings = await session.rows<NumberingRow>(NUMBERINGS, names);
  const uses = numberings.flatMap((row) => sequencesOf(row).map((spelling) => ({ ...row, spelling })));
  const spellings = uses.map(({ spelling }) => spelling);
  const rows = uses.length > 0 ? await session.rows<SequenceRow>(SEQUENCES, spellings) : [];
  const bySpelling = new Map(rows.map((row) => [row.spelling, row]));
  const found: Sequence[] = [];
  for (const { place, column, isText, spelling } of uses) {
    const [row, name] = [bySpelling.get(spelling), doubleQuoted(column)];
    if (!row) continue;
    found.push({
      ...row,
      table: tables[place - 1] as TableRef,
      column,
      next: await nextOf(session, row),
      step: BigInt(row.step),
      end: BigInt(row.end),
      numberSql: isText ? `CASE WHEN ${name} ~ '^-?[0-9]{1,18}$' THEN ${name}::bigint END` : undefined,
    });
  }
  return found;
}

function moveSql({ sequence, last }: SequenceMove<Sequence>): string {
  const { name, next, step, canSet, canDraw, canRead, table, column } = sequence;
  const [literal, draws] = [textLiteral(name), (last - next) / step + 1n];
  // Others may have drawn from it meanwhile, and it must never go back.
  if (canSet && (canDraw || canRead))
    return `SELECT setval(${literal}, ${last}) WHERE (pg_sequence_last_value(${literal}) ${step > 0n ? '>' : '<'} ${last}) IS NOT TRUE`;
  if (canDraw && draws <= MOST_DRAWS) return `SELECT count(nextval(${literal})) FROM generate_series(1, ${draws})`;
  const message = `The sequence ${name} numbers column "${column}" of "${tableLabel(table)}", and this login cannot move it past the loaded values, so nothing was changed. Grant it SELECT and UPDATE on the sequence.`;
  throw new DataPortalError('privilege', message, { tables: [tableLabel(table)] });
}

/** No rollback takes this back, so it comes last. The session must have the users' search path, as their SQL does. */
export async function advanceSequences(
  session: PgSession,
  dialect: Dialect,
  loads: Pick<Load, 'request' | 'staging'>[],
): Promise<void> {
  if (loads.length === 0) return;
  const sequences = await listSequences(
    session,
    dialect,
    loads.map(({ request }) => request.table),
  );
  const firstRow = async (text: string): Promise<unknown[] | undefined> => (await session.arrays(text))[0];
  await session.run((await sequenceMoves(dialect, loads, sequences, firstRow)).map(moveSql));
}
