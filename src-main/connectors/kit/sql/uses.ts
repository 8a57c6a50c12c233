/** Finds what an object uses by the names in its SQL, for vendors whose catalog does not say. It errs towards too many. */
import { type DatabaseObject, type ObjectRef, objectKey, objectRef } from '../../../../src-shared/database-objects.ts';
import type { Table } from '../../../../src-shared/schema.ts';
import { groupBy } from './group.ts';
import { type Token, unquoted } from './lexer.ts';

/** The tokens that are neither spaces nor comments. */
export function solid(tokens: Token[]): Token[] {
  return tokens.filter(({ kind }) => kind !== 'space' && kind !== 'comment');
}

/** A keyword in upper case, or a symbol. Empty for any other token. */
export function keywordOf(token?: Token): string {
  return token?.kind === 'word' || token?.kind === 'symbol' ? token.text.toUpperCase() : '';
}

/** Whether the SQL counts on the number or order of some table's columns: `SELECT *`, or an INSERT that names none. */
function usesWholeRows(tokens: Token[]): boolean {
  const outline = tokens.map((token) => keywordOf(token) || 'NAME').join(' ');
  return /(SELECT|DISTINCT|ALL|[,.]) \* |INTO \S+( \. \S+)? (VALUES?|SELECT|WITH) |NATURAL |ROWTYPE|ROW TYPE OF/.test(
    outline,
  );
}

/** An alias, a variable and a trigger's `NEW.x` name no table or object. */
function isOwnName(tokens: Token[], at: number): boolean {
  const before = keywordOf(tokens[at - 1]);
  return before === 'AS' || before === '@' || (before === '.' && /^(NEW|OLD)$/.test(keywordOf(tokens[at - 2])));
}

type Uses = Pick<DatabaseObject, 'usesTables' | 'usesObjects'>;

/**
 * Gives a function from an object's solid tokens to its uses. `tables` are all the database's, with their columns where
 * those are known, and `objects` are those that SQL can use by name.
 */
export function useFinder(
  tables: Pick<Table, 'name'>[],
  described: Table[],
  objects: ObjectRef[],
): (object: ObjectRef, tokens: Token[]) => Uses {
  const byName = <Named extends { name: string }>(all: Named[]): ((name: string) => Named[]) =>
    groupBy(all, ({ name }) => name.toLowerCase());
  const [tablesNamed, objectsNamed] = [byName(tables), byName(objects)];
  const columnsOf = new Map(described.map(({ name, columns }) => [name, columns.map((column) => column.name)]));
  return (object, tokens) => {
    const names = tokens.map((token) => (token.kind === 'string' ? '' : unquoted(token).toLowerCase()));
    const [all, relations] = [new Set(names), [...new Set(names.filter((_, at) => !isOwnName(tokens, at)))]];
    const isWhole = usesWholeRows(tokens);
    return {
      usesTables: relations.flatMap(tablesNamed).map(({ name }) => ({
        name,
        columns: isWhole ? undefined : columnsOf.get(name)?.filter((column) => all.has(column.toLowerCase())),
      })),
      usesObjects: relations
        .flatMap(objectsNamed)
        .filter((used) => objectKey(used) !== objectKey(object))
        .map(objectRef),
    };
  };
}
