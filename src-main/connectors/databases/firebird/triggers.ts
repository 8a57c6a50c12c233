import type { Column, Table, TableRef } from '../../../../src-shared/schema.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import type { LiveTrigger } from '../../kit/sql/triggers.ts';
import type { MovableSequence } from '../../kit/sql/vendor.ts';
import { type Trigger, listTriggers } from './dependents.ts';
import type { FbSession } from './session.ts';

/** How Firebird's manual has a trigger number rows: `NEW.id = GEN_ID(g, 1)` or `NEW.id = NEXT VALUE FOR g`. */
const NUMBERING =
  /NEW\.("[^"]+"|[\w$]+)\s*=\s*(?:GEN_ID\s*\(\s*("[^"]+"|[\w$]+)\s*,\s*1\s*\)|NEXT\s+VALUE\s+FOR\s+("[^"]+"|[\w$]+))\s*;/i;
const BEFORE_INSERT = [1, 17, 25, 113];

const nameIn = (sql = ''): string => (sql.startsWith('"') ? sql.slice(1, -1) : sql.toUpperCase());

/** The columns that a table's triggers number, each with its generator's name. */
export function numberedColumns(table: Table, triggers: Trigger[]): { column: Column; generator: string }[] {
  const own = triggers.filter((each) => each.table === table.name);
  return own.flatMap(({ source = '', type, inactive }) => {
    const [, target, generator, sequence] = NUMBERING.exec(source) ?? [];
    const column = table.columns.find(({ name }) => name === nameIn(target));
    const isNumbered = column?.type.kind === 'integer' && !inactive && BEFORE_INSERT.includes(Number(type));
    return isNumbered ? { column, generator: nameIn(generator ?? sequence) } : [];
  });
}

/** Deactivating a trigger takes a commit, after which others would write without it. So none is suspended. */
export async function liveTriggers(session: FbSession, tables: TableRef[]): Promise<LiveTrigger[]> {
  const active = (await listTriggers(session, tables)).filter(({ inactive }) => !inactive);
  return active.map(({ table, name, source }) => ({ table: { name: table }, name, body: source }));
}

export async function sequences(session: FbSession, tables: Table[]): Promise<MovableSequence[]> {
  const [triggers, found] = [await listTriggers(session, tables), [] as MovableSequence[]];
  for (const table of tables) {
    for (const { column, generator } of numberedColumns(table, triggers)) {
      const name = doubleQuoted(generator);
      const [[last] = []] = await session.rows(`SELECT CAST(GEN_ID(${name}, 0) AS VARCHAR(20)) FROM RDB$DATABASE`);
      const moveSql = (to: bigint): string =>
        `EXECUTE BLOCK AS DECLARE n BIGINT; BEGIN n = GEN_ID(${name}, MAXVALUE(${to} - GEN_ID(${name}, 0), 0)); END`;
      found.push({ table, column: column.name, name, next: BigInt(String(last)) + 1n, step: 1n, moveSql });
    }
  }
  return found;
}
