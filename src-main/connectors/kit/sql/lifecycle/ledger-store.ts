import type { TableRef } from '../../../../../src-shared/schema.ts';
import { LEDGER_TABLE, type Ledger, type LedgerEntry, decodeEntry, encodeEntry } from '../../../../engine/ledger.ts';
import { notCarriedNote } from '../ddl.ts';
import type { Preparation } from '../vendor.ts';
import type { SqlRunner, TextTable } from './contracts.ts';

const ROWS_PER_INSERT = 200;

/** For a ledger that lies in another schema than the login's default one. */
interface LedgerPlace {
  schema: string;
  defaultSchema: string;
}

/** An entry whose names leave out the schema `from`, as one whose names leave out `to`. */
function rebased(entry: LedgerEntry, from: string, to: string, toSchema: string | undefined): LedgerEntry {
  const moved = <Ref extends TableRef>({ schema = from, ...ref }: Ref): Ref =>
    (schema === to ? ref : { schema, ...ref }) as Ref;
  const objects = entry.objects?.map((record) => ({
    ...record,
    toSchema,
    objects: record.objects.map((object) => ({ ...moved(object), table: object.table && moved(object.table) })),
  }));
  return { ...entry, toSchema, table: moved(entry.table), objects };
}

/** Reads and writes the destination's ledger. `tableNamed` gives a table in the vendor's stored layout. */
export class LedgerStore {
  /** A ledger is stored as a login would write it whose default schema it lies in, so that every login reads it alike. */
  constructor(
    private readonly tableNamed: (name: string) => TextTable,
    private readonly place?: LedgerPlace,
  ) {}

  async read(): Promise<Ledger> {
    const { place } = this;
    const entries = [...(await this.tableNamed(LEDGER_TABLE).read()).values()].map(decodeEntry);
    return place ? entries.map((entry) => rebased(entry, place.schema, place.defaultSchema, place.schema)) : entries;
  }

  write(ledger: Ledger, isNew: boolean, name: string = LEDGER_TABLE): Promise<void> {
    const { place } = this;
    const entries = place
      ? ledger.map((entry) => rebased(entry, place.defaultSchema, place.schema, undefined))
      : ledger;
    return this.tableNamed(name).replace(entries.map(encodeEntry), isNew);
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
  schema?: string;
  /** Statements to run before and after the rows change. */
  before?: string[];
  after?: string[];
}

/** The layout with one row a text, for vendors whose constants can be of any length. */
export function wholeTextTable(
  sql: SqlRunner,
  name: string,
  { definition, schema, before = [], after = [] }: WholeTextLayout,
): TextTable {
  const table = sql.dialect.table({ schema, name });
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
