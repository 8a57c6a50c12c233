/** A file's views and triggers, and those of its virtual tables that hold no rows of their own. */
import type { Database } from 'better-sqlite3';
import type { DatabaseObject, ObjectListing, ObjectRef } from '../../../../../src-shared/database-objects.ts';
import type { Table } from '../../../../../src-shared/schema.ts';
import type { SnapshotRequest } from '../../../../engine/source.ts';
import { type Token, unquoted } from '../../../kit/sql/lexer.ts';
import { isBookkeeping } from '../../../kit/sql/staging.ts';
import { solid, useFinder } from '../../../kit/sql/uses.ts';
import type { Catalog, SchemaRow } from '../catalog.ts';
import { tokensOf } from '../table-sql.ts';
import { contentOf } from '../virtual.ts';
import { MOST_INDEX_MEGABYTES, readIndex } from './full-text.ts';

export const VIRTUAL_TABLE = 'virtual table';

const KINDS: Record<string, string | undefined> = { view: 'view', trigger: 'trigger', virtual: VIRTUAL_TABLE };

/** Triggers have names of their own. All else shares its names with the tables. */
export function objectIdentity({ kind, name }: ObjectRef): string {
  return `${kind === 'trigger' ? kind : 'table'} ${name.toLowerCase()}`;
}

/** SQLite takes a string for a name in a module's arguments, and wherever a table's name is due. */
function namesIn({ kind, sql }: SchemaRow): Token[] {
  const tokens = solid(tokensOf(sql ?? ''));
  const isName = (at: number): boolean =>
    kind === 'virtual' || /^(from|join|into|update|on)$/i.test(tokens[at - 1]?.text ?? '');
  return tokens.map((token, at) =>
    token.kind === 'string' && isName(at) ? { kind: 'word', text: unquoted(token) } : token,
  );
}

/** In the order of their creation, which for triggers decides the order of firing. */
export function listObjects(catalog: Catalog, described: Table[] = []): DatabaseObject[] {
  const found = catalog.inOrder.flatMap((row) => {
    const kind = KINDS[row.kind];
    if (kind === undefined || isBookkeeping(row.name)) return [];
    const table = kind === 'trigger' ? { table: { name: catalog.find(row.table)?.name ?? row.table } } : {};
    return { row, ref: { kind, name: row.name, ...table } };
  });
  const usesOf = useFinder(
    catalog.rows.filter(({ kind }) => kind === 'table'),
    described,
    found.flatMap(({ ref }) => (ref.kind === 'trigger' ? [] : ref)),
  );
  return found.map(({ row, ref }) => {
    const tokens = namesIn(row);
    // A trigger's own name may be a table's too.
    return { ...ref, sql: row.sql ?? '', ...usesOf(ref, row.kind === 'trigger' ? tokens.slice(3) : tokens) };
  });
}

/**
 * A contentless full-text index cannot be built again, so its storage travels as its state, unless the run only peeks.
 * It may hold the words of any row and column, so it is given only for a copy of them all.
 */
export function sourceObjects(
  db: Database,
  catalog: Catalog,
  described: Table[],
  request: SnapshotRequest,
): ObjectListing {
  const listing: ObjectListing = { objects: [], unreadable: [], hiddenKinds: [] };
  const usesTables = catalog.rows.flatMap(({ kind, name }) =>
    kind === 'table' && !isBookkeeping(name) ? { name } : [],
  );
  const isFiltered = request.tables.some(({ filter }) => filter);
  for (const object of listObjects(catalog, described)) {
    const { kind, name, sql } = object;
    if (contentOf(sql) !== '') {
      listing.objects.push(object);
      continue;
    }
    const state = isFiltered ? undefined : request.peek ? '' : readIndex(db, catalog, name);
    const which = isFiltered
      ? 'that may hold the words of rows which are filtered out'
      : `of over ${MOST_INDEX_MEGABYTES} MB`;
    if (state === undefined)
      listing.unreadable.push({ kind, name, reason: `it is a contentless full-text index ${which}` });
    else listing.objects.push({ ...object, state, usesTables });
  }
  return listing;
}
