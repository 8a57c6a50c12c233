/** Moves staged rows into their existing table in standard SQL. Not every driver counts them, so queries do. */
import { isKind } from '../../../../src-shared/errors.ts';
import { Ddl } from './ddl.ts';
import { checkedChanges, isChangeSql, mergeParts, sameKeySql } from './merging.ts';
import { farthestLoaded } from './sequences.ts';
import type { Move, SwapScript } from './swap-script.ts';
import { type Step, countOf } from './vendor.ts';

/** Gives their number. */
export async function deleteRows({ vendor, session }: SwapScript, { table, staged }: Move): Promise<number> {
  const { dialect, compiler } = vendor;
  const [live, staging] = [dialect.table(table), staged.sql];
  const { remove, deletion } = mergeParts(dialect, staged.request, staging);
  if (deletion) {
    const deleted = await countOf(session, `SELECT count(*) FROM ${staging} s INNER JOIN ${live} t ON (${deletion})`);
    const isDeleted = `${sameKeySql(dialect, staged.request.merge?.key ?? [], live)} AND ${isChangeSql(dialect, 'delete')}`;
    await session.run(
      compiler.deleteSql?.({ live, staging, match: deletion }) ??
        `DELETE FROM ${live} WHERE EXISTS (SELECT 1 FROM ${staging} s WHERE ${isDeleted})`,
    );
    return deleted;
  }
  const deleted = remove ? await countOf(session, remove.replace('DELETE', 'SELECT count(*)')) : 0;
  if (remove) await session.run(remove);
  return deleted;
}

async function updateRows(
  { vendor, session }: SwapScript,
  move: Move,
  match: string,
  updated: string[],
): Promise<void> {
  const parts = { live: vendor.dialect.table(move.table), staging: move.staged.sql, match, updated };
  const set = updated.map((column) => `${column} = s.${column}`).join(', ');
  const update =
    vendor.compiler.upsertSql?.(parts) ??
    `MERGE INTO ${parts.live} t USING ${parts.staging} s ON (${match}) WHEN MATCHED THEN UPDATE SET ${set}`;
  try {
    await session.run(update);
  } catch (error) {
    const parking = move.live && isKind(error, 'constraint') ? vendor.compiler.parkSql?.(move.live, parts) : undefined;
    if (!parking) throw error;
    await session.run(parking).catch(() => Promise.reject(error as Error));
    await session.run(update);
  }
}

/** Updates and inserts, after `deleteRows`. Gives the steps that move the table's counters past the rows. */
export async function writeRows(script: SwapScript, move: Move, deleted: number): Promise<Step[]> {
  const { vendor, session } = script;
  const { table, staged, live } = move;
  const { dialect, compiler } = vendor;
  const { request } = staged;
  const name = dialect.table(table);
  const { match, columns, fresh, written, ...parts } = mergeParts(dialect, request, staged.sql);
  const counted = (live?.columns ?? []).filter((each) => each.counter && request.columns.includes(each.name));
  const fixed = compiler.countedInsertSql ? counted.map((column) => dialect.name(column.name)) : [];
  const updated = parts.updated.filter((column) => !fixed.includes(column));
  const matching = `SELECT count(*) FROM ${staged.sql} s WHERE EXISTS (SELECT 1 FROM ${name} t WHERE ${match})`;
  const matched = match ? await countOf(session, matching) : 0;
  const rows = request.merge?.changeSet ? await countOf(session, `SELECT count(*) FROM ${written}`) : staged.rows;
  staged.changes = checkedChanges(request, {
    inserted: rows - matched,
    updated: updated.length > 0 ? matched : 0,
    deleted,
  });
  if (match && updated.length > 0) await updateRows(script, move, match, updated);
  const insert = `INSERT INTO ${name} ${columns} ${fresh}`;
  await session.run((fixed.length > 0 && compiler.countedInsertSql?.(name, insert)) || insert);

  // A counter must not hand out a value that has just been loaded.
  const steps: Step[] = [];
  for (const column of counted) {
    if (!column.counter || (column.counter.step ?? 1) < 0) continue;
    const [[highest] = []] = await session.rows(`SELECT max(${dialect.name(column.name)}) FROM ${written}`);
    const last = farthestLoaded(request, column.name, 1n, highest);
    if (last !== undefined && last >= BigInt(column.counter.next))
      steps.push(new Ddl(vendor).counter(table, column, last + 1n));
  }
  return steps;
}
