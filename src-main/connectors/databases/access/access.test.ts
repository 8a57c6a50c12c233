import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import MDBReader from 'mdb-reader';
import { describe, expect, test } from 'vitest';
import type { Column, LogicalType } from '../../../../src-shared/schema.ts';
import { absentDatabase, missing, runProgram, samplePath, scratchFolder } from '../../../../test-support/index.ts';
import { copy, databaseWith, failureOf } from '../../../../test-support/transfers.ts';
import { encodeRows } from '../../../engine/rows/codec.ts';
import { findConnector } from '../../endpoints.ts';
import { copied } from '../../kit/conformance/harness.ts';
import { Ddl } from '../../kit/sql/ddl.ts';
import { foreignKeySql } from '../../kit/sql/keys.ts';
import { bareTable } from '../../kit/sql/reading.ts';
import type { Field } from './definition.ts';
import { typeOf } from './fields.ts';
import type { AccessFile } from './file.ts';
import { capabilities, columnSql, defaultSql, dialect, insertSql } from './sql.ts';
import { Tally } from './tally.ts';

const sample = (name: string) => ({ url: samplePath(`access-jackcess/${name}`) });
const related = ['indexTestV1997.mdb', 'indexTestV2003.mdb', 'indexTestV2010.accdb'];

describe.skipIf(missing('samples', 'mdbtools', 'postgres', 'sqlite'))('reading Access', () => {
  test.each([...related, 'testV2010.accdb'])('%s has the tables and values that mdbtools finds', async (name) => {
    const { url } = sample(name);
    const to = await copied({ url }, 'postgres');
    const tables = (await runProgram('mdb-tables', ['-1', url])).trim().split('\n');
    expect((await to.query("SELECT tablename FROM pg_tables WHERE tablename LIKE 'Table%'")).sort()).toEqual(
      tables.sort(),
    );
    const plain = (cell: string) =>
      /^-?[\d.]+(e[+-]\d+)?$/.test(cell) ? String(Number(cell)) : cell.toLowerCase().replace(/^\{|\}$/g, '');
    const rowsOf = (lines: string[]) =>
      lines.map((line) => line.split('|').map((cell) => plain({ t: '1', f: '0' }[cell] ?? cell))).sort();
    for (const table of tables) {
      const theirs = await runProgram('mdb-export', [
        '-H',
        '-Q',
        '--delimiter=|',
        '--null=NULL',
        '-T',
        '%Y-%m-%d %H:%M:%S',
        url,
        table,
      ]);
      expect(rowsOf(await to.query(`SELECT * FROM "${table}"`))).toEqual(rowsOf(theirs.split('\n').slice(0, -1)));
      expect(await to.query(`SELECT count(*) FROM "${table}"`)).toEqual([
        String(new MDBReader(readFileSync(url)).getTable(table).rowCount),
      ]);
    }
  });

  test.each(related)('%s keeps its keys, and its relationships with their actions', async (name) => {
    const to = await copied(sample(name), 'postgres');
    expect(
      await to.query(
        `SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = '"Table1"'::regclass AND contype <> 'n' ORDER BY 1`,
      ),
    ).toEqual([
      'FOREIGN KEY (otherfk1) REFERENCES "Table2"(id) ON DELETE CASCADE',
      'FOREIGN KEY (otherfk2) REFERENCES "Table3"(id) ON UPDATE CASCADE',
      'PRIMARY KEY (id)',
    ]);
  });

  test('counters, defaults and indexes arrive, and rows can be filtered', async () => {
    const to = await copied(sample('testV2010.accdb'), 'postgres', { shapes: { Table1: { filter: 'C = 2' } } });
    expect(await to.query('SELECT "A" FROM "Table1"')).toEqual(['abcdefg']);
    expect(
      await to.query(
        `INSERT INTO "Table3" (b) VALUES ('x') RETURNING a; INSERT INTO "Table1" ("A") VALUES ('x') RETURNING "C"`,
      ),
    ).toEqual(['1', '0']);
    expect(await to.query(`SELECT count(*) FROM pg_indexes WHERE tablename = 'Table1'`)).toEqual(['2']);
  });

  test('a file that is missing, no database or cut short is named, and nothing is written', async () => {
    const [url, to] = [join(scratchFolder(), 'x.mdb'), absentDatabase('sqlite')];
    const messageOf = async () => (await failureOf(copy({ url }, to))).message;
    expect(await messageOf()).toMatch(/x\.mdb does not exist/);
    writeFileSync(url, 'id,name\n');
    expect(await messageOf()).toMatch(/is not an Access database/);
    writeFileSync(url, readFileSync(sample('indexTestV2003.mdb').url).subarray(0, 100_000));
    expect(await messageOf()).toMatch(/is damaged/);
    expect(await to.exists()).toBe(false);
  });
});

