/** Proves a translation: the source runs its own SQL in its snapshot, the destination ours on the staged rows. */
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { Column, LogicalType } from '../../../src-shared/schema.ts';
import { counted } from '../../../src-shared/wording.ts';
import { fieldSpellings } from '../compare/spelling.ts';
import { Shaper } from '../plan/shaper.ts';
import type { ColumnPlan, Planning, Running } from '../plan/types.ts';
import { exactLinesOf } from '../rows/codec.ts';
import type { Batch } from '../source.ts';
import { type Query, Untranslatable, type ValueType, partsIn, uses } from '../translation/tree.ts';
import type { Trial } from '../translation/types.ts';
import type { PlannedCopies } from './copies.ts';
import { Tally, closenessOf } from './tally.ts';
import { translatorOf } from './translator.ts';

export const DEFAULT_PROOF_SECONDS = 30;

/** Floats, and quotients without a fixed number of digits, must agree to 12 digits, or to 6 if they come from 4-byte floats. */
const [TOLERANCE, SINGLE_TOLERANCE] = [1e-12, 1e-6];

function logicalType({ kind }: ValueType): LogicalType {
  if (kind === 'integer' || kind === 'decimal') return { kind: 'decimal' };
  if (kind === 'float') return { kind, bytes: 8 };
  if (kind === 'time' || kind === 'timestamp' || kind === 'instant') return { kind, precision: 6 };
  return kind === 'boolean' || kind === 'date' || kind === 'uuid' ? { kind } : { kind: 'text' };
}

/** A table's column is read and converted as it is for the copy. */
function columnPlan(type: ValueType, copies: PlannedCopies): ColumnPlan {
  const readable = (column: Column): Column => ({
    ...column,
    nullable: true,
    generatedSql: undefined,
    encoding: undefined,
  });
  if (type.origin) {
    const plan = copies.column(type.origin.table, type.origin.column);
    return { ...plan, from: readable(plan.from), to: readable(plan.to) };
  }
  const column: Column = { name: '', type: logicalType(type), native: '', nullable: true };
  return { from: column, to: column, needs: column.type, fixed: true, onMisfit: 'fail', nullsZeroDates: false };
}

/** The query, and those of all the views below it. */
function queriesBelow(query: Query, copies: PlannedCopies): Query[] {
  const found = new Set([query]);
  for (const each of found)
    for (const part of partsIn(each)) if (part.node === 'view') found.add(copies.view(part.view).query);
  return [...found];
}

function toleranceOf(queries: Query[], copies: PlannedCopies): number {
  const origins = queries.flatMap(partsIn).flatMap((part) => (part.node === 'column' && part.type.origin) || []);
  const types = origins.map(({ table, column }) => copies.column(table, column).from.type);
  return types.some((type) => type.kind === 'float' && type.bytes === 4) ? SINGLE_TOLERANCE : TOLERANCE;
}

/** Undefined if the translation holds, and otherwise the reason to leave it out. */
export async function disproof(
  { probe, query }: Trial,
  copies: PlannedCopies,
  running: Running,
  seconds: number,
): Promise<string | undefined> {
  const { reader, writer } = await translatorOf(running);
  const deadline = Date.now() + seconds * 1000;
  const columns = query.columns.map(({ type }) => columnPlan(type, copies));
  const queries = queriesBelow(query, copies);
  const how = { tolerance: toleranceOf(queries, copies), isRandom: uses(query, 'randomUuid') };
  const closeness = query.columns.map(({ type }) => closenessOf(type, how));
  const withClock = queries.some((each) => uses(each, 'now'));
  let [side, now] = ['source' as 'source' | 'destination', undefined as string | undefined];

  const tally = async (batches: AsyncIterable<Batch>, shape = (batch: Batch): Batch => batch): Promise<Tally> => {
    const [sums, spell] = [new Tally(closeness), fieldSpellings(columns, side)];
    for await (const batch of batches) {
      running.signal.throwIfAborted();
      if (Date.now() >= deadline) throw new DataPortalError('failed', 'The time is up.');
      for (const line of exactLinesOf(shape(batch)))
        sums.add(line.split('\t').map((field, at) => spell[at]?.(field) ?? field));
    }
    return sums;
  };
  // Both ends take the source's clock for the present.
  const withoutClock = ({ data, rows }: Batch): Batch => {
    const text = data.toString('latin1');
    now ??= /^[^\t\n]+/.exec(text)?.[0];
    return { rows, data: Buffer.from(text.replace(/(?<=^|\n)[^\t\n]+\t/g, ''), 'latin1') };
  };

  try {
    const chosen = { ...running.scope.chosen[0], label: 'proof' } as Planning['scope']['chosen'][number];
    const source = { name: '', columns: columns.map(({ from }) => from), indexes: [], foreignKeys: [], checks: [] };
    const shaper = new Shaper({ chosen, source, columns }, running.destination.capabilities.values, 'compare');
    const expected = await tally(reader.read(probe, { columns: source.columns, deadline, withClock }), (batch) =>
      shaper.shapeBatch(withClock ? withoutClock(batch) : batch),
    );
    side = 'destination';
    const context = { copies, cautions: new Set<string>() };
    const found = await tally(writer.read(query, context, { columns: columns.map(({ to }) => to), deadline, now }));
    return found.equals(expected) ? undefined : "its translation does not give the source's results";
  } catch (error) {
    running.signal.throwIfAborted();
    if (error instanceof Untranslatable) return error.message;
    if (!(error instanceof DataPortalError)) throw error;
    if (Date.now() >= deadline) return `its proof takes longer than ${counted(Math.ceil(seconds), 'second')}`;
    if (['interrupted', 'unreachable', 'cancelled'].includes(error.kind)) throw error;
    return `${side === 'source' ? 'the source cannot run it' : 'the destination refuses its translation'}. ${error.message}`;
  }
}
