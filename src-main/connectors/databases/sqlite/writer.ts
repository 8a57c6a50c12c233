import type { Database, Statement } from 'better-sqlite3';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column, LogicalType, Table } from '../../../../src-shared/schema.ts';
import { BYTES_MARK, decodeField, linesOf } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { trimFraction } from '../../../engine/values/times.ts';
import { hasClock } from '../../../engine/values/types.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { columnNamed } from '../../kit/sql/reading.ts';
import { storedInstant } from './dialect.ts';
import { FieldScanner } from './field-scanner.ts';
import { decodeBlob, fieldsOf } from './large-blobs.ts';
import { orderWatcher, withSmallCache } from './page-cache.ts';
import { affinityOf } from './types.ts';

export interface WrittenTable {
  table: Table;
  /** The columns that the rows have. */
  columns: string[];
  sourceTypes?: LogicalType[];
}

type Bound = string | number | bigint | Buffer | null;
type Binder = (value: string) => Bound;

/** Each INSERT binds about this many values. */
const VALUES_PER_INSERT = 500;

const bytes: Binder = (value) => Buffer.from(value.slice(2), 'hex');
/** SQLite would store NaN as NULL. */
const real: Binder = (value) => (value === 'NaN' ? value : Number(value));
/** The driver binds a number as a real, which a numeric column turns back into an integer. */
const integer: Binder = (value) => (value.length <= 15 ? Number(value) : BigInt(value));

const variants: Record<string, Binder> = { i: BigInt, r: real, b: bytes, t: String };

function binderFor({ type, native }: Column): Binder | undefined {
  const affinity = affinityOf(native);
  switch (type.kind) {
    case 'boolean':
      return (value) => (value === 't' ? 1 : 0);
    case 'integer':
      return affinity === 'none' ? BigInt : integer;
    case 'decimal':
      return affinity === 'text' ? undefined : (value) => (/^-?\d+$/.test(value) ? integer(value) : real(value));
    case 'float':
      // An untyped column that mixes integers and reals keeps each as it was.
      return affinity === 'none' ? (value) => (/^-?\d{1,18}$/.test(value) ? BigInt(value) : real(value)) : real;
    case 'binary':
      return bytes;
    case 'instant':
      return storedInstant;
    case 'variant':
      return (value) => (variants[value.charAt(0)] ?? String)(value.slice(1));
    default:
      return undefined;
  }
}

/** Another vendor's times get one spelling: as SQLite's own functions have them, with no zeros to end a fraction. */
function respelling(bind: Binder | undefined, column: Column, source?: LogicalType): Binder | undefined {
  if (!source || !(hasClock(source) || hasClock(column.type))) return bind;
  return bind ? (value) => bind(trimFraction(value)) : trimFraction;
}

/** Whether the column's affinity makes of a real whatever its binder would give. */
function takesReals({ type, native }: Column): boolean {
  return ['integer', 'decimal', 'float'].includes(type.kind) && !['text', 'none'].includes(affinityOf(native));
}

/** The mark counts only at a field's start. Elsewhere it ends an escaped backslash. */
function hasBytesField(data: Buffer): boolean {
  for (let at = data.indexOf(BYTES_MARK); at >= 0; at = data.indexOf(BYTES_MARK, at + 1))
    if (at === 0 || data[at - 1] === 9 || data[at - 1] === 10) return true;
  return false;
}

/** Inserts canonical rows into a table, many to a statement. */
export class Writer {
  private readonly sql: string;
  private readonly columns: Column[];
  private readonly isAppending: (batch: Batch) => boolean;
  private readonly binders: (Binder | undefined)[];
  private readonly numeric: boolean[];
  private readonly takesBytes: boolean;
  private readonly rowsPerInsert: number;
  private readonly statements = new Map<number, Statement>();

