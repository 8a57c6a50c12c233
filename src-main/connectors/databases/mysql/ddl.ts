import { type Column, type Index, type Table, verbatimSql } from '../../../../src-shared/schema.ts';
import { NameSpace } from '../../../engine/names.ts';
import { joinClauses } from '../../kit/sql/clauses.ts';
import { nameSequence } from '../../kit/sql/dialect.ts';
import { fragment } from '../../kit/sql/guard.ts';
import { indexParts } from '../../kit/sql/keys.ts';
import { NAME_LIMIT, dialect, quoted, syntax, textLiteral } from './dialect.ts';
import { sequencesOf } from './sequences.ts';
import type { Server } from './server.ts';

const checked = (sql: string): string => fragment(sql, syntax);

/** Compares byte by byte and minds trailing spaces, so that keys that differed in the source still do. */
export function exactCollation({ isMariaDb }: Server): string {
  return isMariaDb ? 'utf8mb4_nopad_bin' : 'utf8mb4_0900_bin';
}

/** The catalog holds no character outside the Basic Multilingual Plane. */
function commentSql(comment: string, most: number): string {
  return textLiteral(comment.replace(/[\ud800-\udfff]+/g, '\ufffd').slice(0, most));
}

function defaultSql({ default: value, defaultSql: sql, type, native }: Column): string | undefined {
  // MySQL takes a default for a long column only as an expression.
  const enclosed = (text: string): string =>
    /^(\w*text|\w*blob|json)\b/i.test(native) && !text.startsWith('(') ? `(${text})` : text;
  if (sql !== undefined) return enclosed(checked(sql));
  if (value?.kind === 'value') return enclosed(dialect.literal(value.value, type));
  if (value?.kind !== 'now') return undefined;
  const precision = 'precision' in type ? (type.precision ?? 0) : 0;
  if (type.kind === 'date') return '(CURRENT_DATE)';
  if (type.kind === 'time' || type.kind === 'duration') return `(CURRENT_TIME(${precision}))`;
  if (type.kind === 'instant' && !/^timestamp/i.test(native)) return `(UTC_TIMESTAMP(${precision}))`;
  return type.kind === 'text' ? '(UTC_TIMESTAMP())' : `CURRENT_TIMESTAMP(${precision})`;
}

/** `attributes` are those of a column's `verbatim`, such as INVISIBLE. */
export function columnSql(column: Column, attributes = ''): string {
  const { name, native, collationSql, generatedSql, onUpdateSql, nullable, counter, comment } = column;
  // A default that draws on a sequence is set in the swap, which brings the sequence.
  const fallback = counter || sequencesOf(column).length > 0 ? undefined : defaultSql(column);
  const values = [
    nullable ? 'NULL' : 'NOT NULL',
    fallback && `DEFAULT ${fallback}`,
    onUpdateSql && `ON UPDATE ${checked(onUpdateSql)}`,
    counter && 'AUTO_INCREMENT',
  ];
  return joinClauses(
    `${quoted(name)} ${checked(native)}`,
    /COMPRESSED( = \w+)?/.exec(attributes)?.[0],
    collationSql && `COLLATE ${quoted(collationSql)}`,
    ...(generatedSql === undefined
      ? values
      : [`GENERATED ALWAYS AS ${checked(generatedSql)}`, !nullable && 'NOT NULL']),
    ...(attributes.match(/INVISIBLE|WITHOUT SYSTEM VERSIONING/g) ?? []),
    comment && `COMMENT ${commentSql(comment, 1024)}`,
  );
}

