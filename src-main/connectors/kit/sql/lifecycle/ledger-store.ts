import { LEDGER_TABLE, type Ledger, decodeEntry, encodeEntry } from '../../../../engine/ledger.ts';
import { notCarriedNote } from '../ddl.ts';
import type { Preparation } from '../vendor.ts';
import type { SqlRunner, TextTable } from './contracts.ts';

const ROWS_PER_INSERT = 200;

/** Reads and writes the destination's ledger. `tableNamed` gives a table in the vendor's stored layout. */
export class LedgerStore {
  constructor(private readonly tableNamed: (name: string) => TextTable) {}

  async read(): Promise<Ledger> {
    return [...(await this.tableNamed(LEDGER_TABLE).read()).values()].map(decodeEntry);
  }

  write(ledger: Ledger, isNew: boolean, name: string = LEDGER_TABLE): Promise<void> {
    return this.tableNamed(name).replace(ledger.map(encodeEntry), isNew);
  }

  /** For a server that cannot create the table within the swap's transaction. */
  creation(): Preparation {
    const table = this.tableNamed(LEDGER_TABLE);
    const refused = notCarriedNote('The removal', { name: LEDGER_TABLE });
    return { sql: [table.createSql()], undo: [{ sql: [table.dropSql()], refused }] };
  }
}

interface WholeTextLayout {
  /** What follows the table's name in CREATE TABLE. It has the columns `id` and `entry`. */
  definition: string;
  /** Statements to run before and after the rows change. */
  before?: string[];
  after?: string[];
}

/** The layout with one row a text, for vendors whose constants can be of any length. */
export function wholeTextTable(
  sql: SqlRunner,
  name: string,
  { definition, before = [], after = [] }: WholeTextLayout,
): TextTable {
  const table = sql.dialect.table({ name });
  const createSql = (): string => `CREATE TABLE ${table} ${definition}`;
  return {
    createSql,
    dropSql: () => `DROP TABLE ${table}`,
    async read() {
      const rows = await sql.rows(`SELECT id, entry FROM ${table} ORDER BY id`);
      return new Map(rows.map(([id, entry]) => [Number(id), String(entry)]));
    },
    async replace(texts, isNew) {
      const rows = texts.map((text, id) => `(${id}, ${sql.dialect.literal(text, { kind: 'text' })})`);
      const statements = isNew ? [createSql(), ...before] : [...before, `DELETE FROM ${table}`];
      // Each INSERT has a round trip to itself, since a server may limit the size of one.
      for (let at = 0; at < rows.length; at += ROWS_PER_INSERT) {
        if (at > 0) await sql.run(statements.splice(0));
        statements.push(`INSERT INTO ${table} VALUES ${rows.slice(at, at + ROWS_PER_INSERT).join(', ')}`);
      }
      await sql.run([...statements, ...after]);
    },
  };
}
