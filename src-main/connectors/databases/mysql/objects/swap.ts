import { randomUUID } from 'node:crypto';
import { type DatabaseObject, type ObjectRef, objectKey } from '../../../../../src-shared/database-objects.ts';
import type { Table } from '../../../../../src-shared/schema.ts';
import type { ObjectChanges, PlannedObject, RefusedObject } from '../../../../engine/objects/contract.ts';
import { withUsers } from '../../../../engine/objects/graph.ts';
import { groupBy } from '../../../kit/sql/group.ts';
import { fragment } from '../../../kit/sql/guard.ts';
import type { Rename } from '../../../kit/sql/lifecycle/executors.ts';
import { isBookkeeping } from '../../../kit/sql/staging.ts';
import { isTable } from '../catalog.ts';
import { quoted, syntax, textLiteral } from '../dialect.ts';
import { addKeySql, finalName, interimName } from '../interim.ts';
import { sequencesOf } from '../sequences.ts';
import type { Swap } from '../swap.ts';
import { KINDS, isRelation, objectIdentity, readObjects } from './list.ts';
import { create, refusalIn, replace } from './make.ts';
import { PENDING_OBJECTS, PENDING_TRIGGERS, type Step, VIEW_ENDING, whileLocked, writeSteps } from './pending.ts';
import { renamed, triggerLike } from './text.ts';

/**
 * Brings a commit's objects in with its tables. Sequences, and views that can be made beforehand, take part in the
 * RENAME. Triggers come in on the staged tables under interim names. All else follows at once, from `pending.ts`.
 */
export class ObjectSwap {
  /** So far: `finishObjects` gives the rest. */
  readonly refused: RefusedObject[] = [];
  private readonly renames: Rename[] = [];
  private readonly steps: Step[] = [];
  private present: DatabaseObject[] = [];
  private readonly copied: Set<string>;
  private readonly silenced = new Set<string>();
  /** The tables that go live whole, each with its name in staging. */
  private readonly created: { table: Table; name: string }[];
  private readonly merged: Table[];
  /** The run writes or drops every table of the database. */
  private readonly isAllOurs: boolean;

  constructor(
    private readonly swap: Swap,
    private readonly changes: ObjectChanges,
  ) {
    const { plan, existing } = swap;
    this.copied = new Set([...changes.copied, ...changes.dropped].map((each) => this.identity(each)));
    this.created = plan.created.map(({ name, request }) => ({ name, table: request.table }));
    this.merged = plan.merged.map(({ request }) => request.table);
    const tables = [...existing.values()].filter((row) => isTable(row) && !isBookkeeping(row.name));
    this.isAllOurs = tables.every(({ name }) => plan.isOld({ name }) || plan.stagedFor({ name }));
  }

  /** Whether a trigger is this swap's to move to a new table, rather than someone else's. */
  handles(name: string): boolean {
    const id = this.identity({ kind: 'trigger', name });
    return this.copied.has(id) && this.present.some((each) => this.identity(each) === id);
  }

  isSilenced(trigger: string): boolean {
    return this.silenced.has(trigger);
  }

  /** Does all that can be done out of sight. Gives the renames that must come before and after those of the tables. */
  async prepare(): Promise<{ first: Rename[]; last: Rename[] }> {
    const [{ session, server, names }, { changes, created, merged }] = [this.swap, this];
    const triggered = changes.planned.flatMap(({ object }) => object.table ?? []);
    const touched = new Set([...created.map(({ table }) => table), ...merged, ...triggered].map(({ name }) => name));
    const changed = new Set(
      changes.planned.flatMap(({ object, action }) => (action === 'replace' || object.state ? objectKey(object) : [])),
    );
    const isWanted = (each: ObjectRef): boolean => touched.has(each.table?.name ?? '') || changed.has(objectKey(each));
    const looks = changes.copied.some(isWanted) || changes.dropped.some(isWanted);
    if (looks) this.present = (await readObjects(session, server, isWanted)).objects;

    const first = changes.dropped.filter(isRelation).map((object): Rename => [object.name, this.spareName(object)]);
    for (const object of changes.dropped.filter((each) => !isRelation(each)))
      this.steps.push({ action: 'drop', object });
    const ordered = changes.planned.toSorted((a, b) => KINDS.indexOf(a.object.kind) - KINDS.indexOf(b.object.kind));
    for (const planned of ordered.filter(({ object }) => !object.table)) await this.bring(planned);
    await this.bringDefaults();
    await this.bringTriggers();
    this.restoreKeyNames();

    const steps = await this.withCollations(this.steps);
    if (steps.length === 0) return { first, last: this.renames };
    const name = names.next();
    await writeSteps(session, name, steps);
    return { first, last: [...this.renames, [name, PENDING_OBJECTS]] };
  }

