import { describe, expect, test } from 'vitest';
import type { PlanReport, TransferResult } from '../../../src-shared/report.ts';
import { absentDatabase, createCli, missing } from '../../../test-support/index.ts';
import { copy, databaseWith, engine, numbers, transferOf } from '../../../test-support/transfers.ts';
import { planLines, resultLines } from './reports.ts';

const HEX = '0123456789abcdef0123456789abcdef';

describe.skipIf(missing('postgres', 'mysql', 'sqlite'))('a migration', () => {
  test('takes rules for the whole database', async () => {
    const from = await databaseWith(
      'mysql',
      `CREATE TABLE Users (Id INT PRIMARY KEY, IsActive BOOL, Token CHAR(32)); CREATE TABLE Sessions (Id INT);
       INSERT INTO Users VALUES (1, 1, '${HEX}')`,
    );
    const to = absentDatabase('postgres');
    const rules = ['--to-schema', 'app', '--names', 'lower', '--exclude', 'Sess*', '--cast', 'tinyint(1)=boolean'];
    const options = ['--from', from.url, '--to', to.url, ...rules, '--column', '*.Token:type=uuid'];
    for (const command of ['transfer', 'verify']) expect((await createCli().run([command, ...options])).status).toBe(0);
    expect(await to.query("SELECT token, to_regclass('app.sessions') FROM app.users WHERE isactive")).toEqual([
      '01234567-89ab-cdef-0123-456789abcdef|NULL',
    ]);
  });

  test('keeps its rules in a definition, until an edit takes them back', async () => {
    const [cli, from] = [createCli(), await databaseWith('sqlite', 'CREATE TABLE Aa (Bb int); CREATE TABLE c (d int)')];
    const rules = ['--names', 'lower', '--exclude', 'c', '--cast', 'int=boolean', '--to-schema', 'app'];
    await cli.run(['definitions', 'add', 'm', '--from', from.url, '--to', absentDatabase('postgres').url, ...rules]);
    const planned = async () => {
      const { tables } = JSON.parse((await cli.run(['run', 'm', '--dry-run', '--json'])).stdout) as PlanReport;
      return tables.map(({ destination, columns }) => `${destination} ${columns[0]?.destinationType}`);
    };
    expect(await planned()).toEqual(['app.aa boolean']);
    await cli.run(['definitions', 'edit', 'm', '--no-names', '--no-exclude', '--no-cast', '--no-to-schema']);
    expect(await planned()).toEqual(['Aa bigint', 'c bigint']);
  });

  test('is told the casts that all its rows would bear, in as few rules as say so', async () => {
    const from = await databaseWith(
      'mysql',
      `CREATE TABLE a (id char(32), ok tinyint(1), doc text, note text, created_at int, is_new int, raw blob);
       CREATE TABLE b (ok tinyint(1), created_at int, is_old int);
       INSERT INTO a SELECT '${HEX}', n % 2, '{"a": 1}', '[x]', 1700000000, IF(n = 900, 2, 0), x'ff' FROM ${numbers('mysql', 900)};
       INSERT INTO b VALUES (NULL, 0, 1)`,
    );
    const to = absentDatabase('postgres');
    expect((await engine.plan(transferOf(from, to))).suggestions).toBeUndefined();
    const flagsOf = (plan: PlanReport) => planLines(plan, {}).flatMap((line) => /\((--c.*)\)\.$/.exec(line)?.[1] ?? []);
    expect(flagsOf(await engine.plan(transferOf(from, to), { survey: true }))).toEqual([
      "--cast 'char(32)=uuid'",
      "--cast 'tinyint(1)=boolean'",
      '--column a.doc:type=jsonb',
      "--column '*.created_at:type=timestamp(0) with time zone using unix seconds'",
      '--column b.is_old:type=boolean',
    ]);

    await from.exec('INSERT INTO b (ok) VALUES (5)');
    const flags = flagsOf(await engine.plan(transferOf(from, to, { casts: { char: 'uuid' } }), { survey: true }));
    expect(flags.filter((flag) => /ok|tinyint|uuid/.test(flag))).toEqual(['--column a.ok:type=boolean']);
  });

  test('of many tables has a short result, which starts with the lost unique key', async () => {
    const tables = Array.from({ length: 60 }, (_, at) => `table_number_${at}`);
    const from = await databaseWith(
      'sqlite',
      `CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE z (a int, secret int); CREATE UNIQUE INDEX once ON z (a, secret);
       ${tables.map((name) => `CREATE TABLE ${name} (p int REFERENCES parent, secret int); CREATE INDEX i_${name} ON ${name} (secret);`).join('')}`,
    );
    const to = absentDatabase('sqlite');
    const options = { exclude: ['parent'], shapes: { '*': { columns: { secret: { ignore: true } } } } };
    await copy(from, to, options);
    const result: TransferResult = await copy(from, to, options);
    const lines = resultLines(result);
    expect(lines.length).toBeLessThan(40);
    const notes = lines.slice(lines.indexOf('What behaves differently:') + 1);
    expect(notes[0]).toMatch(/Unique indexes .*"z\.once"/);
    expect(notes[1]).toMatch(/foreign key .* and 55 more/);
    expect(result.notes.filter(({ message }) => message.startsWith('Foreign key'))).toHaveLength(60);
    expect(JSON.stringify(result.notes)).toContain('i_table_number_59');
  });
});
