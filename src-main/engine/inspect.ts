/** What the engine can tell of a transfer and its ends, changing nothing. */
import type { Endpoint, Role } from '../../src-shared/endpoint.ts';
import type { PlanReport, Preview } from '../../src-shared/report.ts';
import { type Table, tableRef } from '../../src-shared/schema.ts';
import type { RunInput, TableShape, Transfer } from '../../src-shared/transfer.ts';
import { hasWildcard } from '../../src-shared/wildcards.ts';
import { counted, shortened } from '../../src-shared/wording.ts';
import type { PreviewOptions } from './engine.ts';
import { parseFilter } from './filter.ts';
import { findScope } from './plan/scope.ts';
import { columnShapes } from './plan/shapes.ts';
import { openEnds, inspectEnds } from './planner/ends.ts';
import { checkGivenTypes } from './planner/given-types.ts';
import { SURVEY_MS, misfitNotes } from './planner/misfits.ts';
import { countNarrowedRows } from './planner/narrowed-rows.ts';
import { makePlan } from './planner/plan.ts';
import { reportPlan } from './planner/report.ts';
import { suggestCasts } from './planner/suggestions.ts';
import { decodeRows } from './rows/codec.ts';
import type { Session } from './session.ts';

const PREVIEW_ROWS = 100;
const PREVIEW_CHARACTERS = 300;

export async function planTransfer(
  session: Session,
  transfer: Transfer,
  address: string,
  input: RunInput & { survey?: boolean },
): Promise<PlanReport> {
  const ends = await openEnds(session, await session.openSource(transfer.from), transfer, input);
  const planning = await inspectEnds(ends, transfer, address, { ...input, peek: true });
  const plan = await makePlan(planning);
  const notes = [...(await checkGivenTypes(plan, ends.destination)), ...plan.notes];
  const counts = input.survey ? await countNarrowedRows(plan.tables, planning) : undefined;
  const report = reportPlan({ ...plan, notes }, ends.destination.fingerprint === undefined, counts);
  if (!input.survey) return report;
  const deadline = Date.now() + SURVEY_MS;
  const suggestions = await suggestCasts(plan.tables, planning, deadline);
  return { ...report, suggestions, notes: [...report.notes, ...(await misfitNotes(plan.tables, planning, deadline))] };
}

export async function describeTables(
  session: Session,
  choice: Pick<Transfer, 'from' | 'tables' | 'query'>,
): Promise<Table[]> {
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
  const scope = await findScope(
    { ...transfer, exclude: [], tables: transfer.query === undefined ? [label] : [] },
    source,
    values,
  );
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
