/** Makes and changes objects inside the swap's transaction. What the server refuses is left out, with its reason. */
import {
  type DatabaseObject,
  ROW_SECURITY,
  objectKey,
  objectLabel,
} from '../../../../../src-shared/database-objects.ts';
import { DataPortalError } from '../../../../../src-shared/errors.ts';
import type { RefusedObject } from '../../../../engine/objects/contract.ts';
import { type Dialect, doubleQuoted } from '../../../kit/sql/dialect.ts';
import { attempt, attemptEach } from '../attempts.ts';
import { CATALOG_PATH } from '../dialect.ts';
import { namesIn, qualifiedSql } from '../qualified-names.ts';
import type { PgSession } from '../session.ts';
import type { Preparation } from './destination.ts';
import { isRestrictive } from './kinds.ts';
import {
  changeSql,
  createSql,
  dropSql,
  rowSecuritySql,
  standInSql,
  targetOf,
  unvalidatedChecksSql,
} from './statements.ts';
import { lateObjects, withTheirUsers } from './timing.ts';
import { type Task, inOrder } from './work.ts';

/** A body may name what is made later. */
const UNCHECKED_BODIES = 'SET LOCAL check_function_bodies = off';

export const reasonOf = ({ message }: Error): string => message.replace(/^PostgreSQL says: /, 'the server says: ');

export class Making {
  /** In the order in which to make them. */
  readonly tasks: Task[];
  private readonly late: Set<DatabaseObject>;
  private readonly pending: Set<Task>;
  private readonly errors = new Map<Task, Error>();
  /** The views that a stand-in holds the place of. */
  private readonly standIns = new Set<Task>();

  constructor(
    private readonly session: PgSession,
    private readonly dialect: Dialect,
    tasks: Task[],
    private readonly preparation: Preparation,
    private readonly defaultSchema: string,
  ) {
    this.tasks = inOrder(tasks);
    this.late = lateObjects(tasks.map(({ object }) => object));
    this.pending = new Set(this.tasks.filter((task) => this.sqlOf(task).length > 0));
  }

  /** Whether the task's object is there, as it is meant to be. */
  isDone(task: Task): boolean {
    return !this.pending.has(task);
  }

  /** Makes what is bound to no table. */
  async makeEarly(): Promise<void> {
    await this.make(({ object }) => !this.late.has(object));
  }

  /** Makes what stands by itself. Says whether it made anything. */
  makeStandalone(): Promise<boolean> {
    return this.make(({ object }) => !object.table);
  }

  /** Makes all that is left, and gives what the server refuses for good. */
  async makeRest(): Promise<RefusedObject[]> {
    const isPermissive = ({ object }: Task): boolean => object.kind === 'policy' && !isRestrictive(object);
    await this.make(() => true);
    const failed = [...this.pending];
    const vital = failed.find(({ object, isRestored }) => isRestored || object.kind === ROW_SECURITY);
    if (vital) {
      const cause = this.errors.get(vital);
      const message = `The ${objectLabel(vital.object)} cannot be given to the new tables, so nothing was changed. ${cause?.message}`;
      throw new DataPortalError('constraint', message, { cause });
    }
    // A table that lacks one of its restrictive policies would show too much, so it gets no policy that admits rows.
    const missing = new Set(
      failed.filter(({ object }) => isRestrictive(object)).map(({ object }) => objectKey(object)),
    );
    const withheld = this.tasks.filter(
      (task) =>
        isPermissive(task) && this.isDone(task) && task.object.usesObjects.some((used) => missing.has(objectKey(used))),
    );
    const abandoned = [...withheld, ...failed.filter((task) => this.standIns.has(task))];
    await this.session.run(abandoned.map(({ object }) => dropSql(this.dialect, object)));
    return [
      ...failed.map((task) => ({ object: task.object, reason: reasonOf(this.errors.get(task) as Error) })),
      ...withheld.map(({ object }) => ({
        object,
        reason: 'its table would show too much without a restrictive policy that is not carried',
      })),
    ];
  }

  /** Says what the server has refused so far, for an error that may follow from it. */
  refusalsSoFar(): string {
    const refused = [...this.errors].filter(([task]) => this.pending.has(task) && !this.late.has(task.object));
    return refused
      .slice(0, 3)
      .map(([{ object }, error]) => ` The ${objectLabel(object)} could not be made. ${error.message}`)
      .join('');
  }

  /** Tries again as long as that helps, since a refused object may have lacked one that came after it. */
  private async make(isDue: (task: Task) => boolean): Promise<boolean> {
    const before = this.pending.size;
    for (let left = Infinity; ;) {
      const due = [...this.pending].filter(isDue);
      if (due.length === 0 || (due.length === left && !(await this.breakCycles(due)))) break;
      left = due.length;
      const steps = due.map((task) => ({ task, sql: [UNCHECKED_BODIES, ...this.sqlOf(task)] }));
      const errors = await attemptEach(this.session, steps);
      for (const step of steps) {
        const error = errors.get(step);
        if (error) this.errors.set(step.task, error);
        else this.pending.delete(step.task);
      }
    }
    return this.pending.size < before;
  }

  /** A view may use itself, or a function that takes its rows. Says whether it made a stand-in for one. */
  private async breakCycles(stuck: Task[]): Promise<boolean> {
    const objects = stuck.map(({ object }) => object);
    const isInCycle = (view: DatabaseObject): boolean => {
      const users = objects.filter(({ usesObjects }) =>
        usesObjects.some((used) => objectKey(used) === objectKey(view)),
      );
      const ownNames = namesIn(view.sql).filter((name) => qualifiedSql(name) === this.dialect.table(view));
      return ownNames.length > 1 || withTheirUsers(users, objects).has(view);
    };
    const count = this.standIns.size;
    for (const task of stuck) {
      if (task.object.kind !== 'view' || task.action !== 'create' || this.standIns.has(task) || !isInCycle(task.object))
        continue;
      if (!(await attempt(this.session, standInSql(this.dialect, task.object)))) this.standIns.add(task);
    }
    return this.standIns.size > count;
  }

  private sqlOf(task: Task): string[] {
    const { object, action, present, translated } = task;
    const { dialect } = this;
    const { readiness, schemas } = this.preparation;
    if (action === 'none') return present ? unvalidatedChecksSql(dialect, present.object, 'DROP') : [];
    if (object.kind === ROW_SECURITY) return [rowSecuritySql(dialect, object)];
    if (object.kind === 'schema' && schemas.has(object.name)) return [];
    if (action === 'change' && !present?.entry)
      return [...(task.isChanged && present?.undo ? [present.undo] : []), createSql(object)];
    if (action === 'change' || this.standIns.has(task)) return [changeSql(object)];
    const interim = readiness.interimTypes.get(readiness.idOf(object));
    if (interim?.object.kind === object.kind)
      return [`ALTER ${targetOf(dialect, { ...object, name: interim.name })} RENAME TO ${doubleQuoted(object.name)}`];
    if (!translated) return [createSql(object)];
    return [`SET LOCAL search_path = ${doubleQuoted(object.schema ?? this.defaultSchema)}`, object.sql, CATALOG_PATH];
  }
}
