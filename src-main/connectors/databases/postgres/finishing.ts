/**
 * Does, in one try at the swap's transaction, what staging had to leave undone: tables, keys and defaults that use new
 * objects, and foreign keys to live tables. As much as possible is done before any live table is locked.
 */
import { DataPortalError, isKind } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { type ForeignKey, type TableRef, tableKey, tableLabel, tableRef } from '../../../../src-shared/schema.ts';
import { refuseLostAdditions } from '../../../engine/lost-additions.ts';
import { subjectOf } from '../../../engine/parts.ts';
import { type Dialect, doubleQuoted } from '../../kit/sql/dialect.ts';
import { leftOut, parentsFirst, unvalidated } from '../../kit/sql/keys.ts';
import { STAGING_PREFIX } from '../../kit/sql/staging.ts';
import { type Step, attempt, attemptEach } from './attempts.ts';
import { CHECK_VIOLATION, defaultSql, keyJobs } from './ddl.ts';
import { asUser } from './dialect.ts';
import type { Readiness } from './objects/readiness.ts';
import type { Renamed } from './renaming.ts';
import { type PgSession, sqlState } from './session.ts';
import { type StagedMember, hasLateDefault } from './staged-member.ts';
import type { StagedTable } from './staged.ts';

/** A key to a partitioned table has one more constraint for each partition, which the server named after staging. */
const CONSTRAINT_RENAMES = `
  SELECT format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I', k.conrelid::regclass, k.conname, left(relname, 10) || '_' || k.oid || '_fkey') AS sql
  FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid
  WHERE contype = 'f' AND starts_with(conname, '${STAGING_PREFIX}') AND NOT starts_with(relname, '${STAGING_PREFIX}')`;

/** Partitions before their tables. */
const innermostFirst = ({ members }: StagedTable): StagedMember[] => members.toReversed();

export class Finishing {
  readonly notes: Note[] = [];
  /** Foreign keys between a kept table and a new one. Checking them waits for the commit, so that readers need not. */
  readonly unchecked: { table: TableRef; key: string }[] = [];
  /** The tables that are still to be made, each with the server's last word on it. */
  private readonly unbuilt: Map<StagedTable, Error | undefined>;
  private readonly created: StagedTable[];
  private readonly owners = new Map<string, { staged: StagedTable; member: StagedMember }>();
  private readonly waiting = new Map<StagedMember, Set<string>>();
  private readonly indexes = new Map<StagedMember, [string, string][]>();
  private readonly unlinked = new Map<StagedMember, Set<ForeignKey>>();
  private isRenamed = false;

  constructor(
    private readonly session: PgSession,
    private readonly dialect: Dialect,
    staged: StagedTable[],
    private readonly readiness: Readiness,
  ) {
    this.created = staged.filter(({ request }) => !request.merge);
    for (const each of this.created) {
      for (const member of each.members) {
        this.owners.set(tableKey(member.table), { staged: each, member });
        this.waiting.set(member, new Set(member.waiting));
        this.indexes.set(member, [...member.indexes]);
        this.unlinked.set(member, new Set(member.table.foreignKeys.filter(({ name }) => !member.linked.has(name))));
      }
    }
    const ordered = parentsFirst(staged, (each) =>
      this.parentsOf(each).flatMap((parent) => this.owners.get(tableKey(parent))?.staged ?? []),
    );
    this.unbuilt = new Map(ordered.flatMap((each) => (each.moment === 'staging' ? [] : [[each, undefined]])));
  }

  /** Does what needs no table under its final name. Says whether there was anything. */
  async doEarly(): Promise<boolean> {
    const built = await this.build((each) => each.moment === 'early');
    const isEarly = (sql?: string): boolean => this.readiness.ofExpression(sql) !== 'late';
    const keys = await this.buildKeys((jobs) => jobs.every(({ sql }) => isEarly(sql)));
    return (await this.link(() => false)) + keys + built.length > 0;
  }

  /** The tables that are made, with all that they are to be named. */
  built(tables: StagedTable[] = this.created): (Renamed & { staged: StagedTable })[] {
    return tables.flatMap((staged) =>
      (this.unbuilt.has(staged) ? [] : staged.members).map((member) => ({
        staged,
        member,
        indexes: this.indexes.get(member) ?? [],
      })),
    );
  }

  hasIndex(table: TableRef, name: string): boolean {
    const member = this.owners.get(tableKey(table))?.member;
    return Boolean(member?.waiting.size && this.indexes.get(member)?.some(([, final]) => final === name));
  }

  /** The names that indexes get after the others have theirs. */
  laterNames(): TableRef[] {
    return [...this.waiting].flatMap(([{ table }, waiting]) =>
      waiting.size > 0
        ? [table.primaryKey, ...table.indexes].flatMap((key) =>
            key?.name ? { schema: table.schema, name: key.name } : [],
          )
        : [],
    );
  }

  /** Makes the next table that it can, now that the others have their names. The caller must give it its own. */
  async buildLate(): Promise<StagedTable[]> {
    this.isRenamed = true;
    for (const staged of this.unbuilt.keys())
      if ((await this.build((each) => each === staged)).length > 0) return [staged];
    return [];
  }

  /** `why` may add what led to it. */
  refuseUnbuilt(why: string, isDue: (staged: StagedTable) => boolean = (): boolean => true): void {
    for (const [staged, cause] of this.unbuilt) {
      if (!isDue(staged)) continue;
      const label = tableLabel(staged.request.table);
      const message = `Table "${label}" cannot be made, so nothing was changed. ${cause?.message ?? ''}${why}`;
      throw new DataPortalError(isKind(cause, 'value') ? 'value' : 'failed', message, { cause, tables: [label] });
    }
  }

