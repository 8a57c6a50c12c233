import { DataPortalError } from '../../../src-shared/errors.ts';
import { present } from '../../../src-shared/objects.ts';
import { advised, remedy } from '../../../src-shared/remedies.ts';
import { type TableRef, tableLabel, tableRef } from '../../../src-shared/schema.ts';
import {
  type LoadMode,
  type LoadOptions,
  ONLY_TABLE,
  QUERY_TABLE,
  type TableShape,
  type Transfer,
} from '../../../src-shared/transfer.ts';
import { nameList } from '../../../src-shared/wording.ts';
import { findNamed } from '../lookup.ts';
import { type Values, bindParameters } from '../parameters.ts';
import { selectTables } from '../selection.ts';
import type { Listing, SnapshotRequest, Source } from '../source.ts';

/** A source table that a transfer takes, with the options that apply to it. */
export interface Chosen {
  ref: TableRef;
  label: string;
  shape: TableShape;
  load: LoadOptions & { mode: LoadMode };
}

/** What a transfer takes from its source. */
export interface Scope {
  listing: Listing;
  /** In the order of the snapshot's tables. */
  chosen: Chosen[];
  values: Values;
  request: SnapshotRequest;
  /** It is a snapshot of a whole database. */
  whole: boolean;
}

type Choice = Pick<Transfer, 'tables' | 'query' | 'load' | 'shapes' | 'parameters'>;

/** A shape for a table that does not exist is an error: a misspelt name must not let an ignored column through. */
function shapesByLabel(
  shapes: Choice['shapes'],
  known: TableRef[],
  taken: TableRef[],
  listing: Listing,
): Map<string, TableShape> {
  const found = new Map<string, TableShape>();
  for (const [name, shape] of Object.entries(shapes ?? {})) {
    if (name === ONLY_TABLE && taken.length > 1) {
      const has = nameList(taken.map(tableLabel));
      throw new DataPortalError(
        'usage',
        advised`There are settings for one table, but the source has ${has}. ${remedy('Choose one', { option: 'tables' })}.`,
      );
    }
    const table =
      (name === ONLY_TABLE ? taken[0] : undefined) ??
      findNamed(known, name, tableLabel) ??
      findNamed(known, name, (each) => tableLabel({ schema: listing.defaultSchema, ...each }));
    if (!table) {
      const has = nameList(known.map(tableLabel));
      throw new DataPortalError('not-found', `There are settings for "${name}", but the source has only ${has}.`);
    }
    const earlier = found.get(tableLabel(table));
    found.set(tableLabel(table), { ...earlier, ...shape, columns: { ...earlier?.columns, ...shape.columns } });
  }
  return found;
}

export async function findScope(choice: Choice, source: Source, given?: Record<string, string>): Promise<Scope> {
  const { query, tables: patterns = [] } = choice;
  const values = bindParameters(choice, given);
  if (query !== undefined && patterns.length > 0) {
    throw new DataPortalError('usage', 'Give either tables or a query, not both.');
  }
  if (query !== undefined && !source.runsSql) {
    throw new DataPortalError('usage', 'This source runs no SQL. Choose tables and filter them instead.');
  }

  const listing = query === undefined ? await source.list() : { tables: [], notes: [] };
  const refs = query === undefined ? selectTables(listing.tables, patterns, listing.defaultSchema).map(tableRef) : [];
  if (query === undefined && refs.length === 0) {
    throw new DataPortalError(
      'not-found',
      'The source shows no tables, so nothing was changed. Check its name, and that the login may read its tables.',
    );
  }

  const taken = query === undefined ? refs : [{ name: QUERY_TABLE }];
  const shapes = shapesByLabel(choice.shapes, query === undefined ? listing.tables : taken, taken, listing);
  const mode = choice.load?.mode ?? source.defaultMode ?? 'snapshot';
  const chosen = taken.map((ref): Chosen => {
    const shape = shapes.get(tableLabel(ref)) ?? {};
    return {
      ref,
      label: tableLabel(ref),
      shape,
      load: { ...present(choice.load ?? {}), mode, ...present(shape.load ?? {}) },
    };
  });
  if (query !== undefined && chosen[0]?.shape.filter !== undefined) {
    throw new DataPortalError('usage', "A query takes no filter. Put the condition in the query's WHERE clause.");
  }

  const filterOf = (ref: TableRef): string | undefined =>
    source.runsSql ? shapes.get(tableLabel(ref))?.filter : undefined;
  const request: SnapshotRequest = {
    tables: refs.map((ref) => ({ ...ref, filter: filterOf(ref) })),
    queries: query === undefined ? [] : [{ name: QUERY_TABLE, sql: query }],
    values,
  };
  const whole = query === undefined && patterns.length === 0 && mode === 'snapshot' && !listing.partial;
  return { listing, chosen, values, request, whole };
}
