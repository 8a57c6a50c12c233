/** The kinds of object, as `DatabaseObject.kind` names them. */

type HasKind = { kind: string };

export const isRoutine = ({ kind }: HasKind): boolean => ['function', 'procedure', 'aggregate'].includes(kind);
export const isView = ({ kind }: HasKind): boolean => kind === 'view' || kind === 'materialized view';
export const isType = ({ kind }: HasKind): boolean => kind === 'type' || kind === 'domain';

/** It has no values to copy, so it is carried as an object, whose state is the number of its rows. */
export const BARE_TABLE = 'columnless table';

/** A row that users added to a table of an extension, such as a coordinate system in PostGIS. */
export const CONFIGURATION_ROW = 'configuration row';

/** Whether a policy narrows what the others admit. The query that spells policies puts this after the names. */
export function isRestrictive({ kind, sql }: HasKind & { sql: string }): boolean {
  return kind === 'policy' && /^CREATE POLICY (?:"[^"]*"|[^" ])+ ON (?:"[^"]*"|[^" ])+ AS RESTRICTIVE /.test(sql);
}
