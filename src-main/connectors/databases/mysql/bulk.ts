/**
 * MariaDB can fill an empty table without undo records, and sort its indexes on the way, as its own import tool has it
 * do. This says when that is safe.
 */
import type { Table } from '../../../../src-shared/schema.ts';
import { counterIndex } from './ddl.ts';

/**
 * It could crash the server (MDEV-34703) or its recovery (MDEV-37192). These are the first releases of each long-term
 * series after both were mended.
 */
const SOUND = ['10.11.15', '11.4.9', '11.8.4'];
const SOUND_SINCE = '12.1.2';

/** No number, date or column's overhead takes more. */
const COLUMN_BYTES = 36;
const PAGE_OVERHEAD = 200;

export function hasSoundBulk(release: string): boolean {
  const series = (each: string): string => each.replace(/\.\d+$/, '');
  const first = SOUND.find((each) => series(each) === series(release)) ?? SOUND_SINCE;
  return release.localeCompare(first, 'en', { numeric: true }) >= 0;
}

/** At least what InnoDB takes for a row of so many canonical bytes. A character may take four bytes, and CHAR is padded. */
function storedBytes({ columns }: Table, rowBytes: number): number {
  const padded = columns.map(({ native }) =>
    Number(/^(?:n?char|character|national char\w*|binary) ?\((\d+)/i.exec(native)?.[1] ?? 0),
  );
  return padded.reduce((sum, length) => sum + COLUMN_BYTES + 4 * length, 4 * rowBytes);
}

/**
 * A unique index would go unchecked, and a counter's may be one. And if a value of the first row has to be stored
 * outside its page, as one is from half a page on, the server can wait for ever for a checkpoint that it blocks itself.
 */
export function suitsBulk(table: Table, firstRowBytes: number, pageBytes: number): boolean {
  const isOrdinary = !table.verbatim?.some(({ of, carries }) => carries && of !== 'column');
  return isOrdinary && !counterIndex(table) && storedBytes(table, firstRowBytes) < pageBytes / 2 - PAGE_OVERHEAD;
}
