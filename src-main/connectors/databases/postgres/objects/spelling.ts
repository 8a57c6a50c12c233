/** Pieces of the queries that spell definitions. */

/** Each field but `kinds` is SQL, in which `o` is the object's row of the catalog. See `DefinitionRow`. */
export interface DefinitionQuery {
  kinds: string[];
  from: string;
  sql: string;
  shape?: string;
  state?: string;
}

export function fullName(namespace: string, name: string): string {
  return `format('%s.%I', ${namespace}::regnamespace, ${name})`;
}

/** `NAME = value, …`, without those whose value is NULL. */
export function options(values: Record<string, string>): string {
  const each = Object.entries(values).map(([name, value]) => `'${name} = ' || (${value})::text`);
  return `concat_ws(', ', ${each.join(', ')})`;
}

/** The name of the function that a column of the catalog points at, or NULL. */
export function functionName(column: string): string {
  return `nullif((${column})::oid, 0)::regproc`;
}

export function operatorName(column: string): string {
  return `(SELECT format('%s.%s', x.oprnamespace::regnamespace, x.oprname) FROM pg_operator x WHERE x.oid = ${column})`;
}

/** As `regcollation` spells it, which version 12 lacks. */
export function collationName(column: string): string {
  const schema = "nullif(x.collnamespace, 'pg_catalog'::regnamespace)::regnamespace";
  return `(SELECT concat_ws('.', ${schema}, quote_ident(x.collname)) FROM pg_collation x WHERE x.oid = ${column})`;
}

export function familyName(column: string): string {
  return `(SELECT ${fullName('x.opfnamespace', 'x.opfname')} FROM pg_opfamily x WHERE x.oid = ${column})`;
}

/** A column that only some versions have. */
export function ifPresent(row: string, column: string): string {
  return `(to_jsonb(${row}) ->> '${column}')`;
}