test('negative amounts, and dates before 1900, are spelt exactly', () => {
  const spelt = (type: number, write: (bytes: Buffer) => void) => {
    const [bytes, field, file] = [Buffer.alloc(17), { type, precision: 28, scale: 3 } as Field, {} as AccessFile];
    write(bytes);
    return typeOf(field, file).spell(bytes, field, file);
  };
  expect(spelt(5, (bytes) => bytes.writeBigInt64LE(-(2n ** 63n)))).toBe('-922337203685477.5808');
  expect(spelt(8, (bytes) => bytes.writeDoubleLE(-1.25))).toBe('1899-12-29 06:00:00');
  expect(spelt(8, (bytes) => bytes.writeDoubleLE(-657434))).toBe('0100-01-01 00:00:00');
  expect(spelt(16, (bytes) => bytes.set([0x80, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 5]))).toBe('-4294967.301');
});

describe('writing Access', () => {
  const column = (name: string, type: LogicalType): Column => ({ name, nullable: true, ...capabilities.typeFor(type) });

  test.skipIf(process.platform === 'win32' || missing('sqlite'))('says what it needs', async () => {
    const from = await databaseWith('sqlite', 'CREATE TABLE t (n INT)');
    const { message } = await failureOf(copy(from, { url: join(scratchFolder(), 'new.accdb') }));
    expect(message).toMatch(/needs Windows, with Microsoft's Access Database Engine/);
    expect(findConnector('MS Access 2000').id).toBe('access');
  });

  test('statements follow the reference: no pipe in a string or a name, and ON UPDATE before ON DELETE', () => {
    expect(dialect.literal('a|b', { kind: 'text' })).toBe("'a' & Chr(124) & 'b'");
    expect(capabilities.names.mend?.('a|b')).toBe('a_b');
    const key = { name: 'k', columns: ['a'], parent: { name: 'p' }, parentColumns: ['b'] };
    expect(foreignKeySql(dialect, { ...key, onDelete: 'SET NULL', onUpdate: 'CASCADE' }, '[p]')).toMatch(
      /\) ON UPDATE CASCADE ON DELETE SET NULL$/,
    );
  });

  test('defaults are set apart from their table, where they differ, and may be refused', () => {
    const ddl = new Ddl({ dialect, compiler: { columnSql, defaultSql } });
    const tableOf = (...values: (string | undefined)[]) =>
      bareTable(
        { name: 't' },
        values.map((value, at) => ({
          ...column(`c${at}`, { kind: 'boolean' }),
          default: value === undefined ? undefined : { kind: 'value', value },
        })),
      );
    const table = tableOf('t', 'f', undefined);
    expect(ddl.create(table, table.columns)).toBe('CREATE TABLE [t] ([c0] BIT, [c1] BIT, [c2] BIT)');
    expect(ddl.defaults(table)).toHaveLength(2);
    expect(ddl.defaults(table, tableOf('t', 't', 't'))).toMatchObject([
      { sql: ['ALTER TABLE [t] ALTER COLUMN [c1] SET DEFAULT False'], refused: { kind: 'not-carried' } },
      { sql: ['ALTER TABLE [t] ALTER COLUMN [c2] DROP DEFAULT'], refused: { kind: 'not-carried' } },
    ]);
  });

  test('rows that are read back may differ in order and spelling, but not in a value', async () => {
    const check = (...stored: (string | null)[][]) => {
      const tally = new Tally([column('d', { kind: 'date' }), column('x', { kind: 'float', bytes: 8 })]);
      tally.add(
        encodeRows([
          ['2020-01-02', '0.30000000000000004'],
          [null, '1e+21'],
        ]),
      );
      return tally.check(Readable.from([encodeRows(stored)]));
    };
    await check([null, '1e21'], ['2020-01-02 00:00:00', '0.30000000000000004']);
    await expect(check([null, '1e21'], ['2020-01-02', '0.3'])).rejects.toThrow('column "x"');
    await expect(check([null, '1e21'], [null, '0.30000000000000004'])).rejects.toThrow('column "d"');
  });

  test('values become literals, and those that Access would change are refused', () => {
    const columns = [
      column('n', { kind: 'integer', bytes: 8 }),
      column('s', { kind: 'text' }),
      column('d', { kind: 'date' }),
      column('b', { kind: 'binary' }),
    ];
    expect(columns.map(columnSql)).toEqual(['[n] DECIMAL(19,0)', '[s] LONGTEXT', '[d] DATETIME', '[b] LONGBINARY']);
    expect(insertSql('[t]', columns, ['-1', "it's", '2020-01-02', '\\x00ff'])).toBe(
      "INSERT INTO [t] ([n], [s], [d], [b]) VALUES (-1, 'it''s', #2020-01-02 00:00:00#, 0x00ff)",
    );
    for (const row of [
      ['1); --', null],
      [null, 'a\0'],
      [null, 'x'.repeat(60_000)],
      [null, null, '0099-01-01'],
    ])
      expect(() => insertSql('[t]', columns, row)).toThrow(/Access cannot take/);
  });
});
