/** Puts a run's result together. */
import { objectLabel } from '../../../src-shared/database-objects.ts';
import { isKind } from '../../../src-shared/errors.ts';
import type { LeftOut } from '../../../src-shared/left-out.ts';
import type { Note, RowChanges, TableResult, TransferResult } from '../../../src-shared/report.ts';
import { tableLabel } from '../../../src-shared/schema.ts';
import { mirrorModes } from '../../../src-shared/transfer.ts';
import { counted, grouped } from '../../../src-shared/wording.ts';
import type { Destination } from '../destination.ts';
import { gather } from '../notes.ts';
import { objectEffects } from '../plan/objects.ts';
import { type Plan, type TablePlan, actionOf } from '../plan/types.ts';
import { cautionNotes, leftOutPart, partLabel } from '../translation/types.ts';
import type { ProvedViews } from '../translator/prove-views.ts';
import type { Loaded } from './loading.ts';

/** Counting must not wait out a lock that the commit then waits for again. */
const COUNT_WAIT_MS = 1000;

export type Outcome = Omit<TransferResult, 'seconds'>;
type TablesOutcome = Omit<Outcome, 'createdDatabase' | 'verified'>;

/** The counts of several tables, or of several loads of one, added up. */
export function totalsOf(tables: TableResult[]): RowChanges & { rows: number } {
  const total = (field: 'rows' | keyof RowChanges): number => tables.reduce((sum, table) => sum + table[field], 0);
  return { rows: total('rows'), inserted: total('inserted'), updated: total('updated'), deleted: total('deleted') };
}

export const EMPTY_OUTCOME: Outcome = {
  ...totalsOf([]),
  tables: [],
  bytes: 0,
  createdDatabase: false,
  effects: [],
  dropped: [],
  verified: false,
  notes: [],
};

/** The rows of each table that the run overwrites. For tables that cannot be read just now, the server's estimates. */
export async function countOverwritten(tables: TablePlan[], destination: Destination): Promise<Map<TablePlan, number>> {
  const overwritten = tables.filter((plan) => actionOf(plan) === 'replace');
  const selections = overwritten.flatMap(({ existing }) => (existing ? { table: existing } : []));
  const counts = await destination.countRows(selections, COUNT_WAIT_MS).catch((error: unknown) => {
    if (!isKind(error, 'locked', 'privilege')) throw error;
    return selections.map(({ table }) => Math.round(table.estimatedRows ?? 0));
  });
  return new Map(overwritten.map((plan, at) => [plan, counts[at] ?? 0]));
}

/** Rows that were spared count as replaced, so that the result does not depend on how a table was loaded. */
function changesOf({ merge }: TablePlan, { rows, staged }: Loaded): RowChanges | undefined {
  if (!merge?.sparesSame || !staged?.changes) return staged?.changes;
  const { inserted, deleted } = staged.changes;
  return { inserted: rows, updated: 0, deleted: deleted + rows - inserted };
}

/** Merges have their counts only once the commit has been asked for. */
export function outcomeOf(plan: Plan, loaded: Loaded[], overwritten: Map<TablePlan, number>): TablesOutcome {
  const tables = plan.tables.map((table, at): TableResult => {
    const { rows, staged, resumedRows } = loaded[at] as Loaded;
    return {
      source: table.chosen.label,
      destination: tableLabel(table.target),
      mode: table.chosen.load.mode,
      rows,
      ...(changesOf(table, loaded[at] as Loaded) ?? {
        inserted: staged?.rows ?? 0,
        updated: 0,
        deleted: overwritten.get(table) ?? 0,
      }),
      ...(!table.existing && !mirrorModes.includes(table.chosen.load.mode) && { created: true }),
      ...(resumedRows && { resumedRows }),
      ...(actionOf(table) === 'keep' && { unchanged: true }),
    };
  });
  const resumedRows = tables.reduce((sum, table) => sum + (table.resumedRows ?? 0), 0);
  return {
    tables,
    ...totalsOf(tables),
    ...(resumedRows > 0 && { resumedRows }),
    bytes: loaded.reduce((sum, { bytes }) => sum + bytes, 0),
    effects: plan.effects,
    dropped: plan.drops.map(tableLabel),
    notes: [...plan.notes, ...loaded.flatMap(({ notes }) => notes)],
  };
}

/** Adds to a result what was translated, and what was left out. `commitNotes` name the objects that the destination refused. */
export function withTranslations(
  result: TablesOutcome,
  plan: Plan,
  loaded: Loaded[],
  views: ProvedViews,
  commitNotes: Note[] = [],
): TablesOutcome {
  const parts = loaded.flatMap((each) => (each.staged && each.plan.translations) || []);
  const causes = new Map(
    commitNotes.map(({ object, cause = '' }) => [object, cause.replace(/^Not carried, because /, '')]),
  );
  const unmade = (views.objects?.changes.planned ?? []).flatMap(({ object }): LeftOut[] => {
    const reason = causes.get(objectLabel(object));
    const view = plan.objects?.views?.find(
      ({ target }) => objectLabel({ kind: 'view', ...target }) === objectLabel(object),
    );
    const label = objectLabel(view ? { kind: 'view', ...view.source } : object);
    return reason === undefined ? [] : [{ label, reason, sql: (view ?? object).sql }];
  });
  const leftOut = [
    ...plan.leftOut,
    ...loaded.flatMap(({ refused }) => refused.map(leftOutPart)),
    ...views.leftOut,
    ...unmade,
  ];
  const translated = [
    ...parts.map(({ part }) => partLabel(part)),
    ...views.translated.filter((label) => !unmade.some((each) => each.label === label)),
  ];
  const notes = [...parts.flatMap((each) => cautionNotes(each, partLabel(each.part))), ...views.notes];
  return {
    ...result,
    // An earlier copy of a view goes when the view fails its proof.
    effects: [...result.effects.filter(({ object }) => object === undefined), ...objectEffects(views.objects)],
    notes: [...result.notes, ...gather(notes)],
    ...(translated.length > 0 && { translated }),
    ...(leftOut.length > 0 && { leftOut }),
  };
}

/** A line for the run's log. */
export function summaryOf({ tables, inserted, updated, deleted }: Outcome): string {
  const kept = tables.filter(({ unchanged }) => unchanged).length;
  const others = updated + deleted > 0 ? `, ${grouped(updated)} updated and ${grouped(deleted)} deleted` : '';
  const rest = kept > 0 ? ` ${counted(kept, 'table')} unchanged.` : '';
  return `${counted(tables.length - kept, 'table')} populated, with ${counted(inserted, 'row')} added${others}.${rest}`;
}
