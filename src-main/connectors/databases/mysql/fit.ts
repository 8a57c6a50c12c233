/** MySQL's limits on keys and rows: https://dev.mysql.com/doc/refman/8.4/en/innodb-limits.html */
import type { Note } from '../../../../src-shared/report.ts';
import type { Column, Index, Table } from '../../../../src-shared/schema.ts';
import type { ColumnFacts } from '../../../engine/destination.ts';
import { NameSpace } from '../../../engine/names.ts';
import { listed, lostCounter, partOf } from '../../../engine/notes.ts';
import { demotePrimaryKey } from '../../../engine/parts.ts';
import { referredColumns } from '../../kit/sql/fit.ts';
import { columnNamed } from '../../kit/sql/reading.ts';
import { withoutIntroducers } from './defaults.ts';
import { NAME_LIMIT, digestSql, quoted } from './dialect.ts';
import type { Server } from './server.ts';
import { MOST_DIGITS, MOST_SCALE, labelsOf, typeFor } from './types.ts';

const KEY_BYTES = 3072;
/** What a narrowed decimal keeps beyond the digits of its values. */
const SPARE_DIGITS = 9;
const KEY_COLUMNS = 16;
const ROW_BYTES = 65_535;
/** What InnoDB keeps of a row in its page. A column that can exceed 255 bytes moves out of it, but for 41 bytes at most. */
const [PAGE_BYTES, MOVABLE_BYTES, STUB_BYTES] = [7900, 256, 41];
/** No number, date or UUID takes more in a key, and no long value's pointer more in a row. */
const OTHER_BYTES = 32;

export interface Fitting extends ColumnFacts, Pick<Server, 'isMariaDb' | 'hasVectors'> {
  collations: Set<string>;
}

const unitOf = ({ type }: Column): number => (type.kind === 'binary' ? 1 : 4);

const namesOf = ({ columns }: Index): string[] => columns.map(({ name }) => name);

