import { type PgSession, sqlState } from './session.ts';

/** A type's name, without its size or what follows that. A name with a schema or in quotes does not match. */
const PLAIN_NAME = /^\s*(double\s+precision|national\s+\w+|[a-z_]\w*)(?=[\s([]|$)/i;
const SYNTAX_ERROR = '42601';

/** Whether some schema has a type of that name. True where the name is not plain enough to tell. */
export async function hasType(session: PgSession, native: string): Promise<boolean> {
  const name = PLAIN_NAME.exec(native)?.[1]?.toLowerCase();
  // The serial types are shorthands, which the catalog does not list.
  if (name === undefined || /^((small|big)?serial|serial[248])$/.test(name)) return true;
  const sql = 'SELECT FROM pg_type WHERE typname = $1::text OR oid = to_regtype($1::text)';
  try {
    return (await session.rows(sql, name)).length > 0;
  } catch (error) {
    if (sqlState(error) === SYNTAX_ERROR) return false;
    throw error;
  }
}
