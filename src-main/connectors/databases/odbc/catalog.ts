/** ODBC's catalog functions, whose results have their columns in a fixed order. */
import { isKind } from '../../../../src-shared/errors.ts';
import type { Column, ForeignKey, Table, TableRef, TableSummary } from '../../../../src-shared/schema.ts';
import { tableRef } from '../../../../src-shared/schema.ts';
import { familyOf } from '../../../engine/values/types.ts';
import { groupsOf } from '../../kit/sql/group.ts';
import { isBookkeeping } from '../../kit/sql/staging.ts';
import type { OdbcLink } from './link.ts';

type Row = (string | number | null)[];

export interface Entry extends TableSummary {
  catalog: string | null;
  owner: string | null;
  /** What stands before its name in SQL. */
  path: string[];
}

type Declared = { typeName: string; nullable: boolean; fallback: string };

const SYSTEM_SCHEMA = /^(information_schema|pg_catalog|sys|sysibm|syscat|sysstat|qsys2?)$/i;
/** ODBC does not say which schema is the default one. It is the first of PostgreSQL's and SQL Server's that has tables. */
const DEFAULT_SCHEMAS = ['public', 'dbo'];
/** By `SQL_CASCADE` and the codes that follow it. */
const actions: ForeignKey['onDelete'][] = ['CASCADE', 'RESTRICT', 'SET NULL', 'NO ACTION', 'SET DEFAULT'];

const textOf = (value: Row[number] | undefined): string | null => (value ? String(value) : null);

export class Catalog {
  private defaultSchema?: string;
  /** Some drivers list the tables of every database that the login can see. */
  private hasCatalogs = false;

  constructor(private readonly link: Pick<OdbcLink, 'call'>) {}

  async list(): Promise<Entry[]> {
    const rows = (await this.link.call('tables')).filter(
      ([, owner, name, type]) =>
        !SYSTEM_SCHEMA.test(String(owner)) &&
        !isBookkeeping(String(name)) &&
        !/^sqlite_/.test(String(name)) &&
        /^((BASE |PARTITIONED )?TABLE|(?!SYSTEM).*VIEW)$/.test(String(type)),
    );
    this.defaultSchema = DEFAULT_SCHEMAS.find((schema) => rows.some(([, owner]) => owner === schema));
    this.hasCatalogs = new Set(rows.map(([catalog]) => textOf(catalog))).size > 1;
    return rows.map((row) => ({
      ...this.ref(row),
      kind: String(row[3]).endsWith('VIEW') ? 'view' : 'table',
      catalog: textOf(row[0]),
      owner: textOf(row[1]),
      path: this.pathOf(row),
    }));
  }

  /** By column name. The arguments are patterns, so the rows of other tables may come too. */
  async columns({ catalog, owner, name }: Entry): Promise<Map<string, Declared>> {
    const rows = await this.link.call('columns', catalog, owner, name.replace(/\\/g, '_'));
    return new Map(
      rows
        .filter((row) => row[2] === name && textOf(row[1]) === owner)
        .map((row) => [
          String(row[3]),
          { typeName: String(row[5] ?? '').toLowerCase(), nullable: row[10] !== 0, fallback: String(row[12] ?? '') },
        ]),
    );
  }

  /** Says whether the driver could tell. */
  async addKeys(table: Table, { catalog, owner, name }: Entry): Promise<boolean> {
    const unsupported = (error: Error): undefined => {
      if (isKind(error, 'interrupted', 'locked')) throw error;
    };
    const primary = await this.link.call('primaryKeys', catalog, owner, name).catch(unsupported);
    const foreign = await this.link.call('foreignKeys', catalog, owner, name).catch(unsupported);
    const columns = primary?.toSorted((a, b) => Number(a[4]) - Number(b[4])).map((row) => String(row[3]));
    if (columns?.length) table.primaryKey = { columns };

    // Without names, a key's columns are told from the next key's by their numbers starting again.
    let count = 0;
    const parts = (foreign ?? []).map((row) => ({
      row,
      key: textOf(row[11]) ?? `${name}_fkey${(count += Number(row[8] === 1))}`,
    }));
    for (const group of groupsOf(parts, ({ key }) => key)) {
      const [{ row, key }] = group;
      const rows = group.map((part) => part.row).sort((a, b) => Number(a[8]) - Number(b[8]));
      table.foreignKeys.push({
        name: key,
        parent: this.ref(row),
        columns: rows.map((each) => String(each[7])),
        parentColumns: rows.map((each) => String(each[3])),
        onUpdate: actions[Number(row[9] ?? 3)] ?? 'NO ACTION',
        onDelete: actions[Number(row[10] ?? 3)] ?? 'NO ACTION',
      });
    }
    return primary !== undefined && foreign !== undefined;
  }

  /** In all results that name a table, the row starts with its catalog, its schema and its name. */
  private pathOf([catalog, owner]: Row): string[] {
    return [this.hasCatalogs ? textOf(catalog) : null, textOf(owner)].filter((part) => part !== null);
  }

  private ref(row: Row): TableRef {
    const schema = this.pathOf(row).join('.');
    return tableRef({ schema: schema && schema !== this.defaultSchema ? schema : undefined, name: String(row[2]) });
  }
}

/** A default as drivers report it, perhaps in parentheses or with a cast after it. */
export function defaultOf(sql: string, { type }: Pick<Column, 'type'>): Column['default'] {
  const text = sql
    .trim()
    .replace(/^\(+|\)+$/g, '')
    .replace(/::[\w ]+$/, '');
  if (/^(null)?$/i.test(text)) return undefined;
  if (['moment', 'time'].includes(familyOf(type)) && /^(current[_ ](date|time|timestamp)|now\(|getdate\()$/i.test(text))
    return { kind: 'now' };
  const value =
    /^N?'((?:[^']|'')*)'$/.exec(text)?.[1]?.replaceAll("''", "'") ?? /^(-?[\d.]+|true|false)$/i.exec(text)?.[0];
  if (value === undefined || type.kind === 'binary') return { kind: 'expression' };
  return {
    kind: 'value',
    value: type.kind === 'boolean' ? (/^[1t]/i.test(value) ? 't' : 'f') : type.kind === 'variant' ? `t${value}` : value,
  };
}
