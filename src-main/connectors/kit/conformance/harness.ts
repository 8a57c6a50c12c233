import { expect } from 'vitest';
import type { ColumnShape } from '../../../../src-shared/transfer.ts';
import { type TestDatabase, type Vendor, absentDatabase } from '../../../../test-support/index.ts';
import {
  type End,
  type TransferOptions,
  copy,
  engine,
  failureOf,
  transferOf,
  vendors,
} from '../../../../test-support/transfers.ts';

export const routes = vendors.flatMap((from) => vendors.map((to) => [from, to] as const));

/** A database as the engine and as the vendor's own client reach it. */
export interface Database extends End {
  /** Runs SQL and commits it. Gives one string a row: columns joined by `|`, a null written NULL. */
  query(sql: string): Promise<string[]>;
}

/** What `verify` finds, which is nothing for a faithful copy. */
export async function differences(from: End, to: End, options?: TransferOptions) {
  const { tables } = await engine.verify(transferOf(from, to, options));
  return tables.flatMap((table) => table.differences.map((difference) => `${table.source}: ${difference}`));
}

/** Copies into a new database, and requires both kinds of verification to find the copy faithful. */
export async function copied(
  from: End,
  target: Vendor | Pick<TestDatabase, 'url' | 'query'>,
  options: TransferOptions = {},
) {
  const to = (typeof target === 'string' ? absentDatabase(target) : target) as TestDatabase;
  const { notes } = await copy(from, to, { verify: true, ...options });
  expect(await differences(from, to, options)).toEqual([]);
  return { ...to, notes: notes.map(({ message }) => message) };
}

/** The message with which a copy into a new database fails, leaving none behind. */
export async function refused(from: End, vendor: Vendor, options?: TransferOptions) {
  const to = absentDatabase(vendor);
  const { message } = await failureOf(copy(from, to, options));
  expect(await to.exists()).toBe(false);
  return message;
}

/** Options that shape one column of the table `t`. */
export function shaped(column: string, shape: ColumnShape): TransferOptions {
  return { shapes: { t: { columns: { [column]: shape } } } };
}