  /**
   * Keeps the copied triggers of the tables that get rows from firing in this session. Dropping them would commit, and
   * let other sessions write without them. So their bodies get a condition for the while, which only this session meets.
   */
  async silenceTriggers(): Promise<void> {
    const [{ session, server, names }, { merged }] = [this.swap, this];
    const on = groupBy(this.present, ({ table }) => table?.name ?? '');
    // Those of others that fire after a copied one are made again too, so that the order stays.
    const groups = merged.flatMap(({ name }) => {
      const at = on(name).findIndex((trigger) => this.handles(trigger.name));
      return at < 0 ? [] : { name, triggers: on(name).slice(at) };
    });
    if (groups.length === 0) return;
    const [list, token] = [names.next(), textLiteral(randomUUID())];
    const restoring = groups.flatMap(({ triggers }) => triggers.map((object): Step => ({ action: 'replace', object })));
    await writeSteps(session, list, await this.withCollations(restoring));
    await session.run(`RENAME TABLE ${quoted(list)} TO ${quoted(PENDING_TRIGGERS)}`, `SET @dataportal_load = ${token}`);
    for (const { name, triggers } of groups) {
      await this.swap.context.patiently(() =>
        whileLocked(session, name, async () => {
          for (const trigger of triggers.filter((each) => this.handles(each.name))) {
            const silent = triggerLike(trigger, trigger.name, name, `CAST(@dataportal_load AS BINARY) <=> ${token}`);
            if (!(await replace(session, server, silent, trigger))) this.silenced.add(trigger.name);
          }
        }),
      );
    }
  }

  private identity(object: ObjectRef): string {
    return objectIdentity(object, this.swap.server);
  }

  private previous(object: ObjectRef): DatabaseObject | undefined {
    return this.present.find((each) => objectKey(each) === objectKey(object));
  }

  private spareName({ kind }: ObjectRef): string {
    return this.swap.names.next() + (kind === 'view' ? VIEW_ENDING : '');
  }

  private refuse(object: DatabaseObject, reason: string): void {
    const fresh = this.changes.planned.flatMap((each) => (each.action === 'create' ? each.object : []));
    this.refused.push(...withUsers([{ object, reason }], fresh).filter((each) => !this.isRefused(each.object)));
  }

  private isRefused(object: ObjectRef): boolean {
    return this.refused.some((each) => objectKey(each.object) === objectKey(object));
  }

  private async bring({ object, action }: PlannedObject): Promise<void> {
    const { changes, created, merged } = this;
    if (this.isRefused(object)) return;
    if (object.kind === 'sequence') {
      if (action === 'keep' && this.previous(object)?.state === object.state) return;
      // Rows that stay may hold its later numbers, so then it only moves forward.
      const rowsStay = merged.length > 0 || !this.isAllOurs || created.length === 0;
      if (action !== 'keep' || !rowsStay) return this.stageSequence(object, action, rowsStay);
      return void this.steps.push({ action: 'run', object, sql: advanceSql(quoted(object.name), object) });
    }
    // A package that is replaced loses its body.
    const isOrphaned = (): boolean =>
      changes.planned.some(
        (each) => each.object.kind === 'package' && each.object.name === object.name && each.action !== 'keep',
      );
    if (action === 'keep' && !(object.kind === 'package body' && isOrphaned())) return;
    if (object.kind === 'view' && (await this.stage(object, action)) === undefined) return;
    this.steps.push({ action: action === 'create' ? 'create' : 'replace', object, previous: this.previous(object) });
  }

  /** Makes a view or a sequence under a name of staging's, for the RENAME. Gives the server's reason if it refuses. */
  private async stage(
    object: DatabaseObject,
    action: PlannedObject['action'],
    then?: (name: string) => string[],
  ): Promise<string | undefined> {
    const { session, server } = this.swap;
    const name = this.spareName(object);
    const refusal =
      (await create(session, server, renamed(object, name))) ??
      (await refusalIn(session.run(then?.(quoted(name)) ?? [])));
    if (refusal !== undefined) return refusal;
    if (action !== 'create') this.renames.push([object.name, this.spareName(object)]);
    this.renames.push([name, object.name]);
    return undefined;
  }

  private async stageSequence(
    object: DatabaseObject,
    action: PlannedObject['action'],
    rowsStay: boolean,
  ): Promise<void> {
    const previous = rowsStay ? this.previous(object) : undefined;
    const position = (name: string): string[] => [
      `INSERT INTO ${name} VALUES (${stateOf(object).join()})`,
      ...(previous ? [advanceSql(name, previous)] : []),
    ];
    const reason = await this.stage(object, action, position);
    if (reason !== undefined) this.refuse(object, reason);
  }

