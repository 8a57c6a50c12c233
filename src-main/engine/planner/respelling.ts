/** Within one vendor a table's SQL is copied as it is, so it must first get the names that the copy has. */
import { liesInSchema } from '../../../src-shared/database-objects.ts';
import { styledName } from '../../../src-shared/name-styles.ts';
import { type Table, type TableRef, tableKey } from '../../../src-shared/schema.ts';
import { legalName } from '../names.ts';
import type { Move } from '../objects/contract.ts';
import { placeOf } from '../plan/names.ts';
import type { Ends } from '../plan/types.ts';

function namesOfTable(table: Table): TableRef[] {
  const parts = [table.primaryKey, ...table.indexes, ...table.columns.map(({ sequence }) => sequence)];
  return [
    table,
    ...parts.flatMap((part) => (part?.name === undefined ? [] : { schema: table.schema, name: part.name })),
    ...(table.layout?.partitions ?? []).flatMap(namesOfTable),
  ];
}

/**
 * The source's own types, sequences and routines go where its tables go. What an extension provides stays, and so do
 * namesakes from two schemas, which cannot share one. Undefined if nothing moves.
 */
export async function moveOf({ scope, snapshot, destination }: Ends): Promise<Move | undefined> {
  const { names } = destination.capabilities;
  const { defaultSchema } = scope.listing;
  if (defaultSchema === undefined) return undefined;
  const target = (schema: string): string =>
    placeOf({ schema: schema === defaultSchema ? undefined : schema, name: '' }, scope, names).schema ??
    names.defaultSchema ??
    schema;
  const inFull = ({ schema = defaultSchema, name }: TableRef): Required<TableRef> => ({ schema, name });
  const arrival = ({ schema, name }: Required<TableRef>): string => tableKey({ schema: target(schema), name });

  const { objects = [] } = (await snapshot.objects?.list()) ?? {};
  const own = [...snapshot.tables.flatMap((table) => table.needs ?? []), ...objects.filter(liesInSchema)]
    .filter(({ kind }) => kind !== 'extension')
    .map(inFull);
  const origins = new Map<string, Set<string>>();
  for (const name of own) origins.set(arrival(name), new Set(origins.get(arrival(name))).add(name.schema));
  const relations = [
    ...snapshot.tables.flatMap(namesOfTable),
    ...objects.flatMap(({ kind, table, name, usesTables }) => [
      ...usesTables,
      ...(kind === 'index' ? [{ ...table, name }] : []),
    ]),
  ];
  const moving = [...own.filter((name) => origins.get(arrival(name))?.size === 1), ...relations.map(inFull)];
  const byKey = new Map(moving.filter(({ schema }) => target(schema) !== schema).map((name) => [tableKey(name), name]));
  if (byKey.size === 0) return undefined;
  return {
    names: [...byKey.values()],
    target,
    schemaOf: (name) => (byKey.has(tableKey(name)) ? target(name.schema) : name.schema),
  };
}

/** The snapshot's tables. Their columns keep the source's names, by which they are read. */
export async function respeltTables(ends: Ends): Promise<Table[]> {
  const { scope, snapshot, destination, sameVendor } = ends;
  const { respelling, names } = destination.capabilities;
  if (!respelling || !sameVendor) return snapshot.tables;
  const move = await moveOf(ends);
  return snapshot.tables.map((table) => {
    const styled = table.columns.map(({ name }) => [name, legalName(styledName(name, scope.style), names)] as const);
    const renamed = scope.style ? respelling.columns(table, new Map(styled)) : table;
    if (!move || !respelling.schemas) return renamed;
    return respelling.schemas(renamed, (name) => move.schemaOf(name));
  });
}
