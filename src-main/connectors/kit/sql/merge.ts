import { Ddl } from './ddl.ts';
import { checkedChanges, isChangeSql, mergeParts, sameKeySql } from './merging.ts';
import type { Move } from './swap-script.ts';
import { type SqlSession, type SqlVendor, type Step, countOf } from './vendor.ts';

/** Moves staged rows into their existing table in standard SQL. Gives the steps that move its counters past them. */
export async function mergeRows(
  vendor: SqlVendor,
  session: SqlSession,
  { table, staged, live }: Move,
): Promise<Step[]> {
  const { dialect } = vendor;
  const name = dialect.table(table);
  const { match, columns, fresh, written, ...parts } = mergeParts(dialect, staged.request, staged.sql);
  const { key = [], changeSet } = staged.request.merge ?? {};
  const isDeleted = `${sameKeySql(dialect, key, name)} AND ${isChangeSql(dialect, 'delete')}`;
  const remove = parts.deletion
    ? `DELETE FROM ${name} WHERE EXISTS (SELECT 1 FROM ${staged.sql} s WHERE ${isDeleted})`
    : parts.remove;
  const counted = (live?.columns ?? []).filter((each) => each.counter && staged.request.columns.includes(each.name));
  const fixed = vendor.compiler.countedInsertSql ? counted.map((column) => dialect.name(column.name)) : [];
  const updated = parts.updated.filter((column) => !fixed.includes(column));
  // Not every driver reports the rows that a statement affected, so they are counted beforehand.
  const deleted = remove ? await countOf(session, remove.replace('DELETE', 'SELECT count(*)')) : 0;
  if (remove) await session.run(remove);
  const matched = match
    ? await countOf(
        session,
        `SELECT count(*) FROM ${staged.sql} s WHERE EXISTS (SELECT 1 FROM ${name} t WHERE ${match})`,
      )
    : 0;
  const rows = changeSet ? await countOf(session, `SELECT count(*) FROM ${written}`) : staged.rows;
  staged.changes = checkedChanges(staged.request, {
    inserted: rows - matched,
    updated: updated.length > 0 ? matched : 0,
    deleted,
  });
  if (match && updated.length > 0) {
    const set = updated.map((column) => `${column} = s.${column}`).join(', ');
    await session.run(
      vendor.compiler.upsertSql?.({ live: name, staging: staged.sql, match, updated }) ??
        `MERGE INTO ${name} t USING ${staged.sql} s ON (${match}) WHEN MATCHED THEN UPDATE SET ${set}`,
    );
  }
  const insert = `INSERT INTO ${name} ${columns} ${fresh}`;
  await session.run((fixed.length > 0 && vendor.compiler.countedInsertSql?.(name, insert)) || insert);

  // A counter must not hand out a value that has just been loaded.
  const steps: Step[] = [];
  for (const column of counted) {
    if (!column.counter || (column.counter.step ?? 1) < 0) continue;
    const [[highest] = []] = await session.rows(`SELECT max(${dialect.name(column.name)}) FROM ${staged.sql}`);
    const next = /^-?\d+/.exec(String(highest))?.map((digits) => BigInt(digits) + 1n)[0];
    if (next !== undefined && next > BigInt(column.counter.next))
      steps.push(new Ddl(vendor).counter(table, column, next));
  }
  return steps;
}
