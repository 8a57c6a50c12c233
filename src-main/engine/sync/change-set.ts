/**
 * A change set is rows to write and keys to delete. It is staged like any other rows, through the destination's bulk
 * path: each row gets one more column, which says what it does, and a deletion has NULL in all but its key.
 */
import type { Column } from '../../../src-shared/schema.ts';
import type { Capabilities, StageRequest } from '../destination.ts';
import { LEDGER_TABLE } from '../ledger.ts';
import { NULL_FIELD, batchOf, linesOf } from '../rows/codec.ts';
import type { Batch } from '../source.ts';

export const CHANGE_COLUMN = `${LEDGER_TABLE}_change`;

/**
 * - `insert`: the merge fails if the table has the key already.
 * - `upsert`: the row is updated, or inserted if the table lacks it.
 * - `delete`: the row is deleted, if the table has it.
 */
export const CHANGE_LETTERS = { insert: 'i', upsert: 'u', delete: 'd' } as const;
export type ChangeKind = keyof typeof CHANGE_LETTERS;

/** Rows that are spelt for the destination. A change set has one change for each key, in any order. */
export interface RowChange {
  kind: ChangeKind;
  /** All loaded columns. For `delete`, only those of the merge's key, in the key's order. */
  rows: Batch;
  /** These deletions have all loaded columns too, for the sake of a type that refuses NULL even in staging. */
  areWhole?: boolean;
}

export interface ChangeSetFacts {
  /** May be true though none follow. */
  hasDeletes: boolean;
  /** The merge fails, as a `constraint` error, unless it inserts and deletes just so many rows. */
  expected?: { inserted: number; deleted: number };
}

/** The staged columns that the existing table has too. */
export function valueColumns({ columns, merge }: StageRequest): string[] {
  return merge?.changeSet ? columns.slice(0, -1) : columns;
}

/** Turns the request for a merge by key into one for a change set, and the changes into its batches. */
export function stageableChanges(
  request: StageRequest,
  changes: ChangeSetFacts & AsyncIterable<RowChange>,
  capabilities: Capabilities,
): { request: StageRequest; batches: AsyncGenerator<Batch> } {
  const { table, columns, merge = { add: [], alter: [] }, sourceTypes } = request;
  const { key = [] } = merge;
  const { native, type } = capabilities.typeFor({ kind: 'text', length: 1 });
  const marker: Column = { name: CHANGE_COLUMN, native, type, nullable: false };
  const staged = table.columns.map((column) =>
    key.includes(column.name) ? column : { ...column, nullable: true, implicit: undefined },
  );
  const places = columns.map((name) => key.indexOf(name));
  const widened = (line: string): string => {
    const fields = line.split('\t');
    return places.map((place) => fields[place] ?? NULL_FIELD).join('\t');
  };

  async function* batches(): AsyncGenerator<Batch> {
    for await (const { kind, rows, areWhole } of changes) {
      if (rows.rows === 0) continue;
      const lines = linesOf(rows, 'latin1').map((line) => (kind === 'delete' && !areWhole ? widened(line) : line));
      const marked = lines.map((line) => `${line}\t${CHANGE_LETTERS[kind]}`);
      yield batchOf(marked, 'latin1');
    }
  }
  return {
    request: {
      ...request,
      table: { ...table, columns: [...staged, marker] },
      columns: [...columns, CHANGE_COLUMN],
      sourceTypes: sourceTypes && [...sourceTypes, type],
      merge: { ...merge, changeSet: { hasDeletes: changes.hasDeletes, expected: changes.expected } },
    },
    batches: batches(),
  };
}
