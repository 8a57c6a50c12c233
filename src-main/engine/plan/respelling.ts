/** Within one vendor a table's SQL is copied as it is, so it must first get the names that the copy has. */
import { styledName } from '../../../src-shared/name-styles.ts';
import type { Table, TableRef } from '../../../src-shared/schema.ts';
import { legalName } from '../names.ts';
import { placeOf } from './names.ts';
import type { Ends } from './plan.ts';

/** The source's own types, sequences and routines go where its tables go. What an extension provides stays. */
async function movedObjects({ scope, snapshot, destination }: Ends): Promise<Map<string, string>> {
  const { names } = destination.capabilities;
  const { defaultSchema } = scope.listing;
  const newSchemaOf = ({ schema = defaultSchema }: TableRef): string | undefined => {
    const place = placeOf({ schema: schema === defaultSchema ? undefined : schema, name: '' }, scope, names);
    const moved = place.schema ?? names.defaultSchema;
    return moved === schema ? undefined : moved;
  };
  const needs = snapshot.tables.flatMap((table) => table.needs ?? []);
  if (defaultSchema === undefined || ![...snapshot.tables, ...needs].some(newSchemaOf)) return new Map();
  const { objects = [] } = (await snapshot.objects?.list()) ?? {};
  return new Map(
    [...needs, ...objects].flatMap((object) => {
      const schema = object.kind === 'extension' ? undefined : newSchemaOf(object);
      return schema === undefined ? [] : [[`${object.schema ?? defaultSchema}\0${object.name}`, schema]];
    }),
  );
}

/** The snapshot's tables. Their columns keep the source's names, by which they are read. */
export async function respeltTables(ends: Ends): Promise<Table[]> {
  const { source, scope, snapshot, destination } = ends;
  const { respelling, names } = destination.capabilities;
  if (!respelling || source.dialect !== destination.dialect) return snapshot.tables;
  const moved = await movedObjects(ends);
  return snapshot.tables.map((table) => {
    const styled = table.columns.map(({ name }): [string, string] => [
      name,
      legalName(styledName(name, scope.style), names),
    ]);
    const renamed = scope.style ? respelling.columns(table, new Map(styled)) : table;
    if (moved.size === 0 || !respelling.schemas) return renamed;
    return respelling.schemas(renamed, ({ schema, name }) => moved.get(`${schema}\0${name}`) ?? schema);
  });
}
