/**
 * The parts of a table's structure beyond its columns and their types. The ledger records those that a run made from the
 * source, so that the next run can tell them from those that users have added since.
 */
import {
  type Column,
  type ForeignKey,
  type Index,
  type Partition,
  type Table,
  tableKey,
  tableLabel,
} from '../../src-shared/schema.ts';
import type { PartKind } from './destination.ts';
import type { PartRecord } from './ledger.ts';

export interface Part {
  kind: PartKind;
  /** Its own name, or its column's. Empty for what belongs to the table. */
  name: string;
  /** For a comment or the table's options, which users may have changed rather than added. */
  text?: string;
  /** The column that it belongs to. */
  column?: string;
  /** The columns that it is over, and any SQL that may name more. */
  columns?: string[];
  sql?: string;
  /** Equal for two parts of one kind that do the same. */
  meaning?: string;
  unvalidated?: boolean;
  /** Gives another table the same part. Absent where that cannot be done. */
  addTo?(table: Table): unknown;
}

export function partId({ kind, name }: Pick<Part, 'kind' | 'name'>): string {
  return `${kind}:${name}`;
}

function indexPart(index: Index): Part {
  const columns = index.columns.map(({ name }) => name);
  const meaning = JSON.stringify([index.unique, columns.length > 0 ? columns : index.sql]);
  return {
    kind: 'index',
    name: index.name,
    columns,
    sql: index.sql,
    meaning,
    addTo: (table) => table.indexes.push(index),
  };
}

function foreignKeyPart(key: ForeignKey): Part {
  const { name, columns, parent, unvalidated } = key;
  const meaning = JSON.stringify([columns, parent.name]);
  return { kind: 'foreign-key', name, columns, meaning, unvalidated, addTo: (table) => table.foreignKeys.push(key) };
}

function columnParts(column: Column, { primaryKey }: Table): Part[] {
  const { name, nullable, counter, counterSql, comment, default: value, defaultSql, generatedSql } = column;
  const part = (kind: PartKind, change?: Partial<Column>): Part => ({
    kind,
    name,
    column: name,
    text: change?.comment,
    addTo:
      change && ((table): unknown => Object.assign(table.columns.find((each) => each.name === name) ?? {}, change)),
  });
  const isRequired = !nullable || counter !== undefined || primaryKey?.columns.includes(name);
  const canCopyDefault = defaultSql !== undefined || value?.kind !== 'expression';
  // A counter with a default draws on a sequence that outlives the table. SQLite numbers any integer key.
  const hasOwnCounter = counter && defaultSql === undefined && counterSql !== 'ROWID';
  return [
    isRequired && generatedSql === undefined && part('not-null', { nullable: false }),
    hasOwnCounter
      ? part('counter')
      : (value ?? defaultSql) && part('default', canCopyDefault ? { default: value, defaultSql } : undefined),
    comment && part('comment', { comment }),
  ].filter((each) => typeof each === 'object');
}

/** A partition's own parts are named after it too. Its columns count as its table's. */
function partitionParts(partition: Partition): Part[] {
  const label = tableLabel(partition);
  const own = partsOf(partition).filter(({ kind }) => ['index', 'check', 'foreign-key'].includes(kind));
  return [
    { kind: 'partition', name: label },
    ...own.map((part): Part => ({
      ...part,
      name: `${label}.${part.name}`,
      addTo(table) {
        const successor = table.layout?.partitions?.find((each) => tableKey(each) === tableKey(partition));
        if (successor) part.addTo?.(successor);
      },
    })),
  ];
}

export function partsOf(table: Table): Part[] {
  const { primaryKey, comment, optionsSql } = table;
  const own: (Part | undefined | '')[] = [
    primaryKey && {
      kind: 'primary-key',
      name: primaryKey.columns.join(),
      columns: primaryKey.columns,
      addTo: (other) => (other.primaryKey = primaryKey),
    },
    comment && { kind: 'comment', name: '', text: comment, addTo: (other) => (other.comment = comment) },
    optionsSql && { kind: 'options', name: '', text: optionsSql, addTo: (other) => (other.optionsSql = optionsSql) },
  ];
  return [
    ...own.filter((each) => typeof each === 'object'),
    ...table.indexes.map(indexPart),
    ...table.checks
      .filter(({ name = '' }) => !table.layout?.inherits?.checks.includes(name))
      .map((check): Part => {
        const { name = check.sql, sql, unvalidated } = check;
        return { kind: 'check', name, sql, meaning: sql, unvalidated, addTo: (other) => other.checks.push(check) };
      }),
    ...table.foreignKeys.map(foreignKeyPart),
    ...table.columns.flatMap((column) => columnParts(column, table)),
    ...(table.layout?.partitions ?? []).flatMap(partitionParts),
    ...(table.layout?.inherits?.parents ?? []).map((parent): Part => ({ kind: 'parent', name: tableLabel(parent) })),
  ];
}

export function recordOf(parts: Pick<Part, 'kind' | 'name' | 'text'>[]): PartRecord {
  return Object.fromEntries(parts.map((part) => [partId(part), part.text ?? '']));
}

/** How the sentences of a result and of an error begin that are about a part. They go on with `of "table"`. */
export function subjectOf({ kind, name }: Pick<Part, 'kind' | 'name'>): string {
  const subjects: Record<PartKind, string> = {
    'primary-key': 'The primary key',
    index: `Index "${name}"`,
    check: `The check "${name}"`,
    'foreign-key': `Foreign key "${name}"`,
    'not-null': `NOT NULL on column "${name}"`,
    default: `The default of column "${name}"`,
    counter: `The counter of column "${name}"`,
    comment: name ? `The comment on column "${name}"` : 'The comment',
    options: 'The storage options',
    partition: `The partition "${name}"`,
    parent: `The inheritance from "${name}"`,
  };
  return subjects[kind];
}

/** Turns a table's primary key into an index, and says whether it had one. `parts` gets the index. */
export function demotePrimaryKey(table: Table, unique: boolean, parts?: PartRecord): boolean {
  if (!table.primaryKey) return false;
  const { name = `${table.name}_pkey`, columns } = table.primaryKey;
  table.indexes.unshift({ name, unique, columns: columns.map((column) => ({ name: column })) });
  delete table.primaryKey;
  if (parts) parts[partId({ kind: 'index', name })] = '';
  return true;
}
