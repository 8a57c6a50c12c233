import type { ResultSetHeader } from 'mysql2';
import type { RowChanges } from '../../../../src-shared/report.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import { checkedChanges, mergeParts, mergeStep } from '../../kit/sql/merging.ts';
import { STAGING_PREFIX } from '../../kit/sql/staging.ts';
import { dialect, quoted, textLiteral } from './dialect.ts';
import { type MySession, errorNumber } from './session.ts';
import type { StagedTable } from './staged.ts';

/** Rewriting rows that have not changed would take longer than all the rest. A collation may call two texts equal. */
function isUnchanged({ name, type }: Column): string {
  const [old, fresh] = [`t.${quoted(name)}`, `s.${quoted(name)}`];
  if (type.kind !== 'text' && type.kind !== 'json') return `${old} <=> ${fresh}`;
  return `IF(LENGTH(${old}) > 65535 OR LENGTH(${fresh}) > 65535, false, CAST(${old} AS BINARY) <=> CAST(${fresh} AS BINARY))`;
}

const DUPLICATE_ENTRY = 1062;
const SPARE = quoted(`${STAGING_PREFIX}spare`);

/** The rows that a merge changes. `join` follows a `FROM`, and `differs` a `WHERE`. */
interface Update {
  live: string;
  join: string;
  differs: string;
  /** The quoted columns that change. */
  columns: string[];
}

const STORED_COLUMNS = `
  SELECT column_name FROM information_schema.columns
  WHERE table_schema = database() AND extra NOT REGEXP '(VIRTUAL|STORED) GENERATED' AND table_name = BINARY`;

/**
 * The server checks a unique key after each row, so rows that trade values cannot be updated. They are deleted and
 * inserted again instead, with the values of any columns that are not loaded. No foreign key acts in this session.
 */
async function reinsert(
  session: MySession,
  staged: StagedTable,
  { live, join, differs, columns }: Update,
): Promise<number> {
  const stored = (await session.texts(`${STORED_COLUMNS} ${textLiteral(staged.request.table.name)}`)).map(quoted);
  const values = stored.map((name) => `${columns.includes(name) ? 's' : 't'}.${name}`);
  const loaded = staged.request.columns.map(quoted);
  const remove = `DELETE t FROM ${join} WHERE ${differs}`;
  // The merge's own INSERT brings back the rows that staging holds whole.
  const steps = stored.every((name) => loaded.includes(name))
    ? [remove]
    : [
        `DROP TEMPORARY TABLE IF EXISTS ${SPARE}`,
        `CREATE TEMPORARY TABLE ${SPARE} SELECT ${values.join(', ')} FROM ${join} WHERE ${differs}`,
        remove,
        `INSERT INTO ${live} (${stored.join(', ')}) SELECT ${stored.join(', ')} FROM ${SPARE}`,
      ];
  return (await session.results<ResultSetHeader>(steps))[steps.indexOf(remove)]?.affectedRows ?? 0;
}

async function mergeRows(session: MySession, staged: StagedTable): Promise<RowChanges> {
  const { request, name } = staged;
  const [live, staging] = [quoted(request.table.name), quoted(name)];
  const { remove, match, deletion, rewritten, columns, fresh } = mergeParts(dialect, request, staging);
  const run = async (sql: string | undefined): Promise<ResultSetHeader | undefined> =>
    sql ? (await session.results<ResultSetHeader>([sql]))[0] : undefined;
  // The statistics of a table that was just filled may say that it is empty or large, so the order is given.
  const joinOn = (condition = ''): string =>
    `${staging} s ${request.merge?.changeSet ? 'STRAIGHT_' : ''}JOIN ${live} t ON ${condition}`;
  const same = request.table.columns.filter((column) => rewritten.includes(quoted(column.name))).map(isUnchanged);
  const update = { live, join: joinOn(match), differs: `(${same.join(' AND ')}) IS NOT TRUE`, columns: rewritten };
  const set = rewritten.map((column) => `t.${column} = s.${column}`).join(', ');

  const deleted = (await run(deletion ? `DELETE t FROM ${joinOn(deletion)}` : remove))?.affectedRows ?? 0;
  const insert = async (): Promise<number> => (await run(`INSERT INTO ${live} ${columns} ${fresh}`))?.affectedRows ?? 0;
  let updated: number;
  try {
    updated = (await run(set && `UPDATE ${update.join} SET ${set} WHERE ${update.differs}`))?.changedRows ?? 0;
  } catch (error) {
    if (errorNumber(error) !== DUPLICATE_ENTRY) throw error;
    const [[absent] = []] = await session.arrays(`SELECT count(*) FROM (${fresh}) fresh`);
    updated = await reinsert(session, staged, update);
    await insert();
    return { inserted: Number(absent), updated, deleted };
  }
  return { inserted: await insert(), updated, deleted };
}

/** Moves staged rows into their existing table, inside the commit's transaction. */
export async function mergeTable(session: MySession, staged: StagedTable): Promise<void> {
  const merging = mergeRows(session, staged).then((changes) => checkedChanges(staged.request, changes));
  staged.changes = await mergeStep(staged, merging);
}
