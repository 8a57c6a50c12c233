/** The objects' part in one try at the swap's transaction. The methods are called in their order here. */
import { type DatabaseObject, objectLabel } from '../../../../../src-shared/database-objects.ts';
import type { Note } from '../../../../../src-shared/report.ts';
import { mentionOf } from '../../../../engine/names.ts';
import { listed } from '../../../../engine/notes.ts';
import type { RefusedObject } from '../../../../engine/objects/contract.ts';
import { type Dialect, doubleQuoted } from '../../../kit/sql/dialect.ts';
import type { StagingNames } from '../../../kit/sql/staging.ts';
import type { Attachment } from '../attachments.ts';
import { attemptEach } from '../attempts.ts';
import { asUser } from '../dialect.ts';
import { type PgSession, sqlState } from '../session.ts';
import { SHAPE } from './definitions.ts';
import type { Preparation } from './destination.ts';
import { Graph } from './graph.ts';
import { BARE_TABLE, isRoutine, isView } from './kinds.ts';
import { Making, reasonOf } from './making.ts';
import { Retirement } from './retirement.ts';
import { PRIVILEGED } from './routine-definitions.ts';
import { bareRowsSql, commentsSql, positionSql, targetOf, unvalidatedChecksSql } from './statements.ts';
import { lateObjects, withTheirUsers } from './timing.ts';
import { type Task, Work } from './work.ts';

interface Setting {
  session: PgSession;
  dialect: Dialect;
  defaultSchema: string;
  names: StagingNames;
  preparation: Preparation;
}

/** Takes the right to call the routines $1 from everyone but their owner, whatever gave it. */
const REVOKES = `
  SELECT DISTINCT format('REVOKE ALL ON ROUTINE %s FROM %s CASCADE', oid::regprocedure, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC')) AS sql
  FROM pg_proc, aclexplode(coalesce(proacl, acldefault('f', proowner))) WHERE oid = ANY($1::regprocedure[]) AND grantee <> proowner`;

/** The indexes of the tables $2 that call one of the routines $1. */
const INDEXES_CALLING = `
  SELECT DISTINCT indexrelid::regclass::text AS name FROM pg_index JOIN pg_class c ON c.oid = indexrelid AND relkind = 'i'
  JOIN pg_depend ON classid = c.tableoid AND objid = c.oid AND refobjid = ANY($1::oid[]) WHERE indrelid = ANY($2::oid[])`;

export class ObjectSwap {
  readonly making: Making;
  readonly notes: Note[] = [];
  readonly retirement: Retirement;
  private readonly handled: Set<string>;

  private constructor(
    private readonly setting: Setting,
    readonly work: Work,
  ) {
    const { session, dialect, preparation, defaultSchema, names } = setting;
    this.making = new Making(session, dialect, work.tasks, preparation, defaultSchema);
    this.retirement = new Retirement(session, dialect, work, { defaultSchema, names, grown: preparation.grown });
    this.handled = new Set(
      work.handled().flatMap(({ object, entry, parent }) => {
        if (parent) return [parent.oid, object.kind, object.name].join();
        return entry && isView(entry) ? [entry.oid, 'comment', ''].join() : [];
      }),
    );
  }

  /** The statements that start the transaction's work. From then on, staging lies in the schemas of their final names. */
  static opening({ readiness }: Preparation): string[] {
    return [...readiness.interimSchemas].map(
      ([name, interim]) => `ALTER SCHEMA ${doubleQuoted(interim)} RENAME TO ${doubleQuoted(name)}`,
    );
  }

  /** `old` are the tables and partitions that the swap sets aside. Users may have built on an object since the plan. */
  static async plan(setting: Setting, old: number[]): Promise<ObjectSwap> {
    const { goal, present } = setting.preparation;
    const graph = present.length > 0 ? await Graph.read(setting.session) : new Graph();
    return new ObjectSwap(setting, new Work(goal, graph, present, new Set(old)));
  }

  /** Something that staged tables may use gives up its name. What uses it must be read and locked before that. */
  get mustLockFirst(): boolean {
    const { work } = this;
    const late = lateObjects(this.setting.preparation.present.map(({ object }) => object));
    return (
      [...work.retired].some((entry) => !late.has(work.definitionOf(entry) as DatabaseObject)) ||
      work.tasks.some(({ object, action }) => object.kind === 'extension' && action === 'change')
    );
  }

  /** The views that are dropped before the tables change, and the views that are the run's to make or drop. */
  views(): { dropped: number[]; handled: number[] } {
    return {
      dropped: [...this.work.retired].filter(isView).map(({ oid }) => oid),
      handled: this.work.handled().flatMap(({ entry }) => (entry && isView(entry) ? entry.oid : [])),
    };
  }

  /** Whether something that hangs on a table or view follows the source, and so is not carried over from the old one. */
  follows({ oid, kind, name }: Attachment): boolean {
    return this.handled.has([oid, kind, name].join());
  }

