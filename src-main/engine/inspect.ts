/** What the engine can tell of a transfer and its ends, changing nothing. */
import type { Endpoint, Role } from '../../src-shared/endpoint.ts';
import type { PlanReport, Preview } from '../../src-shared/report.ts';
import { type Table, tableLabel, tableRef } from '../../src-shared/schema.ts';
import type { TableShape, Transfer } from '../../src-shared/transfer.ts';
import { hasWildcard } from '../../src-shared/wildcards.ts';
import { counted, shortened } from '../../src-shared/wording.ts';
import type { PreviewOptions, RunOptions } from './engine.ts';
import { parseFilter } from './filter.ts';
import { describeRange } from './plan/modes.ts';
import { reportObjects } from './plan/objects.ts';
import { findScope } from './plan/scope.ts';
import { columnShapes } from './plan/shapes.ts';
import { type Plan, type TablePlan, actionOf, isNarrowed } from './plan/types.ts';
import { inspectEnds, openEnds } from './planner/ends.ts';
import { checkGivenTypes } from './planner/given-types.ts';
import { makePlan } from './planner/plan.ts';
import { suggestCasts } from './planner/suggestions.ts';
import { SURVEY_MS, countNarrowedRows, misfitNotes } from './planner/survey.ts';
import { decodeRows } from './rows/codec.ts';
import { checkLog } from './run/log-readers.ts';
import type { Session } from './session.ts';

const PREVIEW_ROWS = 100;
const PREVIEW_CHARACTERS = 300;

/** `counts` are the rows that pass the tables' filters and ranges, as far as they are known. */
function reportPlan(
  { tables, objects, leftOut, effects, notes }: Plan,
  createsDatabase: boolean,
  counts?: Map<TablePlan, number>,
): PlanReport {
  return {
    createsDatabase,
    tables: tables.map((plan) => ({
      source: plan.chosen.label,
      destination: tableLabel(plan.target),
      mode: plan.chosen.load.mode,
      action: plan.comparison && plan.chosen.load.mode === 'sync' ? 'compare' : actionOf(plan),
      filter: plan.chosen.shape.filter,
      range: describeRange(plan.window),
      estimatedRows: isNarrowed(plan) ? counts?.get(plan) : plan.source.estimatedRows,
      columns: plan.columns
        .filter(({ to }) => !to.implicit)
        .map(({ from, to }) => ({
          source: from.name,
          sourceType: from.native,
          destination: to.name,
          destinationType: to.native,
        })),
    })),
    ...reportObjects(objects),
    ...(leftOut.length > 0 && { leftOut }),
    effects,
    notes,
  };
}

export async function planTransfer(session: Session, transfer: Transfer, input: RunOptions): Promise<PlanReport> {
  const logNotes = transfer.fromLog ? await checkLog(session, transfer, input) : [];
  const ends = await openEnds(session, transfer, input);
  const planning = await inspectEnds(ends, { ...input, peek: true });
  const plan = await makePlan(planning);
  const notes = [...logNotes, ...(await checkGivenTypes(plan, ends.destination)), ...plan.notes];
  const counts = input.survey ? await countNarrowedRows(plan.tables, planning) : undefined;
  const report = reportPlan({ ...plan, notes }, ends.destination.fingerprint === undefined, counts);
  if (!input.survey) return report;
  const deadline = Date.now() + SURVEY_MS;
  const suggestions = await suggestCasts(plan.tables, planning, deadline);
  return { ...report, suggestions, notes: [...report.notes, ...(await misfitNotes(plan.tables, planning, deadline))] };
}

export async function describeTables(session: Session, choice: Omit<Transfer, 'to'>): Promise<Table[]> {
  const source = await session.openSource(choice.from);
  const { request } = await findScope(choice, source);
  return (await source.snapshot({ ...request, peek: true })).tables;
}

/** Rules with wildcards come out under the names of the tables and columns that they apply to. */
export async function tableSettings(
  session: Session,
  choice: Omit<Transfer, 'to'>,
): Promise<(TableShape & { source: string })[]> {
  const source = await session.openSource(choice.from);
  // Parameters stay as they are written, so they need no values.
  const { chosen, request } = await findScope({ ...choice, parameters: undefined }, source);
  const hasPatterns = chosen.some(
    ({ shape, sweeping }) => sweeping.length > 0 || Object.keys(shape.columns ?? {}).some(hasWildcard),
  );
  const refs = request.tables.map(tableRef);
  const tables = hasPatterns ? (await source.snapshot({ tables: refs, peek: true })).tables : [];
  return chosen.map(({ label, shape, sweeping, load }, at) => {
    const table = tables[at];
    const rules = table && [...columnShapes({ shape: { columns: shape.columns }, sweeping }, table)];
    const columns = rules && { columns: Object.fromEntries(rules.map(([{ name }, rule]) => [name, rule])) };
    return { source: label, ...shape, ...columns, load };
  });
}

export async function previewTable(
  session: Session,
  transfer: Omit<Transfer, 'to'>,
  label: string,
  { values, rows: limit = PREVIEW_ROWS }: PreviewOptions = {},
): Promise<Preview> {
  const source = await session.openSource(transfer.from);
  const tables = transfer.query === undefined ? [label] : [];
  const scope = await findScope({ ...transfer, exclude: [], tables }, source, values);
  const snapshot = await source.snapshot({ ...scope.request, peek: true });
  const table = snapshot.tables[0] as Table;
  const filter = source.runsSql ? undefined : scope.chosen[0]?.shape.filter;
  const { columns } = table;
  const rows: Preview['rows'] = [];
  for await (const batch of snapshot.read({
    table: tableRef(table),
    columns: columns.map(({ name }) => name),
    conditions: filter === undefined ? [] : parseFilter(filter, table, scope.values),
    limit,
  })) {
    const short = (value: string | null, at: number): string | null =>
      value && shortened(columns[at]?.type.kind === 'variant' ? value.slice(1) : value, PREVIEW_CHARACTERS);
    rows.push(...decodeRows(batch).map((row) => row.map(short)));
  }
  return { columns, rows };
}

export async function testEndpoint(session: Session, endpoint: Endpoint, role: Role): Promise<string> {
  if (role === 'source') {
    const source = await session.openSource(endpoint);
    if (source.test) return source.test();
    const { tables } = await source.list();
    return `Connected. The source has ${counted(tables.filter(({ kind }) => kind === 'table').length, 'table')}.`;
  }
  const destination = await session.openDestination(endpoint);
  const state =
    destination.fingerprint === undefined
      ? 'does not exist yet, and will be created'
      : `has ${counted((await destination.inventory()).tables.length, 'table')}`;
  return `Connected to ${destination.product}. The database ${state}.`;
}
