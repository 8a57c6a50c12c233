/** Finds which tables of a copy can be carried on from the log, and from where. */
import { Readable } from 'node:stream';
import { isKind } from '../../../src-shared/errors.ts';
import { type Table, type TableRef, tableKey, tableRef } from '../../../src-shared/schema.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import type { ChangeLog, Coverage, LogPosition, LogSurvey, LoggedTable } from '../change-log.ts';
import type { Connections } from '../connector.ts';
import type { Destination } from '../destination.ts';
import type { RunOptions } from '../engine.ts';
import type { Ledger, LogRecord } from '../ledger.ts';
import { digestOf } from '../log-reader.ts';
import { keyOf } from '../plan/key.ts';
import type { Chosen } from '../plan/scope.ts';
import { Shaper } from '../plan/shaper.ts';
import { type ColumnPlan, type Planning, type TablePlan, loadedColumns } from '../plan/types.ts';
import { makePlan } from '../planner/plan.ts';
import { enforcedKey } from '../planner/sync.ts';
import type { Snapshot } from '../source.ts';
import type { Tally } from './tally.ts';

/** What stays the same through one connection to the log. */
export interface Setting {
  connections: Connections;
  transfer: Transfer;
  options: RunOptions;
  reader: string;
  tally: Tally;
  log: ChangeLog;
  signal: AbortSignal;
}

/** A table whose copy stands at a position of the log. */
export interface Tracked {
  /** Its place among the chosen tables. */
  place: number;
  /** For a merge into the copy. */
  plan: TablePlan;
  key?: ColumnPlan[];
  logged: LoggedTable;
  coverage: Coverage;
  signature: string;
}

/** The tables that the log carries on, and the position that their copies have. */
export interface Standing {
  /** Its ends are closed. */
  planning: Planning;
  tables: Tracked[];
  /** Absent if no table is carried on. */
  position?: LogPosition;
  /** Why other tables that were synced before must be compared, by their labels. */
  reasons: Map<string, string>;
  /** The labels of the tables that are copied whole, where that loses nothing. */
  anew?: string[];
  survey: LogSurvey;
  /** The source has tables or other objects that the last plan did not know. */
  isOutdated: boolean;
}

export function refsOf({ scope }: Pick<Planning, 'scope'>): TableRef[] {
  return scope.request.tables.map(tableRef);
}

/** Stands for all that decides which rows a table's copy has, and how they are spelt. */
export function signatureOf(chosen: Chosen, table: Table, mark: string | undefined, planning: Planning): string {
  const { scope, transfer } = planning;
  const columns = table.columns.map((each) => [each.name, each.native, each.collationSql, each.generatedSql]);
  const values = chosen.shape.filter === undefined ? undefined : scope.values;
  return digestOf(chosen, columns, table.primaryKey, table.foreignKeys, mark, values, transfer.names, transfer.casts);
}

export function loggedTableOf(plan: TablePlan, destination: Destination): Pick<Tracked, 'key' | 'logged'> {
  const [loaded, rules] = [loadedColumns(plan), destination.capabilities.values];
  const isKeyed = destination.takesChangeSets && plan.existing && enforcedKey(plan, plan.existing);
  const key = isKeyed ? keyOf(plan) : undefined;
  const logged: LoggedTable = {
    table: plan.source,
    columns: loaded.map(({ from }) => from.name),
    asBytes: new Shaper(plan, rules, 'load').asBytes('from'),
    key: key?.map(({ from }) => from.name),
    filter: plan.chosen.shape.filter,
  };
  return { key, logged };
}

/** The record of a table's copy, if this reader wrote it last. */
export function recordOf(ledger: Ledger, reader: string, label: string): LogRecord | undefined {
  return ledger.find(({ log, origin }) => log?.reader === reader && origin === label)?.log;
}

/** A snapshot's tables, for work that must read none of their rows. */
export function withoutRows({ tables }: Snapshot): Snapshot {
  return { tables, notes: [], streams: Math.max(tables.length, 1), read: () => Readable.from([]) };
}

/** Plans loading some tables into their copies as those stand. It reads no rows, so it is as quick for any size. */
async function planMerges(places: number[], planning: Planning): Promise<TablePlan[]> {
  const { scope, snapshot, transfer } = planning;
  const chosen = places.map((at) => scope.chosen[at] as Chosen);
  const { tables } = await makePlan({
    ...planning,
    transfer: { ...transfer, restructure: false, removeOthers: false },
    scope: { ...scope, whole: false, chosen: chosen.map((each) => ({ ...each, load: { mode: 'append' } })) },
    snapshot: { ...withoutRows(snapshot), tables: places.map((at) => snapshot.tables[at] as Table) },
    targets: places.map((at) => planning.targets[at] as TableRef),
  });
  return tables.map((plan, at) => ({ ...plan, chosen: chosen[at] as Chosen }));
}

/** `survey` is from before the planning's snapshot. */
export async function findStanding({ log, reader }: Setting, planning: Planning, survey: LogSurvey): Promise<Standing> {
  const { scope, snapshot, inventory, ownership, destination } = planning;
  const ledger = inventory.ledger.filter(({ table }) => ownership.find(table));
  const reasons = new Map<string, string>();
  const signatures = new Map<number, string>();
  let first: LogRecord | undefined;
  for (const [at, chosen] of scope.chosen.entries()) {
    const record = recordOf(ledger, reader, chosen.label);
    if (!record) continue;
    const signature = signatureOf(chosen, snapshot.tables[at] as Table, survey.marks[at], planning);
    if (record.server !== survey.server) reasons.set(chosen.label, 'the source is another server than before');
    else if (record.signature !== signature) reasons.set(chosen.label, 'its structure or its settings changed');
    else if (record.position.at !== (first ??= record).position.at)
      reasons.set(chosen.label, 'it was left out of some runs');
    else signatures.set(at, signature);
  }
  const untracked = { planning, reasons, survey, tables: [], isOutdated: true };
  if (signatures.size === 0) return untracked;

  const plans = await planMerges([...signatures.keys()], planning).catch((error: unknown) => {
    if (!isKind(error, 'mismatch')) throw error;
    return [];
  });
  const tables = [...signatures].flatMap(([at, signature], place) => {
    const [plan, { label }] = [plans[place], scope.chosen[at] as Chosen];
    const isRecorded = ledger.some(
      (entry) => entry.log && entry.origin === label && plan && tableKey(entry.table) === tableKey(plan.target),
    );
    if (plan?.merge && isRecorded && !plan.isUnowned)
      return { place: at, plan, signature, ...loggedTableOf(plan, destination) };
    reasons.set(label, 'the structure of the copy changed');
    return [];
  });
  if (tables.length === 0) return untracked;
  const coverage = await log.cover(tables.map(({ logged }) => logged));
  return {
    ...untracked,
    position: first?.position,
    tables: tables.map((table, at) => ({ ...table, coverage: coverage[at] as Coverage })),
    isOutdated: first?.listing !== survey.listing || tables.length < scope.chosen.length,
  };
}

/** The same copy, of which the log can carry nothing on. */
export function startingOver(standing: Standing, reason: string): Standing {
  const reasons = new Map(standing.reasons);
  for (const { plan } of standing.tables) reasons.set(plan.chosen.label, reason);
  return { ...standing, tables: [], position: undefined, reasons, isOutdated: true };
}