  /** Makes the remaining objects, and gives all their grants, comments, positions and rows. */
  async complete(): Promise<RefusedObject[]> {
    const { session, dialect } = this.setting;
    const refused = await this.making.makeRest();
    const lost = new Set(refused.map(({ object }) => object));
    const tasks = this.making.tasks.filter(({ object }) => !lost.has(object));
    await session.run(await this.grantsSql(tasks));
    await this.attemptAll(tasks, 'Not all their comments and checks are carried', ({ object, action, present }) => [
      ...unvalidatedChecksSql(dialect, object, 'ADD'),
      ...(object.settings ? commentsSql(dialect, object, action === 'create' ? undefined : present?.object) : []),
    ]);
    await this.attemptAll(tasks, 'Sequences arrive without their positions', (task) =>
      task.object.kind === 'sequence' ? positionSql(dialect, task.object, this.isShared(task)) : [],
    );
    await this.attemptAll(tasks, 'Tables without columns arrive empty', ({ object }) =>
      object.kind === BARE_TABLE ? bareRowsSql(dialect, object) : [],
    );
    await this.reindex(tasks);
    // As in the source, the view's query sees what policies let its owner see.
    await this.attemptAll(tasks, 'Materialized views are not filled', ({ object, action }) => {
      const isFilled = object.state === 'WITH DATA';
      if (object.kind !== 'materialized view' || (action === 'create' && !isFilled)) return [];
      const refresh = `REFRESH ${targetOf(dialect, object)} WITH ${isFilled ? '' : 'NO '}DATA`;
      return asUser('SET LOCAL row_security = on', refresh, 'SET LOCAL row_security = off');
    });
    for (const { object, user } of this.work.spared) {
      const heading = 'No longer in the source, but kept for what uses them in the destination';
      this.notes.push(listed('caution', heading, `${objectLabel(object)} (${user})`));
    }
    return refused;
  }

  /** The views that the run has made anew, by the ids of those that they replace. */
  remadeViews(): { oid: number; hasColumn: (name: string) => boolean }[] {
    return this.making.tasks.flatMap((task) => {
      const { object, action, present } = task;
      const isRemade = isView(object) && action === 'create' && this.making.isDone(task);
      const hasColumn = (name: string): boolean => mentionOf(name).test(object.settings?.[SHAPE] ?? object.sql);
      return isRemade && present?.entry ? { oid: present.entry.oid, hasColumn } : [];
    });
  }

  /** A table that stays draws on the sequence, so its numbers must not come again. */
  private isShared({ action, present }: Task): boolean {
    const { work } = this;
    return (
      action !== 'create' &&
      present?.entry !== undefined &&
      work.graph.usersOf(present.entry).some((user) => work.isStaying(user))
    );
  }

  /** A routine that runs with its owner's rights starts closed, since its owner is now the destination's login. */
  private async grantsSql(tasks: Task[]): Promise<string[]> {
    const { session, dialect } = this.setting;
    const isPrivileged = (object?: DatabaseObject): boolean =>
      object !== undefined && isRoutine(object) && object.state === PRIVILEGED;
    const isRaised = ({ object, present }: Task): boolean => isPrivileged(object) && !isPrivileged(present?.object);
    const closed = tasks.filter((task) => isRaised(task) || (isPrivileged(task.object) && task.action === 'create'));
    const routines = closed.map(({ object }) => targetOf(dialect, object).replace('ROUTINE ', ''));
    const revokes = routines.length > 0 ? await session.rows<{ sql: string }>(REVOKES, routines) : [];
    const heading =
      "Routines that run with their owner's rights belong to the destination's login, and others need a GRANT EXECUTE to call them";
    this.notes.push(...tasks.filter(isRaised).map(({ object }) => listed('caution', heading, objectLabel(object))));
    const restored = tasks.filter((task) => task.action === 'create' && !isRaised(task));
    return [
      ...revokes.map(({ sql }) => sql),
      ...restored.flatMap(({ present }) => this.retirement.grants.get(present?.entry?.id ?? '') ?? []),
    ];
  }

  /** An index of a table that stays holds the results of a routine as it was. */
  private async reindex(tasks: Task[]): Promise<void> {
    const { session, preparation } = this.setting;
    const { work } = this;
    const changed = tasks.flatMap(
      ({ object, isChanged, present }) => (isRoutine(object) && isChanged && present?.object) || [],
    );
    const tables = work.graph.objects.filter((entry) => work.isStaying(entry) && work.graph.from(entry.id).length > 0);
    if (changed.length === 0 || tables.length === 0) return;
    const affected = withTheirUsers(
      changed,
      preparation.present.map(({ object }) => object),
      true,
    );
    const oids = preparation.present.flatMap(({ object, entry }) => (affected.has(object) && entry ? entry.oid : []));
    const indexes = await session.column(
      INDEXES_CALLING,
      oids,
      tables.map(({ oid }) => oid),
    );
    const steps = indexes.map((name) => ({ name, sql: asUser(`REINDEX INDEX ${name}`) }));
    for (const [{ name }, error] of await attemptEach(session, steps)) {
      if (sqlState(error) !== '42501') throw error;
      this.notes.push(listed('caution', 'Indexes that call a changed routine need a REINDEX by their owner', name));
    }
  }

  private async attemptAll(tasks: Task[], loss: string, sqlOf: (task: Task) => string[]): Promise<void> {
    const steps = tasks.map((task) => ({ task, sql: sqlOf(task) })).filter(({ sql }) => sql.length > 0);
    for (const [{ task }, error] of await attemptEach(this.setting.session, steps))
      this.notes.push(
        listed('not-carried', `${loss}, because ${reasonOf(error).replace(/\.$/, '')}`, objectLabel(task.object)),
      );
  }
}