  constructor(
    private readonly db: Database,
    private readonly schema: string,
    { table, columns: names, sourceTypes = [] }: WrittenTable,
  ) {
    const columns = (this.columns = names.map((name) => columnNamed(table, name)));
    this.sql = `${schema}.${doubleQuoted(table.name)}`;
    this.isAppending = orderWatcher(table, names);
    this.binders = columns.map((column, at) => respelling(binderFor(column), column, sourceTypes[at]));
    this.numeric = columns.map(takesReals);
    this.takesBytes = sourceTypes.length === 0;
    this.rowsPerInsert = Math.ceil(VALUES_PER_INSERT / columns.length);
  }

  /** Gives the number of rows that SQLite took. */
  write(batch: Batch): number {
    return this.isAppending(batch)
      ? withSmallCache(this.db, this.schema, () => this.insert(batch))
      : this.insert(batch);
  }

  private insert({ data, rows }: Batch): number {
    const { binders } = this;
    if (this.takesBytes && hasBytesField(data)) return this.writeWithBytes({ data, rows });
    if (rows === 1) {
      const bound = (field: Buffer, column: number): Bound => {
        const bind = binders[column];
        if (bind === bytes && field.length > 2) return decodeBlob(field);
        const value = decodeField(field.toString());
        return value !== null && bind ? bind(value) : value;
      };
      return this.statement(1).run(...fieldsOf(data).map(bound)).changes;
    }
    const scanner = new FieldScanner(data);
    let taken = 0;
    for (let left = rows; left > 0;) {
      const count = left >= this.rowsPerInsert ? this.rowsPerInsert : 1;
      taken += this.statement(count).run(...this.valuesOf(scanner, count)).changes;
      left -= count;
    }
    return taken;
  }

  /** What to bind for the next rows. */
  private valuesOf(scanner: FieldScanner, rows: number): Bound[] {
    const { binders, numeric } = this;
    const last = binders.length - 1;
    const values = new Array<Bound>(rows * binders.length);
    for (let place = 0, column = 0; place < values.length; place++, column = column === last ? 0 : column + 1) {
      const number = numeric[column] ? scanner.number() : NaN;
      if (Number.isNaN(number)) {
        const value = scanner.text();
        const bind = binders[column];
        values[place] = value !== null && bind ? bind(value) : value;
      } else values[place] = number;
    }
    return values;
  }

  /** The driver binds only valid text, so other text is bound as a blob and cast. */
  private writeWithBytes(batch: Batch): number {
    const { db, sql, columns, binders } = this;
    if (db.pragma('encoding', { simple: true }) !== 'UTF-8')
      throw new DataPortalError('value', 'Some text is not valid UTF-8, which a UTF-16 file cannot hold.');
    const places = columns.map(() => 'coalesce(CAST(? AS TEXT), ?)').join();
    const insert = db.prepare(
      `INSERT OR FAIL INTO ${sql} (${columns.map(({ name }) => doubleQuoted(name)).join()}) VALUES (${places})`,
    );
    const pairOf = (field: string, at: number): [Bound, Bound] => {
      const tag = Number(columns[at]?.type.kind === 'variant');
      if (field.startsWith(BYTES_MARK)) return [Buffer.from(field.slice(BYTES_MARK.length), 'hex').subarray(tag), null];
      const [value, bind] = [decodeField(field), binders[at]];
      return [null, value !== null && bind ? bind(value) : value];
    };
    return linesOf(batch).reduce((taken, line) => taken + insert.run(...line.split('\t').flatMap(pairOf)).changes, 0);
  }

  private statement(rows: number): Statement {
    const known = this.statements.get(rows);
    if (known) return known;
    const names = this.columns.map(({ name }) => doubleQuoted(name));
    const values = Array(rows)
      .fill(`(${names.map(() => '?').join()})`)
      .join();
    // OR FAIL spares SQLite a journal for each statement. After a failure the whole table is discarded anyway.
    const statement = this.db.prepare(`INSERT OR FAIL INTO ${this.sql} (${names.join()}) VALUES ${values}`);
    this.statements.set(rows, statement);
    return statement;
  }
}
