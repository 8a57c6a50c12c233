/**
 * Keeps the destination's triggers from changing rows that are loaded into existing tables. They are suspended where
 * the vendor and the login can do that inside the transaction. Otherwise they fire, and the rows are checked afterwards.
 */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { advised, remedy } from '../../../../src-shared/remedies.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { type Column, type TableRef, tableLabel } from '../../../../src-shared/schema.ts';
import { nameList } from '../../../../src-shared/wording.ts';
import type { CommitRequest, StageRequest } from '../../../engine/destination.ts';
import { mentionOf } from '../../../engine/names.ts';
import { gather, listed, partOf } from '../../../engine/notes.ts';
import { summarizeBatches } from '../../../engine/rows/hashes.ts';
import type { Batch } from '../../../engine/source.ts';
import { valueColumns } from '../../../engine/sync/change-set.ts';
import type { Dialect } from './dialect.ts';
import { mergeParts } from './merging.ts';
import { batchColumns, whereSql } from './reading.ts';

/** An enabled trigger, or a rule, of a table that gets rows. */
export interface LiveTrigger {
  table: TableRef;
  name: string;
  /** Its code, if the login may read that. */
  body?: string;
  /** Absent where it cannot be turned off for one transaction. */
  suspension?: { off: string; on: string };
  /** A run copied it from the source, where it has fired for these rows already. So suspending it needs no note. */
  isCopied?: boolean;
}

/** Staged rows, and the existing table that they enter. `staging` and `live` are names in SQL. */
export interface Load {
  request: StageRequest;
  staging: string;
  live: string;
}

/** The commit's transaction. */
export interface Transaction {
  dialect: Dialect;
  run(statements: string[]): Promise<unknown> | void;
  /** `rest` is `FROM …`. */
  read(columns: Column[], rest: string): AsyncIterable<Batch>;
}

/** Selections of rows, each a `FROM …`. After the load, `live` holds its `untouched` rows and the `staged` ones. */
interface Comparison {
  live: string;
  staged: string;
  /** Read before the load: the rows of `all`, less those of `overwritten`. */
  untouched?: { all: string; overwritten?: string };
}

/** Covers as few of the table's other rows as can be, unless a trigger may have changed those too. */
function comparisonOf(dialect: Dialect, { request, staging, live }: Load, isWhole: boolean): Comparison {
  const { table, merge } = request;
  const { sameKey, written } = mergeParts(dialect, request, staging);
  const [all, staged] = [`FROM ${live} t`, `FROM ${written}`];
  const matched = sameKey && `EXISTS (SELECT 1 FROM ${staging} s WHERE ${sameKey})`;
  const range = merge?.remove && whereSql(dialect, table, merge.remove);
  if (range === '' || (range && !isWhole)) return { live: all + range, staged: staged + range };
  if (isWhole) {
    const overwritten = range
      ? `${all}${range}${matched ? ` OR ${matched}` : ''}`
      : matched && `${all} WHERE ${matched}`;
    return { live: all, staged, untouched: { all, overwritten } };
  }
  if (matched) return { live: `${all} WHERE ${matched}`, staged };
  const anchor = table.columns.find(
    ({ type, nullable }) => !nullable && ['integer', 'uuid', 'timestamp'].includes(type.kind),
  );
  const name = anchor && dialect.name(anchor.name);
  const near = name ? `${all} WHERE t.${name} IN (SELECT ${name} ${staged})` : all;
  return { live: near, staged, untouched: { all: near } };
}

function changedRowsError({ table }: StageRequest, firing: LiveTrigger[], isAllowed: boolean): DataPortalError {
  const label = tableLabel(table);
  const names = nameList(firing.map((trigger) => `${tableLabel(trigger.table)}.${trigger.name}`));
  const cause = isAllowed
    ? advised` The triggers ${names} fired. To keep what they write, ${remedy('do not verify the load', { option: 'verify', value: false })}.`
    : advised` The triggers ${names} fired, since this login or server cannot suspend them. Change them, take a snapshot, or ${remedy('keep what they write', { option: 'fireTriggers', value: true })}.`;
  const message = advised`The rows of "${label}" differed from the source once they were loaded, so nothing was changed.${firing.length > 0 ? cause : ''}`;
  return new DataPortalError('mismatch', message, { tables: [label] });
}

const OUTCOMES = {
  suspended: advised`The destination's triggers were suspended for the load, as they are unless you ${remedy('let them fire', { option: 'fireTriggers', value: true })}`,
  checked: "The destination's triggers fired, and the loaded rows were checked afterwards",
  unchecked: "The destination's triggers fired, so the loaded rows may differ from the source",
};

/**
 * Call it in the commit's transaction, before the first row moves. Call the function that it gives once all triggers
 * have had their turn. That fails if the tables do not hold the staged rows, and says what became of the triggers.
 */
export async function guardLoads(
  transaction: Transaction,
  loads: Load[],
  triggers: LiveTrigger[],
  { fireTriggers = false, verify = false }: Pick<CommitRequest, 'fireTriggers' | 'verify'>,
): Promise<() => Promise<Note[]>> {
  const suspended = fireTriggers ? [] : triggers.filter(({ suspension }) => suspension);
  const firing = triggers.filter((trigger) => !suspended.includes(trigger));
  const isChecked = verify || (firing.length > 0 && !fireTriggers);
  const checksumOf = async ({ request }: Load, rest?: string): Promise<bigint> => {
    if (rest === undefined) return 0n;
    const read = batchColumns(request.table, valueColumns(request), request.asBytes);
    const types = read.map(({ type }) => type);
    return BigInt((await summarizeBatches(transaction.read(read, rest), types)).checksum);
  };

  await transaction.run(suspended.flatMap(({ suspension }) => suspension?.off ?? []));
  const checks: { load: Load; comparison: Comparison; untouched: bigint }[] = [];
  for (const load of isChecked ? loads : []) {
    const { table, merge } = load.request;
    // Rows that are only inserted, with no trigger at work, are the staged ones.
    if (firing.length === 0 && !merge?.key) continue;
    const isWhole = firing.some(({ body = '' }) => mentionOf(table.name).test(body));
    const comparison = comparisonOf(transaction.dialect, load, isWhole);
    const { all, overwritten } = comparison.untouched ?? {};
    checks.push({ load, comparison, untouched: (await checksumOf(load, all)) - (await checksumOf(load, overwritten)) });
  }

  return async () => {
    for (const { load, comparison, untouched } of checks) {
      const expected = untouched + (await checksumOf(load, comparison.staged));
      if ((await checksumOf(load, comparison.live)) !== expected)
        throw changedRowsError(load.request, firing, fireTriggers);
    }
    await transaction.run(suspended.flatMap(({ suspension }) => suspension?.on ?? []));
    const noted = triggers.filter((trigger) => !trigger.isCopied || !suspended.includes(trigger));
    const notes = noted.map((trigger) => {
      const outcome = suspended.includes(trigger) ? 'suspended' : isChecked ? 'checked' : 'unchecked';
      return [outcome, partOf(tableLabel(trigger.table), trigger.name)] as const;
    });
    // A trigger of a partitioned table is listed for each partition.
    const distinct = new Map(notes.map((note) => [note.join(), note]));
    return gather([...distinct.values()].map(([outcome, item]) => listed('caution', OUTCOMES[outcome], item)));
  };
}
