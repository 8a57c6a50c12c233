import type { ResultSetHeader } from 'mysql2';
import type { Column } from '../../../../src-shared/schema.ts';
import { mergeError, mergeParts } from '../../kit/sql/merging.ts';
import { dialect, quoted } from './dialect.ts';
import type { MySession } from './session.ts';
import type { StagedTable } from './staged.ts';

/** Rewriting rows that have not changed would take longer than all the rest. A collation may call two texts equal. */
function isUnchanged({ name, type }: Column): string {
  const [old, fresh] = [`t.${quoted(name)}`, `s.${quoted(name)}`];
  if (type.kind !== 'text' && type.kind !== 'json') return `${old} <=> ${fresh}`;
  return `IF(LENGTH(${old}) > 65535 OR LENGTH(${fresh}) > 65535, false, CAST(${old} AS BINARY) <=> CAST(${fresh} AS BINARY))`;
}

/** Moves staged rows into their existing table, inside the commit's transaction. */
export async function mergeTable(session: MySession, staged: StagedTable): Promise<void> {
  const { request, name } = staged;
  const [live, staging] = [quoted(request.table.name), quoted(name)];
  const { remove, match, rewritten: updated, columns, fresh } = mergeParts(dialect, request, staging);
  const set = updated.map((column) => `t.${column} = s.${column}`).join(', ');
  const same = request.table.columns
    .filter(({ name: column }) => updated.includes(quoted(column)))
    .map(isUnchanged)
    .join(' AND ');
  const update = set && `UPDATE ${live} t JOIN ${staging} s ON ${match} SET ${set} WHERE (${same}) IS NOT TRUE`;
  // DO changes nothing, and keeps each statement's result in its place.
  const [deleted, changed, inserted] = await session
    .results<ResultSetHeader>([remove ?? 'DO 0', update || 'DO 0', `INSERT INTO ${live} ${columns} ${fresh}`])
    .catch((error: unknown) => Promise.reject(mergeError(error, request) as Error));
  staged.changes = {
    inserted: inserted?.affectedRows ?? 0,
    updated: changed?.changedRows ?? 0,
    deleted: deleted?.affectedRows ?? 0,
  };
}
