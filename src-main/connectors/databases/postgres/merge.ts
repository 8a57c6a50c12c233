import type { DatabaseError } from 'pg';
import { isKind } from '../../../../src-shared/errors.ts';
import type { StageRequest } from '../../../engine/destination.ts';
import type { ChangeKind } from '../../../engine/sync/change-set.ts';
import { type Dialect, doubleQuoted } from '../../kit/sql/dialect.ts';
import { orphansError } from '../../kit/sql/keys.ts';
import { checkedChanges, isChangeSql, mergeError, mergeStep } from '../../kit/sql/merging.ts';
import { STAGING_PREFIX } from '../../kit/sql/staging.ts';
import { columnSql, typeSql } from './ddl.ts';
import { asUser } from './dialect.ts';
import { refuseActions } from './merge-actions.ts';
import { type MergeStatement, type Merging, type ReferringKey, changesByKey, describeMerges } from './merge-catalog.ts';
import { checkingKeysAsSets } from './merge-checks.ts';
import type { EarlyKeys } from './merge-early-keys.ts';
import { refill } from './merge-refill.ts';
import { makeRoomForTrades } from './merge-trades.ts';
import { type PgSession, sqlState } from './session.ts';
import type { StagedTable } from './staged.ts';

/** Adds and widens an existing table's columns, inside the commit's transaction. */
export async function restructure(session: PgSession, dialect: Dialect, request: StageRequest): Promise<void> {
  const { add = [], alter = [] } = request.merge ?? {};
  const changes = [
    ...add.map((column) => `ADD ${columnSql(dialect, column)}`),
    ...alter.flatMap((column) => {
      const name = doubleQuoted(column.name);
      const retype = `ALTER ${name} TYPE ${typeSql(column)}`;
      return [
        ...(request.columns.includes(column.name) ? [retype] : []),
        ...(column.nullable ? [`ALTER ${name} DROP NOT NULL`] : []),
      ];
    }),
  ];
  if (changes.length === 0) return;
  await mergeStep(
    { request },
    session.run(asUser(`ALTER TABLE ${dialect.table(request.table)} ${changes.join(', ')}`)),
  );
}

const CONFLICTS = ['23505', '23P01'];
const [ORPHANS, NOT_SUPPORTED] = ['23503', '0A000'];

const ROOT_OF =
  "SELECT coalesce(pg_partition_root(id)::oid, id::oid) AS oid FROM to_regclass(format('%I.%I', $1::text, $2::text)) id";

/** Only a change set's upserts are looked for in the table. Otherwise the server might read all of it for the inserts. */
function freshRows({ live, staged, parts: { columns, sameKey, fresh } }: Merging): string {
  if (!staged.request.merge?.changeSet) return fresh;
  const rows = (kind: ChangeKind): string =>
    `SELECT ${columns.slice(1, -1)} FROM ${staged.sql} s WHERE ${isChangeSql({ name: doubleQuoted }, kind)}`;
  return `${rows('insert')} UNION ALL ${rows('upsert')} AND NOT EXISTS (SELECT FROM ${live} t WHERE ${sameKey})`;
}

function statementsOf(merging: Merging): MergeStatement[] {
  const { table, live, staged, parts, set, differs } = merging;
  const { match, deletion, columns } = parts;
  // A row that is deleted under one spelling of its key, and written under another, stays.
  const leaves = `${deletion} AND NOT EXISTS (SELECT FROM ${staged.sql} s WHERE ${match})`;
  const update = `UPDATE ${live} t SET ${set.map((name) => `${name} = s.${name}`).join(', ')} FROM ${staged.sql} s`;
  const statements: (MergeStatement | undefined | '' | false)[] = [
    deletion && { counts: 'deleted', sql: `DELETE FROM ${live} t USING ${staged.sql} s WHERE ${leaves}` },
    set.length > 0 && { counts: 'updated', sql: `${update} WHERE ${match} AND ${differs}` },
    { counts: 'inserted', sql: `INSERT INTO ${table} ${columns} OVERRIDING SYSTEM VALUE ${freshRows(merging)}` },
  ];
  return statements.filter((each) => typeof each === 'object');
}

/** Merges tables that refer to each other, or one table by itself. */
class GroupMerge {
  private readonly statements: Map<Merging, MergeStatement[]>;
  /** The tables for whose unique keys room has been made. */
  private readonly trading = new Set<Merging>();
  /** Foreign keys are checked when a statement ends. So within one, rows may change in any order. */
  private isOneStatement: boolean;

  constructor(
    private readonly session: PgSession,
    private readonly group: Merging[],
    private readonly keys: ReferringKey[],
  ) {
    this.statements = new Map(group.map((merging) => [merging, statementsOf(merging)]));
    this.isOneStatement = group.some(changesByKey) && keys.some(({ childMerge }) => childMerge);
  }

  async perform(earlyKeys: EarlyKeys): Promise<void> {
    const { session, group } = this;
    await refuseActions(session, this.keys);
    const removed: number[] = [];
    for (const merging of group) removed.push(await this.removeRange(merging));
    const [only] = group.length === 1 ? group : [];
    if (only && (await refill(session, only, earlyKeys))) {
      only.staged.changes = { inserted: only.staged.rows, updated: 0, deleted: removed[0] ?? 0 };
      return;
    }
    for (;;) {
      for (const [at, { staged }] of group.entries())
        staged.changes = { inserted: 0, updated: 0, deleted: removed[at] ?? 0 };
      try {
        return await (this.isOneStatement ? this.runAsOne() : this.runInTurn());
      } catch (error) {
        if (!isKind(error, 'constraint', 'value') && sqlState(error) !== NOT_SUPPORTED) throw error;
        await session.run('ROLLBACK TO merging', 'RELEASE merging');
        await this.findAnotherWay(error);
      }
    }
  }

