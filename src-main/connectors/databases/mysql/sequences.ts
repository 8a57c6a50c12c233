import type { Table } from '../../../../src-shared/schema.ts';
import { type FeedingSequence, sequenceMoves } from '../../kit/sql/sequences.ts';
import type { Load } from '../../kit/sql/triggers.ts';
import { dialect } from './dialect.ts';
import type { MySession } from './session.ts';

/** MariaDB lists such a default with the sequence's full name, quoted. */
const NUMBERED = `
  SELECT table_name AS \`table\`, column_name AS \`column\`, column_default AS \`sql\` FROM information_schema.columns
  WHERE table_schema = database() AND column_default LIKE 'nextval(%'`;
const CALL = /^nextval\(((?:`(?:[^`]|``)+`\.?){1,2})\)$/;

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