  /** A default names its sequence, which must exist under that name. A new one does so only after the RENAME. */
  private async bringDefaults(): Promise<void> {
    const [{ session }, { created }] = [this.swap, this];
    for (const { table, name } of created) {
      for (const column of table.columns) {
        const [sequence] = sequencesOf(column);
        if (sequence === undefined) continue;
        const sqlFor = (target: string): string =>
          `ALTER TABLE ${quoted(target)} ALTER ${quoted(column.name)} SET DEFAULT ${fragment(column.defaultSql ?? '', syntax)}`;
        if ((await refusalIn(session.run(sqlFor(name)))) === undefined) continue;
        const object = { kind: 'default', name: column.name, table: { name: table.name } };
        this.steps.push({ action: 'run', object, sql: sqlFor(table.name) });
      }
    }
  }

  /** A long name cannot be told from a foreign key's interim name, so it is written down. */
  private restoreKeyNames(): void {
    const taken = new Set(this.swap.keys.map(({ name }) => name));
    for (const { table } of this.created) {
      for (const key of table.foreignKeys.filter(
        ({ name }) => taken.has(name) && finalName(interimName(name)) !== name,
      )) {
        const change = `DROP FOREIGN KEY ${quoted(interimName(key.name))}, ${addKeySql(key, key.name, key.parent)}`;
        this.steps.push({ action: 'run', sql: `ALTER TABLE ${quoted(table.name)} ${change}` });
      }
    }
  }

  /** A table's triggers are made together, since the order of their making is that of their firing. */
  private async bringTriggers(): Promise<void> {
    const { changes, created } = this;
    const planned = changes.planned.filter(({ object }) => object.table && !this.isRefused(object));
    const decided = new Set([...changes.planned.map(({ object }) => object), ...changes.dropped].map(objectKey));
    const staying = this.present
      .filter((each) => each.table && this.handles(each.name) && !decided.has(objectKey(each)))
      .map((object): PlannedObject => ({ object, action: 'keep' }));
    const all = [...planned, ...staying];
    const on = groupBy(all, ({ object }) => object.table?.name ?? '');
    for (const table of new Set(all.flatMap(({ object }) => object.table?.name ?? []))) {
      const staged = created.find((each) => each.table.name === table)?.name;
      const keys = on(table).map(({ object }) => objectKey(object));
      const present = this.present.map(objectKey).filter((key) => keys.includes(key));
      const isInOrder = present.join() === keys.join();
      if (staged === undefined && isInOrder && on(table).every(({ action }) => action === 'keep')) continue;
      for (const each of on(table)) await this.bringTrigger(each, staged);
    }
  }

  /** `staged` is the name of the table that replaces the trigger's, if one does. */
  private async bringTrigger({ object, action }: PlannedObject, staged?: string): Promise<void> {
    const { session, server, names } = this.swap;
    const [previous, interim] = [this.previous(object), staged && names.next()];
    let reason: string | undefined;
    // An unchanged trigger keeps the definer that it has in the copy, if the login may name that.
    for (const trigger of action === 'keep' && previous ? [previous, object] : [object]) {
      reason = staged && interim && (await create(session, server, triggerLike(trigger, interim, staged)));
      if (reason) continue;
      this.steps.push({ action: action === 'create' ? 'create' : 'replace', object: trigger, previous, interim });
      return;
    }
    this.refuse(object, reason ?? '');
  }

  /** Gives each object the database collation that it was made under. A database of our own is left with the source's. */
  private async withCollations(steps: Step[]): Promise<Step[]> {
    const [{ session }, { changes, isAllOurs }] = [this.swap, this];
    const collationOf = (step: Step): string | undefined =>
      step.action === 'create' || step.action === 'replace' ? step.object.settings?.collation_database : undefined;
    if (!steps.some(collationOf)) return steps;
    const own = 'SELECT default_collation_name FROM information_schema.schemata WHERE schema_name = database()';
    let current = String(await session.value(own));
    const switchTo = (collation = current): Step[] =>
      collation === current ? [] : [{ action: 'collate', collation: (current = collation) }];
    const last = (isAllOurs && changes.planned[0]?.object.database?.collation) || current;
    return [...steps.flatMap((step) => [...switchTo(collationOf(step)), step]), ...switchTo(last)];
  }
}

function stateOf({ state = '' }: DatabaseObject): bigint[] {
  return state.split(',').map(BigInt);
}

/** SETVAL never moves a sequence back. */
function advanceSql(name: string, sequence: DatabaseObject): string {
  const state = stateOf(sequence);
  return `DO SETVAL(${name}, ${state[0]}, 0, ${state.at(-1)})`;
}
