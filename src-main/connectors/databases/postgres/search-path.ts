/** Which schema takes the tables that name none. */
import { DEFAULT_SCHEMA } from './dialect.ts';

/** Part of a select list, for a session that still has the login's own search path. */
export const SCHEMA_FACTS = `current_schemas(false)::text[] AS path,
  ARRAY(SELECT nspname::text FROM pg_namespace WHERE has_schema_privilege(oid, 'USAGE')) AS usable,
  ARRAY(SELECT nspname::text FROM pg_namespace WHERE has_schema_privilege(oid, 'CREATE')) AS writable`;

export interface SchemaFacts {
  /** The schemas of the search path that exist. */
  path: string[];
  /** Those that the login may look into, and create tables in. */
  usable: string[];
  writable: string[];
}

export const NEW_DATABASE: SchemaFacts = { path: [], usable: [], writable: [DEFAULT_SCHEMA] };

export interface SchemaRules {
  defaultSchema: string;
  searchPath: string[];
  usualSchema?: string;
}

/** Even a load into existing tables creates its staging, so a schema in which the login may not is passed over. */
export function schemaRulesOf({ path, writable }: SchemaFacts): SchemaRules {
  const ofUsers = path.filter((schema) => !/^(pg_|information_schema$)/.test(schema));
  const defaultSchema =
    [...ofUsers, DEFAULT_SCHEMA].find((schema) => writable.includes(schema)) ?? ofUsers[0] ?? DEFAULT_SCHEMA;
  return {
    defaultSchema,
    searchPath: ofUsers.filter((schema) => schema !== defaultSchema),
    usualSchema: writable.includes(DEFAULT_SCHEMA) ? DEFAULT_SCHEMA : undefined,
  };
}
