import type { Table, TableRef } from '../../../../src-shared/schema.ts';
import { doubleQuoted, singleQuoted } from '../../kit/sql/dialect.ts';
import type { LiveTrigger } from '../../kit/sql/triggers.ts';
import type { MovableSequence } from '../../kit/sql/vendor.ts';
import { type ColumnRow, type TriggerLine, OWN, columnsSql, triggersSql } from './catalog-queries.ts';
import { about, byName } from './catalog.ts';
import type { OraSession } from './session.ts';

/** Disabling a trigger commits, after which others would write without it. So none is suspended. */
export async function liveTriggers(session: OraSession, tables: TableRef[]): Promise<LiveTrigger[]> {
  const linesOf = await about<TriggerLine>(session, tables, triggersSql);
  return tables.flatMap((table) =>
    byName(linesOf(table))
      .filter(([{ status }]) => status === 'ENABLED')
      .map(([{ name }, lines]) => ({
        table,
        name,
        body: /\bBEGIN\b[^]*/i.exec(lines.map(({ line }) => line ?? '').join(''))?.[0],
      })),
  );
}

/** The dictionary lists such a default as `"OWNER"."SEQUENCE"."NEXTVAL"`. */
const NEXTVAL = /^\s*(?:"([^"]+)"\.)?"([^"]+)"\."?NEXTVAL"?\s*$/i;

/** The sequences in columns' defaults. An identity's own is its column's counter. */
export async function sequences(session: OraSession, tables: Table[]): Promise<MovableSequence[]> {
  const computed = tables.filter(({ columns }) => columns.some((column) => column.default?.kind === 'expression'));
  const columnsOf = await about<ColumnRow>(session, computed, columnsSql);
  const found: MovableSequence[] = [];
  for (const table of computed) {
    for (const { name: column, sql } of columnsOf(table)) {
      const [, owner, sequence] = NEXTVAL.exec(sql ?? '') ?? [];
      if (sequence === undefined || sequence.startsWith('ISEQ$$')) continue;
      const [row] = await session.rows(`SELECT last_number, increment_by, cache_size FROM all_sequences
        WHERE sequence_owner = ${owner === undefined ? OWN : singleQuoted(owner)} AND sequence_name = ${singleQuoted(sequence)}`);
      if (!row) continue;
      // The values up to the first uncached one may or may not have been given out.
      const [uncached = 1n, step = 1n, cached = 0n] = row.map((value) => BigInt(String(value)));
      const name = [owner ?? [], sequence].flat().map(doubleQuoted).join('.');
      const moveSql = (last: bigint): string =>
        `ALTER SEQUENCE ${name} RESTART START WITH ${(last - uncached) * step < 0n ? uncached : last + step}`;
      found.push({ table, column, name, next: uncached - cached * step, step, moveSql });
    }
  }
  return found;
}
