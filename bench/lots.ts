// A table of five columns, for the benchmarks of files. The shop's largest table would not fit into a sheet.
import { utils, write } from '@e965/xlsx';
import type { TestDatabase } from '../test-support/index.ts';

const HEADER = ['id', 'product', 'price', 'day', 'label'];

type Row = (string | number)[];

export function lotRows(count: number): Row[] {
  return Array.from({ length: count }, (_, at) => {
    const day = new Date(Date.UTC(2022, 0, 1 + (at % 1000))).toISOString().slice(0, 10);
    return [at + 1, 1 + ((at * 104_729) % 10_000), ((at * 37) % 100_000) / 100, day, `lot-${at * 977}`];
  });
}

export function lotsAsCsv(rows: Row[]): string {
  return [HEADER, ...rows].map((row) => `${row.join()}\n`).join('');
}

export function lotsAsWorkbook(rows: Row[]): Buffer {
  const book = utils.book_new(utils.aoa_to_sheet([HEADER, ...rows], { dense: true }), 't');
  return write(book, { type: 'buffer', compression: true }) as Buffer;
}

/** What is wrong with the table `t` of a PostgreSQL database. */
export async function lotDifferences(copy: TestDatabase, rows: Row[]): Promise<string[]> {
  const found = await copy.query('SELECT id, product, trim_scale(price::numeric), day, label FROM t ORDER BY id');
  if (found.length !== rows.length) return ['count'];
  return rows.every((row, at) => row.join('|') === found[at]) ? [] : ['values'];
}
