import { DataPortalError, toFailure } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { type ForeignKey, type Index, type TableRef, tableLabel } from '../../../../src-shared/schema.ts';
import { oneOf } from '../../../engine/notes.ts';
import { joinClauses } from './clauses.ts';
import { type Dialect, nameSequence } from './dialect.ts';

/** `a, b DESC`. `start` spells the first characters of a column. */
export function indexParts(
  dialect: Dialect,
  { columns }: Pick<Index, 'columns'>,
  start = (column: string, length: number): string => `substr(${column}, 1, ${length})`,
): string {
  return columns
    .map(({ name, descending, prefix }) => {
      const part = prefix === undefined ? dialect.name(name) : start(dialect.name(name), prefix);
      return descending ? `${part} DESC` : part;
    })
    .join(', ');
}

/** `CONSTRAINT … FOREIGN KEY … REFERENCES …`, with its actions. `parent` is the table's name in SQL. */
export function foreignKeySql(dialect: Dialect, key: ForeignKey, parent: string): string {
  const onUpdate = key.onUpdate !== 'NO ACTION' && `ON UPDATE ${key.onUpdate}`;
  const list = (names: string[]): string =>
    names
      .map((name, at) => `${key.period && at === names.length - 1 ? 'PERIOD ' : ''}${dialect.name(name)}`)
      .join(', ');
  return joinClauses(
    `CONSTRAINT ${dialect.name(key.name)} FOREIGN KEY (${list(key.columns)})`,
    `REFERENCES ${parent} (${list(key.parentColumns)})`,
    key.matchFull && 'MATCH FULL',
    dialect.hasUpdateActionFirst && onUpdate,
    key.onDelete !== 'NO ACTION' && `ON DELETE ${key.onDelete}`,
    key.onDeleteColumns && `(${nameSequence(dialect, key.onDeleteColumns)})`,
    !dialect.hasUpdateActionFirst && onUpdate,
    key.deferrable && `DEFERRABLE INITIALLY ${key.deferrable}`,
    key.unenforced && 'NOT ENFORCED',
  );
}

/** Counts the distinct values of a foreign key that its parent lacks. `child` and `parent` are names in SQL. */
export function orphansSql(
  dialect: Dialect,
  key: Pick<ForeignKey, 'columns' | 'parentColumns'>,
  child: string,
  parent: string,
): string {
  const columns = key.columns.map((name) => dialect.name(name));
  const present = columns.map((column) => `${column} IS NOT NULL`).join(' AND ');
  const same = columns
    .map((column, at) => `p.${dialect.name(key.parentColumns[at] ?? '')} = c.${column}`)
    .join(' AND ');
  const values = `SELECT DISTINCT ${columns.join(', ')} FROM ${child} WHERE ${present}`;
  return `SELECT count(*) AS n FROM (${values}) c WHERE NOT EXISTS (SELECT 1 FROM ${parent} p WHERE ${same})`;
}

/** Gives a row, with their number, for each group of rows that agree in some columns. `table` is a name in SQL. */
export function duplicatesSql(dialect: Dialect, table: string, columns: string[]): string {
  const present = columns.map((name) => `${dialect.name(name)} IS NOT NULL`).join(' OR ');
  return `SELECT count(*) FROM ${table} WHERE ${present} GROUP BY ${nameSequence(dialect, columns)} HAVING count(*) > 1`;
}

/** `what` is e.g. `Index "by_name"`. */
export function leftOut(what: string, table: TableRef, error: unknown): Note {
  const [subject, reason] = [`${what} of "${tableLabel(table)}"`, toFailure(error).message];
  // The server's words name the index, or a row's values, which differ from one to the next.
  const general = reason.replace(/"[^"]*"|'[^']*'|`[^`]*`|\([^()]*\)=\(.*\)/g, '…').replace(/\.$/, '');
  const cause = `Not carried, because the destination refuses them (${general})`;
  return { kind: 'not-carried', message: `${subject} is not carried. ${reason}`, ...oneOf(cause, subject) };
}

export function unvalidated(what: string, table: TableRef): Note {
  const subject = `${what} of "${tableLabel(table)}"`;
  const message = `${subject} is carried unvalidated: the copied rows need not meet it, though new ones must.`;
  const cause = 'Carried unvalidated, so that only new rows must meet them';
  return { kind: 'unvalidated', message, ...oneOf(cause, subject) };
}

export function orphansError(key: string, child: TableRef, parent: TableRef, cause?: unknown): DataPortalError {
  return new DataPortalError(
    'constraint',
    `Rows of "${tableLabel(child)}" would refer to rows that "${tableLabel(parent)}" does not have (foreign key "${key}"), so nothing was changed. Load both tables in one transfer, or mend those rows first.`,
    { cause, tables: [tableLabel(child)] },
  );
}

export function unfitKeyError(key: string, child: TableRef, parent: TableRef, cause: unknown): DataPortalError {
  const message = `The foreign key "${key}" of "${tableLabel(child)}" does not fit the new "${tableLabel(parent)}", so nothing was changed. ${toFailure(cause).message}`;
  return new DataPortalError('constraint', message, { cause });
}

export function stillReferred(key: string, child: TableRef, parent: TableRef): DataPortalError {
  return new DataPortalError(
    'constraint',
    `"${tableLabel(parent)}" is no longer in the source, but "${tableLabel(child)}" refers to it (foreign key "${key}"), so nothing was changed. Drop that key first.`,
    { tables: [tableLabel(parent)] },
  );
}

/** Orders tables so that parents come before their children, as far as cycles allow. */
export function parentsFirst<Item>(tables: Item[], parentsOf: (table: Item) => Item[]): Item[] {
  const [waiting, order] = [new Set(tables), [] as Item[]];
  const visit = (table: Item): void => {
    if (!waiting.delete(table)) return;
    parentsOf(table).forEach(visit);
    order.push(table);
  };
  tables.forEach(visit);
  return order;
}