  private async removeRange({ parts: { remove }, staged }: Merging): Promise<number> {
    return remove ? ((await mergeStep(staged, this.session.rowCounts(asUser(remove))))[1] ?? 0) : 0;
  }

  private all(): (MergeStatement & { merging: Merging })[] {
    return [...this.statements].flatMap(([merging, statements]) => statements.map((each) => ({ ...each, merging })));
  }

  private count({ counts, merging: { staged } }: MergeStatement & { merging: Merging }, rows: number): void {
    if (counts && staged.changes) staged.changes[counts] += rows;
  }

  private async runInTurn(): Promise<void> {
    const all = this.all();
    const queries = ['SAVEPOINT merging', ...asUser(...all.map(({ sql }) => sql)), 'RELEASE merging'];
    const counts = await this.session.rowCounts(queries);
    all.forEach((statement, at) => this.count(statement, counts[at + 2] ?? 0));
  }

  /** Each part runs when its rows are counted, which keeps the parts in order. */
  private async runAsOne(): Promise<void> {
    const all = this.all();
    const nameOf = ({ name }: MergeStatement, at: number): string => name ?? `${STAGING_PREFIX}${at}`;
    const parts = all.map((each, at) => `${nameOf(each, at)} AS (${each.sql} RETURNING ${each.returning ?? 1})`);
    const counts = all.map((each, at) => `(SELECT count(*) FROM ${nameOf(each, at)})`);
    const sql = `WITH ${parts.join(',\n')} SELECT unnest(ARRAY[${counts.join(', ')}]) AS rows`;
    const found = await this.session.rowsAsUser<{ rows: string }>(sql, ['SAVEPOINT merging'], ['RELEASE merging']);
    all.forEach((statement, at) => this.count(statement, Number(found[at]?.rows)));
  }

  /** Throws if there is none. */
  private async findAnotherWay(error: unknown): Promise<void> {
    const { session, group, keys, trading } = this;
    // A table's rules cannot be part of a larger statement.
    if (sqlState(error) === NOT_SUPPORTED && this.isOneStatement && trading.size === 0) {
      this.isOneStatement = false;
      return;
    }
    const { schema, table, constraint } = ((error as Error).cause ?? {}) as Partial<DatabaseError>;
    const [root] = schema && table ? await session.rows<{ oid: number }>(ROOT_OF, schema, table) : [];
    const merging = group.find(({ oid }) => oid === root?.oid);
    const key =
      sqlState(error) === ORPHANS && keys.find(({ name, child }) => name === constraint && child === root?.oid);
    if (key) throw orphansError(key.name, key.childTable, key.parentMerge.staged.request.table, error);
    const failure = mergeError(error, ((merging ?? group[0]) as Merging).staged.request);
    if (!merging?.parts.match || trading.has(merging) || !CONFLICTS.includes(sqlState(error))) throw failure;
    trading.add(merging);
    const statements = await makeRoomForTrades(session, merging, keys, statementsOf(merging));
    if (!statements) throw failure;
    this.statements.set(merging, statements);
    this.isOneStatement ||= statements.some(({ returning }) => returning);
  }
}

/** The tables that foreign keys tie together, each group in the order given. */
function groupsOf(merges: Merging[], keys: ReferringKey[]): Merging[][] {
  const groups = new Map(merges.map((merging) => [merging, new Set([merging])]));
  for (const { parentMerge, childMerge = parentMerge } of keys) {
    const [into, from] = [groups.get(parentMerge), groups.get(childMerge)] as [Set<Merging>, Set<Merging>];
    for (const merging of into === from ? [] : from) groups.set(merging, into.add(merging));
  }
  return [...new Set(groups.values())].map((group) => merges.filter((merging) => group.has(merging)));
}

/**
 * Moves staged rows into their existing tables, inside the commit's transaction. Parents come before their children.
 * Foreign keys may stay in place unless their parent's merge has a `remove`: none of their actions reaches a row.
 */
export async function mergeTables(
  session: PgSession,
  dialect: Dialect,
  tables: StagedTable[],
  earlyKeys: EarlyKeys,
): Promise<void> {
  if (tables.length === 0) return;
  const { merges, keys } = await describeMerges(session, dialect, tables);
  // The default cost is that of a disk's seeks. By it, a few thousand changes would have their tables read whole.
  if (tables.every(({ request }) => request.merge?.changeSet)) await session.run('SET LOCAL random_page_cost = 1.1');
  await checkingKeysAsSets(session, merges, async () => {
    for (const group of groupsOf(merges, keys)) {
      const own = keys.filter(({ parentMerge }) => group.includes(parentMerge));
      await new GroupMerge(session, group, own).perform(earlyKeys);
      for (const merging of group) earlyKeys.noteMerge(merging);
    }
  });
  for (const { request, changes } of tables) {
    try {
      if (changes) checkedChanges(request, changes);
    } catch (error) {
      throw mergeError(error, request);
    }
  }
}
