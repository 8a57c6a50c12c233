/** Catalog queries in which each field is declared once, with its name, its SQL and its type. */
import type { SqlSession } from './vendor.ts';

/** SQL for one field. `gives` is never set: it only tells the compiler the type of the field's values. */
export type Field<Value> = string & { gives?: Value[] };
/** SQL for a query, which likewise tells the type of its rows. */
export type Query<Row> = Field<Row>;
export type RowOf<Fields> = { [Name in keyof Fields]: Fields[Name] extends Field<infer Value> ? Value : never };

export const required = <Value = string>(sql: string): Field<Value> => sql;
/** NULL becomes undefined. */
export const optional = <Value = string>(sql: string): Field<Value | undefined> => sql;

/** Selects some fields, and gives the rows as objects. `from` is all that follows FROM. */
export async function records<Fields extends object>(
  session: SqlSession,
  fields: Fields,
  from: string,
): Promise<RowOf<Fields>[]> {
  const rows = await session.rows(`SELECT ${Object.values(fields).join(', ')} FROM ${from}`);
  const names = Object.keys(fields);
  return rows.map((row) => Object.fromEntries(names.map((name, at) => [name, row[at] ?? undefined])) as RowOf<Fields>);
}
