import pLimit from 'p-limit';
import type { RowDifference, TableComparison, VerifyResult } from '../../../src-shared/report.ts';
import { type Table, type TableRef, tableLabel, tableRef } from '../../../src-shared/schema.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import { nameList } from '../../../src-shared/wording.ts';
import { compareWithCopy } from '../compare/compare.ts';
import type { Side } from '../compare/spelling.ts';
import type { VerifyOptions } from '../engine.ts';
import { findNamed } from '../lookup.ts';
import { identity } from '../names.ts';
import { naturalKeyOf } from '../plan/key.ts';
import { inTarget, windowOf } from '../plan/modes.ts';
import { Shaper } from '../plan/shaper.ts';
import { type Ends, type TablePlan, copied, readRequestOf } from '../plan/types.ts';
import { openEnds } from '../planner/ends.ts';
import { matchRowNumbers } from '../planner/existing.ts';
import { locateCopy, locateTables } from '../planner/locate.ts';
import { draftTables } from '../planner/plan.ts';
import { NULL_FIELD, batchOf, linesOf, rowCount } from '../rows/codec.ts';
import type { Session } from '../session.ts';
import type { Batch, Snapshot } from '../source.ts';
import { typeAfterCast } from '../values/casts.ts';
import { familyOf } from '../values/types.ts';
import { Allowance, DEFAULT_LISTED, Findings } from './findings.ts';

/** Drops the type's letter from the variants in some columns. */
async function* untagged(batches: AsyncIterable<Batch>, columns: boolean[]): AsyncGenerator<Batch> {
  const untag = (field: string, at: number): string => (columns[at] && field !== NULL_FIELD ? field.slice(1) : field);
  for await (const batch of batches) {
    const lines = linesOf(batch, 'latin1').map((line) => line.split('\t').map(untag).join('\t'));
    yield batchOf(lines, 'latin1');
  }
}

interface Verifying extends Pick<VerifyOptions, 'onDifference'> {
  session: Session;
  ends: Ends;
  /** The destination, read as a source. */
  copy: Snapshot;
  allowance: Allowance;
}

/** The rows at each end, for a table whose content cannot be compared. One column is enough to read. */
async function countEnds(
  plan: TablePlan,
  table: Table | undefined,
  { ends, copy }: Verifying,
): Promise<Record<Side, number>> {
  const ours = readRequestOf({ ...plan, window: windowOf(plan, ends.scope.values) });
  const theirs = table && { table: tableRef(table), columns: table.columns.slice(0, 1).map(({ name }) => name) };
  return {
    source: await rowCount(ends.snapshot.read({ ...ours, columns: ours.columns.slice(0, 1) })),
    destination: theirs ? await rowCount(copy.read(theirs)) : 0,
  };
}

