import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { scratchFolder } from '../../../../test-support/scratch.ts';
import { bareTable } from '../../kit/sql/reading.ts';
import { fileFingerprint, openDatabase } from './connection.ts';
import { Scanner } from './scanner.ts';

const ROWS = 100_000;
/** Enough of them for threads. Only the rows at the very ends, and one between, meet any. */
const sought = Array.from({ length: 60 }, (_, at) => [1, ROWS, 54_321][at] ?? -at);
const expected = sought.map((value) => value > 0);

function numbersFile(rowid: string, value = 'n') {
  const db = openDatabase(join(scratchFolder(), 'numbers.db'), {});
  db.exec(`CREATE TABLE t (n); WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s LIMIT ${ROWS})
    INSERT INTO t (rowid, n) SELECT ${rowid}, ${value} FROM s`);
  onTestFinished(() => void db.close());
  return db;
}

function ask(path: string, meanwhile?: () => void) {
  const db = openDatabase(path, { readonly: true });
  const scanner = new Scanner(db, fileFingerprint(path), new AbortController().signal);
  onTestFinished(() => void (scanner.close(), db.close()));
  db.exec('BEGIN; SELECT 1 FROM t LIMIT 1');
  meanwhile?.();
  const relation = { table: { ...bareTable({ name: 't' }), estimatedRows: ROWS }, from: 't' };
  return scanner.ask([{ relation, tests: sought.map((value) => `n = ${value}`) }]);
}

test.each(['n', `CASE n WHEN 1 THEN ${-(2n ** 63n)} WHEN ${ROWS} THEN ${2n ** 63n - 1n} ELSE n END`])(
  'every row is looked at, with rowids of %s',
  async (rowid) => {
    expect(await ask(numbersFile(rowid).name)).toEqual(expected);
  },
);

test('the answers are those of the snapshot when the file is written meanwhile', async () => {
  const writer = numbersFile('n');
  writer.pragma('journal_mode = WAL');
  expect(await ask(writer.name, () => writer.exec('UPDATE t SET n = -9'))).toEqual(expected);
});

test('the answers are those of the snapshot when the file is replaced meanwhile', async () => {
  const [{ name }, other] = [numbersFile('n'), numbersFile('n', '-9')];
  expect(await ask(name, () => renameSync(other.name, name))).toEqual(expected);
});
