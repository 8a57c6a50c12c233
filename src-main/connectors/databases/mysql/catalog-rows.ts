/** Turns information_schema's rows into columns and indexes. */
import type { Column, Index, Table } from '../../../../src-shared/schema.ts';
import { familyOf } from '../../../engine/values/types.ts';
import { expressionOf, readDefault } from './defaults.ts';
import { codePageOf, digestedColumn, quoted, textLiteral } from './dialect.ts';
import { localDefault } from './sequences.ts';
import type { Server } from './server.ts';
import { isOpaque, isSpatial, logicalType, repertoireOf } from './types.ts';

export interface ColumnRow {
  table: string;
  name: string;
  native: string;
  nullable: string;
  default: string | null;
  extra: string;
  expression: string | null;
  collation: string | null;
  comment: string;
  srid: string | null;
  database: string;
}

export interface IndexRow {
  table: string;
  name: string;
  many: string;
  column: string | null;
  prefix: string | null;
  order: string | null;
  type: string;
  expression: string | null;
  hidden: string;
}

export function columnFrom(row: ColumnRow, table: { next: string | null }, server: Server, isExact: boolean): Column {
  const { name, native, extra, expression } = row;
  const type = logicalType(native);
  const column: Column = { name, native, type: type ?? { kind: 'text' }, nullable: row.nullable === 'YES' };
  if (!type || isOpaque(native)) column.opaque = true;
  if (isSpatial(native)) column.spatial = true;
  if (row.srid !== null && !expression) column.native += ` SRID ${row.srid}`;
  if (familyOf(column.type) === 'moment') column.zeroDates = true;
  if (native === 'json') column.reparsed = true;
  if (row.collation !== null) column.collationSql = row.collation;
  if (column.type.kind === 'text' && !column.opaque) column.encoding = codePageOf(column.collationSql);
  if (column.type.kind === 'text') column.type.repertoire = repertoireOf(row.collation ?? '');
  if (row.comment) column.comment = row.comment;
  if (extra.includes('auto_increment')) column.counter = { next: table.next ?? '1' };
  column.onUpdateSql = /on update (\w+(\(\d?\))?)/i.exec(extra)?.[1];
  if (expression && !/^ROW (START|END)$/.test(expression)) {
    column.generatedSql = `(${expressionOf(expression, server)}) ${extra.includes('VIRTUAL') ? 'VIRTUAL' : 'STORED'}`;
  } else if (row.default !== null) {
    const isExpression = server.isMariaDb || extra.includes('DEFAULT_GENERATED');
    const isBare = isExpression || (/^(b'[01]+'|0x[\dA-F]*)$/.test(row.default) && column.type.kind !== 'text');
    Object.assign(column, readDefault(isBare ? expressionOf(row.default, server) : textLiteral(row.default), column));
    if (isExact && column.default?.kind === 'expression') column.defaultSql ??= localDefault(row.default, row.database);
  }
  return column;
}

export function indexFrom(parts: IndexRow[], table: Table, server: Server): Index {
  const [{ name, many, type }] = parts as [IndexRow];
  const isOrdinary = !['FULLTEXT', 'SPATIAL', 'VECTOR'].includes(type);
  // A digest is as unique as its column only if that compares byte by byte.
  const digested = parts.map(({ expression }) => {
    const column = digestedColumn(expressionOf(expression ?? '', server));
    const collation = table.columns.find((each) => each.name === column)?.collationSql;
    return collation === undefined || collation.endsWith('_0900_bin') ? column : undefined;
  });
  const columns = parts.map(({ column, prefix, order }, at) => ({
    name: column ?? digested[at] ?? '',
    prefix: prefix === null || !isOrdinary ? undefined : Number(prefix),
    descending: order === 'D',
  }));
  const list = columns.map((part, at) => {
    const expression = parts[at]?.expression;
    const what = expression
      ? `(${expressionOf(expression, server)})`
      : `${quoted(part.name)}${part.prefix ? `(${part.prefix})` : ''}`;
    return part.descending ? `${what} DESC` : what;
  });
  const isPortable = isOrdinary && columns.every((column) => column.name !== '');
  // MySQL and MariaDB each have their own way to keep long values unique, so the destination chooses.
  const isLong = isPortable && Number(many) === 0 && (type === 'HASH' || digested.some(Boolean));
  return {
    name,
    unique: Number(many) === 0,
    columns: isPortable ? columns : [],
    sql: isLong && name !== 'PRIMARY' ? undefined : `${isOrdinary ? '' : `${type} `}(${list.join(', ')})`,
  };
}