async function compareTable(plan: TablePlan, table: Table | undefined, verifying: Verifying): Promise<TableComparison> {
  const { session, ends, copy, allowance, onDifference } = verifying;
  const names = { source: plan.chosen.label, destination: tableLabel(table ?? plan.target) };
  const unmatched = async (difference: string): Promise<TableComparison> => ({
    ...names,
    ...new Findings({ columns: [], key: [] }).result(await countEnds(plan, table, verifying)),
    differences: [difference],
  });
  if (!table) {
    const absent = await unmatched('The destination has no such table.');
    return { ...absent, missing: absent.sourceRows, unlisted: absent.sourceRows };
  }
  const columns = matchRowNumbers(plan, table);
  const found = plan.columns.map(({ to }) => findNamed(columns, to.name, ({ name }) => name));
  const missing = plan.columns.filter((_, at) => !found[at]).map(({ to }) => to.name);
  if (missing.length > 0) return unmatched(`The destination's table lacks ${nameList(missing)}.`);

  const variants = plan.columns.map((column, at) => {
    const { name, type, native, encoding, anyBytes } = found[at] ?? column.to;
    const own = typeAfterCast(column);
    // The text 007 is not the number 7, unless the transfer asks for that.
    const isParsed = own.kind === 'text' && familyOf(type) === 'number' && !column.isRetyped;
    // Where the destination keeps a value as text, the source's type says which spellings are one value.
    const isLoose =
      type.kind === 'variant'
        ? own.kind !== 'variant'
        : type.kind === 'text' && !['text', 'variant', 'binary'].includes(own.kind);
    const compared = isLoose || isParsed ? own : type;
    column.to = { ...column.to, name, native, encoding, anyBytes, type: compared, generatedSql: undefined };
    return isLoose && type.kind === 'variant';
  });

  const window = windowOf(plan, ends.scope.values);
  const shaper = new Shaper(plan, ends.destination.capabilities.values, 'compare');
  const theirs = {
    table: tableRef(table),
    columns: plan.columns.map(({ to }) => to.name),
    asBytes: shaper.asBytes('to'),
    conditions: inTarget(plan, window),
  };
  const key = plan.chosen.load.key?.length
    ? plan.chosen.load.key.map((name) => copied(plan, name, 'key'))
    : (naturalKeyOf(plan) ?? []);
  const places = key.map((column) => plan.columns.indexOf(column));
  const matching = { columns: plan.columns, key: places, mayBeRounded: true };
  const tell = onDifference && ((row: RowDifference): void => onDifference({ table: names.source, ...row }));
  const findings = new Findings(matching, allowance, tell);
  const { rows } = await compareWithCopy({
    ...session,
    matching,
    snapshot: ends.snapshot,
    request: readRequestOf({ ...plan, window }, shaper.asBytes('from')),
    shaper,
    readCopy: () => (variants.includes(true) ? untagged(copy.read(theirs), variants) : copy.read(theirs)),
    estimatedRows: plan.source.estimatedRows || table.estimatedRows,
    report: findings.report,
  });
  return { ...names, ...findings.result(rows) };
}

/** Reads the destination as a source, and compares each table with the one that the transfer would write. */
export async function verifyTransfer(
  session: Session,
  transfer: Transfer,
  options: VerifyOptions,
): Promise<VerifyResult> {
  const opened = await openEnds(session, transfer, options);
  const request = { ...opened.scope.request, dialect: opened.destination.dialect };
  const { names } = opened.destination.capabilities;
  const { scope, inventory } = await locateCopy(opened);
  // The rows may have been loaded in any mode, since a comparison is told of none.
  const targets = locateTables(scope, inventory, opened.address, names, () => true);
  const snapshot = await opened.source.snapshot(request);
  const ends = { ...opened, scope, targets, snapshot, sameVendor: opened.source.dialect === request.dialect };
  const plans = draftTables(ends);

  const reader = await session.openSource(transfer.to);
  const listing = await reader.list();
  // As a source, the destination may take another schema for its default.
  const asWritten = ({ schema = listing.defaultSchema, name }: TableRef): string =>
    identity({ schema: schema === names.defaultSchema ? undefined : schema, name }, names);
  const wanted = new Set(plans.map(({ target }) => identity(target, names)));
  const copy = await reader.snapshot({
    tables: listing.tables.filter((table) => wanted.has(asWritten(table))).map(tableRef),
    dialect: ends.source.dialect,
  });
  const copies = new Map(copy.tables.map((table) => [asWritten(table), table]));

  const allowance = new Allowance(options.maxDifferences ?? DEFAULT_LISTED, options.maxDifferencesPerTable);
  const verifying = { session, ends, copy, allowance, onDifference: options.onDifference };
  const tables = await pLimit(Math.min(ends.snapshot.streams, copy.streams)).map(plans, async (plan) => {
    session.signal.throwIfAborted();
    const result = await compareTable(plan, copies.get(identity(plan.target, names)), verifying);
    const verdict = result.differences.length === 0 ? 'is the same' : 'differs';
    options.onProgress?.({ type: 'status', message: `"${result.source}" ${verdict}.` });
    return result;
  });
  return { same: tables.every(({ differences }) => differences.length === 0), tables };
}
