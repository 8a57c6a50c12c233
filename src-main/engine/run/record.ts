import { recordOlderRows } from '../incremental/older-rows.ts';
import type { Watermark } from '../ledger.ts';
import type { Written } from '../plan/ownership.ts';
import { type Planning, type TablePlan, loadedColumns } from '../plan/types.ts';
import { sourceProof } from '../planner/unchanged.ts';
import type { Loaded } from './loading.ts';

async function watermarkOf(
  plan: TablePlan,
  value: string | undefined,
  planning: Planning,
): Promise<Watermark | undefined> {
  if (!plan.cursor || value === undefined) return undefined;
  const { column, basis } = plan.cursor;
  const columns = loadedColumns(plan).map(({ to }) => to.name);
  return { column: column.name, basis, value, columns, older: await recordOlderRows(plan, value, planning) };
}

/** Adds what the next run needs to know of each table: its watermark, or the proof by which it may be kept. */
export async function recordLoads(written: Written[], loaded: Loaded[], planning: Planning): Promise<Written[]> {
  const halves = written.map(({ plan }) => (plan.proof ? undefined : sourceProof(plan, planning)));
  const fresh = written.filter((_, at) => halves[at]).map(({ plan }) => plan.target);
  const marks = (fresh.length > 0 ? await planning.destination.changeDetector?.marks(fresh) : undefined)?.values();
  const watermarks = await Promise.all(
    written.map(({ plan }, at) => watermarkOf(plan, loaded[at]?.watermark, planning)),
  );
  return written.map((each, at) => {
    const [half, { rows, plan }] = [halves[at], loaded[at] as Loaded];
    const proof = half && { ...half, rows, destination: marks?.next().value as string };
    return { ...each, plan, watermark: watermarks[at], proof: each.plan.proof ?? proof };
  });
}