function bytesOf(column: Column): number {
  if (/^(tiny|medium|long)?(text|blob)/i.test(column.native)) return Infinity;
  const length = /^(var)?(char|binary)\((\d+)/i.exec(column.native)?.[3];
  return length === undefined ? OTHER_BYTES : Number(length) * unitOf(column);
}

class TableFit {
  readonly notes: Note[] = [];
  private readonly narrowed = new Set<Column>();
  /** Long columns that are unique by their hash, whatever their type. */
  private readonly hashed = new Set<Column>();
  private readonly resized = new Set<Column>();

  constructor(
    private readonly table: Table,
    private readonly facts: Fitting,
    /** The lists of its columns that foreign keys refer to. */
    private readonly referred: string[][],
  ) {}

  perform(): Note[] {
    this.fitFlavour();
    this.fitLabels();
    this.fitKeys();
    this.fitPage();
    this.fitRow();
    this.fitCounter();
    this.fitForeignKeys();
    return this.notes;
  }

  private changed(column: Column, why: string): void {
    this.notes.push(
      listed('type-changed', `Columns arrive as ${column.native}, ${why}`, partOf(this.table.name, column.name)),
    );
  }

  private lost(heading: string, name?: string): void {
    const table = this.table.name;
    this.notes.push(listed('not-carried', heading, name === undefined ? `"${table}"` : partOf(table, name)));
  }

  /** MySQL and MariaDB each have types and collations that the other lacks. */
  private fitFlavour(): void {
    const { table, facts } = this;
    // Older servers say utf8 for utf8mb3.
    const known = (name: string): string | undefined =>
      [name, name.replace(/^utf8_/, 'utf8mb3_'), name.replace(/^utf8mb3_/, 'utf8_')].find((each) =>
        facts.collations.has(each),
      );
    const unknown = new Set(table.columns.flatMap(({ collationSql: name }) => (name && !known(name) ? [name] : [])));
    for (const name of unknown)
      this.lost(`The destination lacks the collation ${name}, so such text compares byte by byte`);
    table.optionsSql = table.optionsSql && unknown.size === 0 ? known(table.optionsSql) : undefined;
    if (facts.isMariaDb) table.checks = table.checks.map((check) => ({ ...check, sql: withoutIntroducers(check.sql) }));
    for (const column of table.columns) {
      const { native, type } = column;
      column.collationSql &&= known(column.collationSql) ?? (column.encoding && known(`${column.encoding}_bin`));
      if (column.collationSql === undefined) delete column.encoding;
      if (/^vector/.test(native) && !facts.hasVectors) {
        column.native = 'longblob';
        this.changed(column, 'as the destination has no vectors');
      } else if (facts.isMariaDb) {
        column.native = native.replace(/^geomcollection/, 'geometrycollection').replace(/ SRID \d+$/, '');
        column.defaultSql &&= withoutIntroducers(column.defaultSql);
        column.generatedSql &&= withoutIntroducers(column.generatedSql);
        // MariaDB takes no NOT NULL on a generated column.
        column.nullable ||= column.generatedSql !== undefined;
      } else if (/^(uuid|inet[46])$/.test(native) || (type.kind === 'decimal' && (type.scale ?? 0) > MOST_SCALE)) {
        const choice = typeFor(type);
        Object.assign(column, { native: choice.native, type: choice.type, defaultSql: undefined });
        this.changed(column, `as MySQL has no ${native}`);
      }
    }
  }

  /** A value is stored as the first label that equals it, so labels that a collation takes for equal would merge. */
  private fitLabels(): void {
    for (const column of this.table.columns) {
      const { native, collationSql = '' } = column;
      if (!/^(enum|set)\(/.test(native) || !collationSql.endsWith('_ci')) continue;
      // These also ignore accents, and take all characters beyond the Basic Multilingual Plane for one.
      const isCoarse = /(general|unicode)_ci$/.test(collationSql);
      const coarse = (label: string): string =>
        label
          .normalize('NFD')
          .replace(/\p{M}/gu, '')
          .replace(/[\u{10000}-\u{10ffff}]/gu, '\ufffd');
      const labels = labelsOf(native).map((label) => (isCoarse ? coarse(label) : label).toLowerCase());
      if (new Set(labels).size === labels.length) continue;
      column.collationSql = collationSql.replace(/_.*/, '_bin');
      this.lost('Columns whose collation takes two of their labels for equal get a binary one', column.name);
    }
  }

  /** Shares what a key may hold among its long columns. Gives each one's share in characters, if they need one. */
  private shares(names: string[]): Map<Column, number> {
    const columns = names
      .map((name) => columnNamed(this.table, name))
      .sort((a, b) => Math.sign(bytesOf(a) - bytesOf(b)) || 0);
    const shares = new Map<Column, number>();
    let left = KEY_BYTES;
    columns.forEach((column, at) => {
      const share = Math.floor(left / (columns.length - at));
      if (bytesOf(column) > share) shares.set(column, Math.floor(share / unitOf(column)));
      left -= Math.min(bytesOf(column), share);
    });
    return shares;
  }

  /** Gives a key's long columns a length, and says whether all their values fit it. */
  private narrow(names: string[]): boolean {
    const all = [...this.shares(names)];
    const shares = all.filter(([column]) => !this.facts.isFixed(column));
    const isUnbounded = all.some(([column]) => this.facts.isFixed(column) && bytesOf(column) === Infinity);
    if (isUnbounded || names.length > KEY_COLUMNS) return false;
    if (shares.some(([column, length]) => (this.facts.longest(column) ?? Infinity) > length)) return false;
    for (const [column, length] of shares) {
      const { native, type } = typeFor({ kind: column.type.kind === 'binary' ? 'binary' : 'text', length });
      this.narrowed.add(Object.assign(column, { native, type }));
    }
    return true;
  }

  /** Keeps values of any length unique. MariaDB hashes them by itself. Neither server finds rows by the hash. */
  private hash(index: Index): void {
    const long = [...this.shares(namesOf(index)).keys()];
    if (long.length === 0 || index.columns.some(({ prefix }) => prefix !== undefined)) return;
    for (const column of long) this.hashed.add(column);
    if (!long.every((column) => this.facts.isFixed(column))) {
      const columns = index.columns.map((part) => ({ ...part }));
      this.table.indexes.push({ name: `${index.name}_lookup`, unique: false, columns });
    }
    const part = (name: string): string => (long.some((each) => each.name === name) ? digestSql(name) : quoted(name));
    index.columns = namesOf(index).map((name) => ({ name }));
    if (this.facts.isMariaDb) return;
    index.sql = `(${namesOf(index).map(part).join(', ')})`;
    if (long.some(({ collationSql }) => collationSql?.endsWith('_ci')))
      this.lost('Unique indexes over long text tell values apart byte by byte', index.name);
  }

  /** A primary key and the two ends of a foreign key cannot be hashed, so only their columns are ever narrowed. */
  private fitKeys(): void {
    const { table } = this;
    if (table.primaryKey && table.primaryKey.sql === undefined && !this.narrow(table.primaryKey.columns)) {
      demotePrimaryKey(table, true);
      this.lost('Primary keys whose values are too long for a key in MySQL arrive as unique indexes');
    }
    for (const columns of [...this.referred, ...table.foreignKeys.map((key) => key.columns)]) this.narrow(columns);
    for (const index of table.indexes.filter(({ unique, sql }) => unique && sql === undefined)) this.hash(index);
    for (const index of table.indexes) {
      if (/^(PRIMARY|GEN_CLUST_INDEX|FTS_DOC_ID_INDEX)$/i.test(index.name) && index.sql === undefined)
        index.name += '_';
      if (index.unique || index.sql !== undefined) continue;
      const shares = this.shares(namesOf(index));
      for (const part of index.columns) part.prefix ??= shares.get(columnNamed(table, part.name));
    }
    for (const column of this.narrowed) this.changed(column, 'the longest that their key can hold');
  }

  /** The columns whose type may change, the longest first. */
  private movable(native = /^(var|char)/): Column[] {
    const { columns, primaryKey, indexes, foreignKeys } = this.table;
    const keyed = new Set([
      ...[primaryKey, ...foreignKeys].flatMap((key) => key?.columns ?? []),
      ...indexes.flatMap((index) => index.columns.flatMap(({ name, prefix }) => (prefix === undefined ? [name] : []))),
    ]);
    return columns
      .filter((column) => !this.facts.isFixed(column) && native.test(column.native))
      .filter((column) => !keyed.has(column.name) || this.hashed.has(column))
      .sort((a, b) => bytesOf(b) - bytesOf(a));
  }

  /** Short columns become long enough to move out of the page, and measured decimals narrower, until the fullest row fits in it. */
  private fitPage(): void {
    const inPage = (column: Column): number => {
      if (column.type.kind === 'decimal') return Math.ceil(((column.type.precision ?? 0) * 4) / 9) + 1;
      if (!/char|binary|text|blob/i.test(column.native)) return 8;
      return bytesOf(column) < MOVABLE_BYTES ? bytesOf(column) + 1 : STUB_BYTES;
    };
    let size = this.table.columns.reduce((sum, column) => sum + inPage(column), 0);
    for (const column of this.movable().filter((each) => inPage(each) > STUB_BYTES)) {
      if (size <= PAGE_BYTES) break;
      size -= inPage(column) - STUB_BYTES;
      column.native = `${column.type.kind === 'binary' ? 'varbinary' : 'varchar'}(${MOVABLE_BYTES / unitOf(column)})`;
      this.resized.add(column);
    }
    for (const column of this.movable(/^decimal/)) {
      const precision = (this.facts.longest(column) ?? Infinity) + SPARE_DIGITS;
      if (size <= PAGE_BYTES || column.type.kind !== 'decimal' || precision >= MOST_DIGITS) continue;
      const before = inPage(column);
      const { native, type } = typeFor({ ...column.type, precision });
      this.resized.add(Object.assign(column, { native, type }));
      size -= before - inPage(column);
    }
  }

  /** Long VARCHAR columns become TEXT until a row fits. */
  private fitRow(): void {
    const inRow = (column: Column): number => (bytesOf(column) === Infinity ? OTHER_BYTES : bytesOf(column) + 3);
    let size = this.table.columns.reduce((sum, column) => sum + inRow(column), 0);
    for (const column of this.movable()) {
      if (size <= ROW_BYTES || inRow(column) <= OTHER_BYTES) break;
      size -= inRow(column) - OTHER_BYTES;
      column.native = column.type.kind === 'binary' ? 'blob' : 'text';
      this.resized.add(column);
    }
    for (const column of this.resized) this.changed(column, 'so that a row stays within the limits of MySQL');
  }

  /** A table has one counter at most. It would replace a NULL, and only counts upward. */
  private fitCounter(): void {
    const counted = this.table.columns.filter(({ counter }) => counter);
    const able = counted.filter(
      ({ type, nullable, counter }) => type.kind === 'integer' && !nullable && (counter?.step ?? 1) > 0,
    );
    const kept = able.find(({ name }) => name === this.table.primaryKey?.columns[0]) ?? able[0];
    for (const column of counted.filter((each) => each !== kept)) {
      delete column.counter;
      this.notes.push(lostCounter(this.table.name, column.name));
    }
    if (kept && (kept.counter?.step ?? 1) > 1) this.lost('Counters go on in steps of 1', kept.name);
  }

  private fitForeignKeys(): void {
    const { table } = this;
    table.foreignKeys = table.foreignKeys.filter((key) => {
      if ([key.onDelete, key.onUpdate].includes('SET DEFAULT')) {
        this.lost('Foreign keys with SET DEFAULT, which MySQL lacks, are not carried', key.name);
        return false;
      }
      if (key.deferrable) this.lost('Foreign keys arrive without DEFERRABLE', key.name);
      if (key.matchFull && key.columns.length > 1) this.lost('Foreign keys arrive without MATCH FULL', key.name);
      Object.assign(key, { deferrable: undefined, matchFull: undefined });
      return true;
    });
  }
}

/** MariaDB names checks within their table, and MySQL within their database. */
function nameChecks(tables: Table[]): void {
  const names = new NameSpace(NAME_LIMIT, false);
  for (const table of tables) {
    table.checks = table.checks.map((check) => ({
      ...check,
      name: check.name && names.take(check.name, `${table.name}_${check.name}`),
    }));
  }
}

export function fitTables(tables: Table[], facts: Fitting): Note[] {
  if (!facts.isMariaDb) nameChecks(tables);
  const referredOf = referredColumns(tables);
  return tables.flatMap((table) => new TableFit(table, facts, referredOf(table)).perform());
}
