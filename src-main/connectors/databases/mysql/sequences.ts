import type { Note } from '../../../../src-shared/report.ts';
import type { Column, Table } from '../../../../src-shared/schema.ts';
import { leftOut } from '../../kit/sql/keys.ts';
import { type FeedingSequence, sequenceMoves } from '../../kit/sql/sequences.ts';
import type { Load } from '../../kit/sql/triggers.ts';
import { dialect, quoted } from './dialect.ts';
import type { MySession } from './session.ts';
import type { StagedTable } from './staged.ts';

/** MariaDB lists such a default with the sequence's full name, quoted. */
const NUMBERED = `
  SELECT table_name AS \`table\`, column_name AS \`column\`, column_default AS \`sql\` FROM information_schema.columns
  WHERE table_schema = database() AND column_default LIKE 'nextval(%'`;
const CALL = /^nextval\(((?:`(?:[^`]|``)+`\.?){1,2})\)$/;

const DRAW = /\b(nextval|lastval|setval)\(((?:`(?:[^`]|``)+`\.)?)`((?:[^`]|``)+)`/g;

/** The sequences that a column's default draws on. */
export function sequencesOf({ defaultSql = '' }: Column): string[] {
  return [...defaultSql.matchAll(DRAW)].map(([, , , name = '']) => name.replaceAll('``', '`'));
}

/** A default that draws on sequences, for use in any database. Undefined if one of them is not in `database`. */
export function localDefault(sql: string, database: string): string | undefined {
  const draws = [...sql.matchAll(DRAW)];
  const isLocal = draws.length > 0 && draws.every(([, , qualifier]) => qualifier === `${quoted(database)}.`);
  return isLocal ? `(${sql.replace(DRAW, '$1(`$3`')})` : undefined;
}

/** Moves MariaDB's sequences past the loaded values. `live` describes the loaded tables. */
export async function advanceSequences(session: MySession, loads: Load[], live: Table[]): Promise<void> {
  if (!live.some(({ columns }) => columns.some((column) => column.default?.kind === 'expression'))) return;
  const sequences: FeedingSequence[] = [];
  for (const { table, column, sql } of await session.rows<Record<'table' | 'column' | 'sql', string>>(NUMBERED)) {
    const name = CALL.exec(sql)?.[1];
    if (name === undefined || !live.some((each) => each.name === table)) continue;
    const [row] = await session.arrays(
      `SELECT start_value, IF(increment = 0, 1, increment), IF(increment < 0, minimum_value, maximum_value) FROM ${name}`,
    );
    // Its position is hidden in a cache, and SETVAL never moves it back. So it is taken to be at its start.
    const [next = 1n, step = 1n, end] = (row ?? []).map((value) => BigInt(String(value)));
    sequences.push({ table: { name: table }, column, name, next, step, end });
  }
  const moves = await sequenceMoves(dialect, loads, sequences, async (sql) => (await session.arrays(sql))[0]);
  await session.run(moves.map(({ sequence, last }) => `DO SETVAL(${sequence.name}, ${last})`));
}

/**
 * Moves AUTO_INCREMENT to where the source's stands, if the loaded rows have not. That is DDL, so it follows the commit,
 * and may not fail the run. The next run tries again.
 */
export async function moveCounters(session: MySession, merged: StagedTable[]): Promise<Note[]> {
  const notes: Note[] = [];
  for (const { request } of merged) {
    for (const { column, next } of request.merge?.counters ?? []) {
      const table = quoted(request.table.name);
      try {
        const isBehind = `SELECT coalesce(max(${quoted(column)}), 0) + 1 < ${BigInt(next)} FROM ${table}`;
        if (Number(await session.value(isBehind)))
          await session.run(`ALTER TABLE ${table} AUTO_INCREMENT = ${BigInt(next)}`);
      } catch (error) {
        notes.push(leftOut(`The position of the counter of column "${column}"`, request.table, error));
      }
    }
  }
  return notes;
}