export function indexSql(index: Index, table: Table, { isMariaDb }: Server): string {
  const verbatim = verbatimSql(table, 'index', index.name);
  // Each vendor has its own word for an index that queries do not use.
  if (verbatim) return checked(verbatim).replace(/ +(IGNORED|INVISIBLE)$/, isMariaDb ? ' IGNORED' : ' INVISIBLE');
  const [, kind = index.unique ? 'UNIQUE ' : '', parts] = /^([A-Z]+ )?(\([^]*)$/.exec(index.sql ?? '') ?? [];
  const list =
    parts === undefined
      ? `(${indexParts(dialect, index, (column, length) => `${column}(${length})`)})`
      : checked(parts);
  return `${kind}INDEX ${quoted(index.name)} ${list}`;
}

/** The index that a counter needs from the start, where the primary key does not begin with it. */
export function counterIndex(table: Table): Index | undefined {
  const { columns, primaryKey, indexes } = table;
  const name = columns.find(({ counter }) => counter)?.name;
  if (name === undefined || primaryKey?.columns[0] === name) return undefined;
  // These engines count a key's later column within each group of rows.
  if (primaryKey?.columns.includes(name) && /ENGINE=(MyISAM|Aria)/.test(verbatimSql(table, 'storage') ?? ''))
    return undefined;
  return (
    indexes.find((index) => index.columns[0]?.name === name) ?? {
      name: `${name.slice(0, 50)}_counter`,
      unique: false,
      columns: [{ name }],
    }
  );
}

/** The table option that says where its counter goes on. */
export function counterSql({ columns }: Table): string {
  const next = columns.find(({ counter }) => counter)?.counter?.next;
  return next !== undefined && BigInt(next) > 0n ? `AUTO_INCREMENT = ${next}` : '';
}

/** How a table is made, where not in the usual way. */
export interface Making {
  /** Its rows are too wide for InnoDB. */
  isWide?: boolean;
  /** Built from the start. */
  indexes?: Index[];
  /** MariaDB would spend a core on trying to take its statistics, all through a bulk load. */
  holdsStatistics?: boolean;
}

/** The engine for rows of up to 64 KB and 4,096 columns. It has no transactions or foreign keys. */
export function wideEngine({ isMariaDb }: Server): string {
  return isMariaDb ? 'Aria' : 'MyISAM';
}

/** For a server that wants a primary key: a column like the one that MySQL generates, which `SELECT *` leaves out. */
function hiddenKeySql({ columns }: Table): string {
  const names = new NameSpace(NAME_LIMIT, false);
  for (const { name } of columns) names.reserve(name);
  return `${quoted(names.take('my_row_id'))} bigint unsigned NOT NULL AUTO_INCREMENT INVISIBLE PRIMARY KEY`;
}

/** Rows load into the primary key, which is how InnoDB stores them. Adding it or a check later would copy the table. */
export function createTableSql(
  table: Table,
  as: string,
  server: Server,
  { isWide, indexes = [], holdsStatistics }: Making = {},
): string {
  const { columns, primaryKey, checks, optionsSql, comment } = table;
  const index = counterIndex(table);
  // MariaDB names a check after the column or the period that declares it.
  const ownCheck = ({ name }: Column): Table['checks'][number] | undefined =>
    server.isMariaDb && verbatimSql(table, 'column', name)?.includes('CHECK')
      ? checks.find((check) => check.name === name)
      : undefined;
  const periods = table.verbatim?.filter(({ of }) => of === 'period') ?? [];
  const declared = new Set([...columns.filter(ownCheck), ...periods].map(({ name }) => name));
  const key =
    primaryKey &&
    (verbatimSql(table, 'primary-key') ??
      `PRIMARY KEY ${checked(primaryKey.sql ?? `(${nameSequence(dialect, primaryKey.columns)})`)}`);
  const built = index && !indexes.includes(index) ? [...indexes, index] : indexes;
  const parts = [
    ...columns.map((column) => {
      const plain = column.collationSql === optionsSql ? { ...column, collationSql: undefined } : column;
      const check = ownCheck(column);
      return `${columnSql(plain, verbatimSql(table, 'column', column.name))}${check ? ` CHECK (${checked(check.sql)})` : ''}`;
    }),
    ...periods.map(({ sql }) => checked(sql)),
    key ? checked(key) : server.wantsKeys && hiddenKeySql(table),
    ...built
      .toSorted((a, b) => table.indexes.indexOf(a) - table.indexes.indexOf(b))
      .map((each) => indexSql(each, table, server)),
    ...checks
      .filter(({ name }) => name === undefined || !declared.has(name))
      .map(({ name, sql, unvalidated }) => {
        const enforcement = unvalidated && !server.isMariaDb ? ' NOT ENFORCED' : '';
        return `${name === undefined ? '' : `CONSTRAINT ${quoted(name)} `}CHECK (${checked(sql)})${enforcement}`;
      }),
  ];
  const options = [
    isWide
      ? `ENGINE = ${wideEngine(server)}`
      : checked(verbatimSql(table, 'storage') ?? 'ENGINE = InnoDB ROW_FORMAT = DYNAMIC'),
    `COLLATE = ${quoted(optionsSql ?? exactCollation(server))}`,
    counterSql(table),
    holdsStatistics && 'STATS_AUTO_RECALC = 0',
    comment && `COMMENT = ${commentSql(comment, 2048)}`,
    checked(verbatimSql(table, 'partitions') ?? ''),
  ];
  return `CREATE TABLE ${quoted(as)} (${parts.filter(Boolean).join(', ')}) ${joinClauses(...options)}`;
}
