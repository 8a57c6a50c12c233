import { DataPortalError } from '../../../src-shared/errors.ts';
import type { NameStyle } from '../../../src-shared/name-styles.ts';
import { present } from '../../../src-shared/objects.ts';
import type { Note } from '../../../src-shared/report.ts';
import { type TableRef, tableLabel, tableRef } from '../../../src-shared/schema.ts';
import { exclusion } from '../../../src-shared/table-patterns.ts';
import {
  type LoadMode,
  type LoadOptions,
  QUERY_TABLE,
  type Transfer,
  mirrorModes,
} from '../../../src-shared/transfer.ts';
import { type Values, bindParameters } from '../parameters.ts';
import { checkExclusions, selectTables } from '../selection.ts';
import type { Listing, SnapshotRequest, Source } from '../source.ts';
import { type Casts, prepareTypeRules } from './casts.ts';
import { allExcluded, checkQuery } from './options.ts';
import { type Shaping, shapingByLabel } from './shapes.ts';

/** A source table that a transfer takes, with the options that apply to it. */
export interface Chosen extends Shaping {
  ref: TableRef;
  label: string;
  /** The style of its names in the destination. */
  style?: NameStyle;
  casts?: Casts;
  load: LoadOptions & { mode: LoadMode };
}

/** What a transfer takes from its source. */
export interface Scope {
  listing: Listing;
  /** In the order of the snapshot's tables. */
  chosen: Chosen[];
  values: Values;
  request: SnapshotRequest;
  /** It is a snapshot of a whole database, less what is excluded. */
  whole: boolean;
  /** The transfer's patterns for the tables and views that it leaves out. */
  exclude: string[];
  /** The destination's schema that takes every table. */
  toSchema?: string;
  /** Without that: the schema for the source's default one, if it is not the destination's default. */
  homeSchema?: string;
  style?: NameStyle;
  notes: Note[];
}

type Choice = Pick<
  Transfer,
  'tables' | 'exclude' | 'query' | 'load' | 'toSchema' | 'names' | 'casts' | 'shapes' | 'parameters'
>;

/** Whether the transfer leaves out one of the source's tables or views. */
export function isExcludedFrom({ exclude, listing }: Pick<Scope, 'exclude' | 'listing'>): (table: TableRef) => boolean {
  return exclusion(exclude, listing.tables, listing.defaultSchema);
}

export async function findScope(choice: Choice, source: Source, given?: Record<string, string>): Promise<Scope> {
  const { query, tables: patterns = [], exclude = [], toSchema, names: style } = choice;
  const values = bindParameters(choice, given);
  await prepareTypeRules(choice);
  checkQuery(choice);
  if (query !== undefined && !source.runsSql) {
    throw new DataPortalError('usage', 'This source runs no SQL. Choose tables and filter them instead.');
  }

  const listing: Listing = query === undefined ? await source.list() : { tables: [], notes: [] };
  const selected =
    query === undefined ? selectTables(listing.tables, patterns, listing.defaultSchema).map(tableRef) : [];
  if (query === undefined && selected.length === 0) {
    throw new DataPortalError(
      'not-found',
      'The source shows no tables, so nothing was changed. Check its name, and that the login may read its tables.',
    );
  }

  const notes = checkExclusions(listing.tables, exclude, listing.defaultSchema);
  const isExcluded = isExcludedFrom({ exclude, listing });
  const refs = selected.filter((ref) => !isExcluded(ref));
  if (query === undefined && refs.length === 0) throw allExcluded();

  const taken = query === undefined ? refs : [{ name: QUERY_TABLE }];
  const shapes = shapingByLabel(
    choice.shapes,
    query === undefined ? listing.tables : taken,
    taken,
    listing.defaultSchema,
  );
  const mode = choice.load?.mode ?? source.feed?.defaultMode ?? 'snapshot';
  const chosen = taken.map((ref): Chosen => {
    const { shape, sweeping } = shapes.get(tableLabel(ref)) ?? { shape: {}, sweeping: [] };
    return {
      ref,
      label: tableLabel(ref),
      shape,
      sweeping,
      style,
      casts: choice.casts,
      load: { ...present(choice.load ?? {}), mode, ...present(shape.load ?? {}) },
    };
  });
  checkQuery(choice, chosen[0]?.shape.filter);

  const filterOf = (ref: TableRef): string | undefined =>
    source.runsSql ? shapes.get(tableLabel(ref))?.shape.filter : undefined;
  const request: SnapshotRequest = {
    tables: refs.map((ref) => ({ ...ref, filter: filterOf(ref) })),
    queries: query === undefined ? [] : [{ name: QUERY_TABLE, sql: query }],
    values,
  };
  const whole = query === undefined && patterns.length === 0 && mirrorModes.includes(mode) && !listing.partial;
  return { listing, chosen, values, request, whole, exclude, toSchema, style, notes };
}
