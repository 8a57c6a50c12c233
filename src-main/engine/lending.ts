/**
 * Between two files of one vendor, the source may lend the destination its file, or a copy. The destination then takes
 * tables straight from that, and their rows never pass through the engine.
 */
import { type ForeignKey, type TableRef, tableKey } from '../../src-shared/schema.ts';
import type { Snapshot } from './source.ts';

export interface Borrower {
  /** It holds a borrowed file until it commits. This says that it waits for nobody before that. */
  isBrief(): boolean;
  /**
   * Opens the file at `path` and holds it as it is now. A copy may be removed as soon as this resolves. False if it
   * cannot. `original` names the source's own file in messages.
   */
  borrow(path: string, original: string): Promise<boolean>;
}

export interface Loan {
  /** Nobody has looked at their values, so their columns' types are only the declared ones. They must not be read. */
  tables: TableRef[];
  /** Those of a lent table's foreign keys that all its rows meet. */
  metKeys(table: TableRef): Promise<ForeignKey[]>;
}

export function isLent({ loan }: Snapshot, table: TableRef): boolean {
  return loan?.tables.some((each) => tableKey(each) === tableKey(table)) ?? false;
}

/** The names of those of `keys`, a new table's, that the rows of its lent `source` meet. */
export async function metInLoan({ loan }: Snapshot, source: TableRef, keys: ForeignKey[]): Promise<string[]> {
  const meaningOf = ({ columns, parent, parentColumns }: ForeignKey): string =>
    JSON.stringify([columns, tableKey(parent), parentColumns]);
  const met = ((await loan?.metKeys(source)) ?? []).map(meaningOf);
  return keys.filter((key) => met.includes(meaningOf(key))).map(({ name }) => name);
}
