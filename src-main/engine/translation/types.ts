/** Translations as a plan holds them, and what a report says of them. */
import { objectLabel } from '../../../src-shared/database-objects.ts';
import type { LeftOut } from '../../../src-shared/left-out.ts';
import type { Note } from '../../../src-shared/report.ts';
import type { Column, Index, Table, TableRef } from '../../../src-shared/schema.ts';
import { shortened } from '../../../src-shared/wording.ts';
import { listed, partOf } from '../notes.ts';
import type { RefusedObject } from '../objects/contract.ts';
import type { CopiedView, Probe } from './contract.ts';
import type { Query } from './tree.ts';

/** A translation is kept if the source's rows for `probe` are the destination's for `query`. */
export interface Trial {
  probe: Probe;
  query: Query;
  /** The starts of notes that hold if it is kept. */
  cautions: string[];
}

/** A piece of a table's definition that is written in the source's own SQL. */
export interface SourcePart {
  kind: 'check' | 'index' | 'unique index' | 'exclusion constraint' | 'formula' | 'default' | 'ON UPDATE clause';
  /** The source table's label. */
  table: string;
  /** Its own name, or its column's. */
  name?: string;
  sql: string;
}

/** What a translation has put into the new table. These are the very objects that the table has. */
export interface Made {
  check?: Table['checks'][number];
  index?: Index;
  helpers?: Column[];
  /** The column that has got a formula or a default, and whether it took NULL before. */
  column?: { to: Column; nullable: boolean };
}

export interface PartTranslation extends Trial {
  part: SourcePart;
  made: Made;
}

export interface ViewTranslation extends Trial, CopiedView {
  source: TableRef;
  /** The source's statement. */
  sql: string;
  /** An earlier run proved this very translation. */
  wasProved: boolean;
}

export interface RefusedPart {
  part: SourcePart;
  reason: string;
}

const HEADINGS: Record<SourcePart['kind'], string> = {
  check: 'Checks are not carried',
  index: 'Indexes are not carried',
  'unique index': 'Unique indexes are not carried',
  'exclusion constraint': 'Exclusion constraints are not carried',
  formula: 'Generated columns arrive with their values, but without their formulas',
  default: 'Defaults are not carried',
  'ON UPDATE clause': 'ON UPDATE clauses are not carried',
};

export function partLabel({ kind, table, name }: SourcePart): string {
  if (name === undefined) return `${kind} of "${table}"`;
  return /check|index|constraint/.test(kind) ? `${kind} "${name}" of "${table}"` : `${kind} of ${partOf(table, name)}`;
}

export function refusalNote({ part: { kind, table, name, sql }, reason }: RefusedPart): Note {
  const item = name === undefined ? `"${table}" ${shortened(sql, 68)}` : partOf(table, name);
  const note = listed('not-carried', `${HEADINGS[kind]}, because ${reason.replace(/\.$/, '')}`, item, table);
  return /index|constraint/.test(kind) ? { ...note, weight: kind === 'index' ? 'low' : 'high' } : note;
}

export function leftOutPart({ part, reason }: RefusedPart): LeftOut {
  return { label: partLabel(part), reason, sql: part.sql };
}

export function leftOutObject({ object, reason }: RefusedObject): LeftOut {
  return { label: objectLabel(object), reason, ...('sql' in object && { sql: object.sql as string }) };
}

export function cautionNotes({ cautions }: Trial, label: string): Note[] {
  return cautions.map((heading) => listed('caution', heading, label));
}

/** Takes a translation out of a table again. */
export function undo({ part, made: { check, index, helpers = [], column } }: PartTranslation, target: Table): void {
  const hidden = helpers.map(({ name }) => name);
  // Fitting a table to its vendor may have copied its checks, and added an index beside a unique one.
  const at = target.checks.findIndex(({ sql }) => sql === check?.sql);
  if (at >= 0) target.checks.splice(at, 1);
  target.indexes = target.indexes.filter(
    (each) => each !== index && !each.columns.some(({ name }) => hidden.includes(name)),
  );
  target.columns = target.columns.filter((each) => !helpers.includes(each));
  if (!column) return;
  column.to.nullable = column.nullable;
  if (part.kind === 'formula') delete column.to.generatedSql;
  else Object.assign(column.to, { default: undefined, defaultSql: undefined });
}
