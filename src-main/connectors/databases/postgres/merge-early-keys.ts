/**
 * Putting a suspended foreign key back costs a join of its two tables, while readers wait. Where both get all their rows
 * from staging, another connection can join those meanwhile. The key is then put back while its child is still empty,
 * and the rows go in with its checks turned off, which only a superuser can do.
 */
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { columnNamed } from '../../kit/sql/reading.ts';
import { type Merging, listOf } from './merge-catalog.ts';
import { type KeyRow, keysOf, mayTurnChecksOff } from './merge-checks.ts';
import type { PgSession } from './session.ts';
import type { StagedTable } from './staged.ts';
import type { Workers } from './workers.ts';

const JOIN_SETTINGS = `SET LOCAL lock_timeout = '1s'; SET LOCAL work_mem = '32MB'; SET LOCAL enable_nestloop = off;
  SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL jit = off`;

/** Whether a table will hold just the staged values in these columns. No rounding or collation bears on their types. */
function isAsStaged(staged: StagedTable | undefined, columns: string[]): boolean {
  if (!staged?.replacesRows || staged.moment !== 'staging') return false;
  const { table, columns: loaded } = staged.request;
  return columns.every(
    (name) => loaded.includes(name) && ['integer', 'uuid'].includes(columnNamed(table, name).type.kind),
  );
}

export class EarlyKeys {
  private readonly proofs = new Map<KeyRow, Promise<boolean>>();
  private readonly merged = new Set<number>();
  private added: KeyRow[] = [];

  private constructor(
    private readonly session: PgSession,
    /** The merges, by their tables' ids. */
    private readonly tables: Map<number, StagedTable>,
    private readonly keys: KeyRow[],
  ) {}

  /** To be called before the keys are taken away. */
  static async find(session: PgSession, tables: Map<number, StagedTable>): Promise<EarlyKeys> {
    const large = [...tables].flatMap(([oid, { replacesManyRows }]) => (replacesManyRows ? oid : []));
    const keys = (large.length > 0 && !session.isPooled ? await keysOf(session, large) : []).filter(
      ({ isPlain, child, parent, columns, parentColumns }) =>
        isPlain &&
        child !== parent &&
        large.includes(child) &&
        isAsStaged(tables.get(child), columns) &&
        isAsStaged(tables.get(parent), parentColumns),
    );
    return new EarlyKeys(session, tables, keys);
  }

  /** To be called once the triggers are suspended. The joins take turns on one of the workers. */
  async startProofs({ pool }: Workers): Promise<void> {
    if (this.keys.length === 0 || !(await mayTurnChecksOff(this.session, [...this.tables.keys()]))) return;
    let last = Promise.resolve(true);
    for (const key of this.keys) {
      const sql = `${JOIN_SETTINGS}; ${this.orphansSql(key)}`;
      const isMet = async (worker: PgSession): Promise<boolean> => Number((await worker.arrays(sql))[0]?.[0]) === 0;
      this.proofs.set(key, (last = last.then(() => pool.use(isMet)).catch(() => false)));
    }
  }

  /** The statements that put an emptied table's keys back. Its rows must then go in with the checks off. */
  sqlFor(child: number): string[] {
    return this.readyFor(child).map(
      ({ childSql, name, definition }) => `ALTER TABLE ${childSql} ADD CONSTRAINT ${doubleQuoted(name)} ${definition}`,
    );
  }

  /** To be called after each merge. */
  noteMerge({ oid, staged }: Merging): void {
    if (staged.isRefilled) this.added.push(...this.readyFor(oid));
    this.merged.add(oid);
  }

  /** Takes the keys that were not proved away again, so that the server checks them as it does any other. */
  async settle(): Promise<void> {
    const unproved: KeyRow[] = [];
    for (const [key, proof] of this.proofs) if (!(await proof) && this.added.includes(key)) unproved.push(key);
    this.added = this.added.filter((key) => !unproved.includes(key));
    await this.session.run(
      unproved.map(({ childSql, name }) => `ALTER TABLE ${childSql} DROP CONSTRAINT ${doubleQuoted(name)}`),
    );
  }

  isBack(child: number, name: string): boolean {
    return this.added.some((key) => key.child === child && key.name === name);
  }

  private readyFor(child: number): KeyRow[] {
    return [...this.proofs.keys()].filter((key) => key.child === child && this.merged.has(key.parent));
  }

  private orphansSql({ child, parent, columns, parentColumns }: KeyRow): string {
    const own = columns.map((name) => `c.${doubleQuoted(name)}`);
    return `SELECT count(*) FROM ${this.tables.get(child)?.sql} c WHERE ${own.map((each) => `${each} IS NOT NULL`).join(' AND ')}
      AND NOT EXISTS (SELECT FROM ${this.tables.get(parent)?.sql} p WHERE (${listOf('p', parentColumns.map(doubleQuoted))}) = (${own.join(', ')}))`;
  }
}