  /** Builds the remaining keys, and sets defaults and foreign keys. `kept` are the tables that stay as they are. */
  async doLate(kept: Set<string>): Promise<void> {
    await this.buildKeys(() => true);
    await this.setDefaults();
    await this.link((parent) => kept.has(tableKey(parent)));
    if (this.created.some(({ root }) => root.isPartitioned))
      await this.session.run(await this.session.column(CONSTRAINT_RENAMES));
    for (const { request } of this.created) refuseLostAdditions(request, this.notes);
  }

  private parentsOf({ request }: StagedTable): TableRef[] {
    return request.table.layout?.inherits?.parents ?? [];
  }

  private refOf(member: StagedMember): TableRef {
    return this.isRenamed ? tableRef(member.table) : member.ref;
  }

  /** The present name of the table that is to have this one. Undefined while that table is not made. */
  private sqlOf(table: TableRef): string | undefined {
    const owner = this.owners.get(tableKey(table));
    if (owner && this.unbuilt.has(owner.staged)) return undefined;
    return this.dialect.table(owner ? this.refOf(owner.member) : table);
  }

  private async build(isDue: (staged: StagedTable) => boolean): Promise<StagedTable[]> {
    const built: StagedTable[] = [];
    for (const staged of [...this.unbuilt.keys()].filter(isDue)) {
      const parents = this.parentsOf(staged).map((parent) => this.sqlOf(parent));
      if (parents.includes(undefined)) continue;
      const error = await attempt(this.session, asUser(...staged.buildSql(parents as string[])));
      if (error) this.unbuilt.set(staged, error);
      else if (this.unbuilt.delete(staged)) built.push(staged);
    }
    return built;
  }

  /** What is refused before the renames is tried once more after them. Gives the number of jobs. */
  private async buildKeys(isDue: (jobs: { sql?: string }[]) => boolean): Promise<number> {
    const ready = this.created.filter((staged) => !this.unbuilt.has(staged));
    const steps = ready.flatMap((staged) => {
      const jobs = innermostFirst(staged).flatMap((member) =>
        (this.waiting.get(member)?.size ? keyJobs(this.dialect, member.table, this.refOf(member)) : [])
          .filter(({ what }) => this.waiting.get(member)?.has(what))
          .map((job) => ({ ...job, member })),
      );
      const due = staged.root.isPartitioned ? (isDue(jobs) ? jobs : []) : jobs.filter((job) => isDue([job]));
      return due.map((job) => ({ ...job, sql: asUser(job.build, job.attach) }));
    });
    const errors = await attemptEach(this.session, steps);
    for (const step of steps) {
      const { member, what, names, attach } = step;
      if (errors.has(step) && !this.isRenamed) continue;
      const isBroken = sqlState(errors.get(step)) === CHECK_VIOLATION;
      const error = isBroken ? await attempt(this.session, asUser(`${attach} NOT VALID`)) : errors.get(step);
      this.waiting.get(member)?.delete(what);
      if (error) this.notes.push(leftOut(what, member.table, error));
      else if (step.unvalidated || isBroken) this.notes.push(unvalidated(what, member.table));
      if (!error && names) this.indexes.get(member)?.push(names);
    }
    return steps.length;
  }

  private async setDefaults(): Promise<void> {
    const steps = [...this.owners.values()].flatMap(({ member: { table } }) =>
      table.columns
        .filter((column) => hasLateDefault(column, table) && (column.defaultSql !== undefined || !column.counter))
        .map((column) => {
          const value = defaultSql(this.dialect, column);
          const change = value === undefined ? 'DROP DEFAULT' : `SET DEFAULT ${value}`;
          const sql = asUser(
            `ALTER TABLE ONLY ${this.dialect.table(table)} ALTER ${doubleQuoted(column.name)} ${change}`,
          );
          return { table, what: subjectOf({ kind: 'default', name: column.name }), sql };
        }),
    );
    for (const [{ what, table }, error] of await attemptEach(this.session, steps))
      this.notes.push(leftOut(what, table, error));
  }

  /**
   * Keys to live tables wait until after the merges, and were not made in staging since what a crash leaves behind must
   * not restrict a live table. Gives the number of keys.
   */
  private async link(canWait: (parent: TableRef) => boolean): Promise<number> {
    const adding = this.created.flatMap((staged) =>
      innermostFirst(staged).flatMap((member) =>
        [...(this.unlinked.get(member) ?? [])].flatMap((key) => {
          const [own, parent] = [this.sqlOf(member.table), this.sqlOf(key.parent)];
          if (!own || !parent || (!this.isRenamed && !this.owners.has(tableKey(key.parent)))) return [];
          const { add, check } = member.foreignKeySql(key, own, parent);
          return { staged, member, key, check, what: `Foreign key "${key.name}"`, sql: [add] };
        }),
      ),
    );
    const errors = await attemptEach(this.session, adding);
    const checks: (Step & { what: string; table: TableRef })[] = [];
    for (const step of adding) {
      const [{ staged, member, key, check, what }, error] = [step, errors.get(step)];
      if (error && !this.isRenamed) continue;
      this.unlinked.get(member)?.delete(key);
      const isAdded = staged.request.additions?.some(({ name }) => name === key.name);
      if (error) this.notes.push(leftOut(what, member.table, error));
      else if (key.unvalidated) this.notes.push(unvalidated(what, member.table));
      else if (check && canWait(key.parent) && !isAdded) this.unchecked.push({ table: member.table, key: key.name });
      else if (check) checks.push({ what, table: member.table, sql: [check] });
    }
    for (const [{ what, table }] of await attemptEach(this.session, checks)) this.notes.push(unvalidated(what, table));
    return adding.length;
  }
}
