import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { DataPortalError, type Failure, fromFailure, toFailure } from '../../../src-shared/errors.ts';
import { advised, remedy } from '../../../src-shared/remedies.ts';
import { createCli } from '../../../test-support/cli.ts';
import { absentDatabase } from '../../../test-support/databases.ts';
import { missing } from '../../../test-support/needs.ts';
import { databaseWith } from '../../../test-support/transfers.ts';
import { withFlags } from './remedies.ts';

const root = join(import.meta.dirname, '../../..');

/** These build or show whole commands, or speak for a program that has no shell but the command line. */
const EXCEPTIONS = [
  'src-main/features/agent/config.ts',
  'src-main/features/agent/hub/keys.ts',
  'src-main/shells/api/command-text.ts',
  'src-main/shells/install/',
  'src-main/features/listeners/gate.ts',
  'src-main/features/listeners/remedies.ts',
  'src-renderer/portal/agents/KeyDialog.tsx',
];

/** The text of every string, template and JSX element, without the comments. */
function stringsOf(file: string): string[] {
  const texts: string[] = [];
  const visit = (node: ts.Node): void => {
    if (ts.isStringLiteral(node) || ts.isTemplateLiteralToken(node) || ts.isJsxText(node)) texts.push(node.text);
    node.forEachChild(visit);
  };
  visit(ts.createSourceFile(file, readFileSync(join(root, file), 'utf8'), ts.ScriptTarget.Latest));
  return texts;
}

test('no string outside the command line holds one of its flags', () => {
  const files = ['src-main', 'src-shared', 'src-renderer']
    .flatMap((folder) =>
      readdirSync(join(root, folder), { recursive: true }).map((name) => `${folder}/${String(name)}`),
    )
    .map((file) => file.replaceAll('\\', '/'))
    .filter((file) => /(?<!\.test)\.tsx?$/.test(file) && readFileSync(join(root, file), 'utf8').includes('--'));
  const flagsIn = (file: string) => stringsOf(file).flatMap((text) => text.match(/(?<![\w-])--[a-z][a-z-]*/g) ?? []);
  const ours = new Set(files.filter((file) => file.startsWith('src-main/shells/cli/')).flatMap(flagsIn));
  expect(ours).toContain('--lock-timeout');

  const found = files
    .filter((file) => !file.startsWith('src-main/shells/cli/'))
    .flatMap((file) => flagsIn(file).flatMap((flag) => (ours.has(flag) ? `${file}: ${flag}` : [])));
  const isIn = (line: string, exception: string) => line.startsWith(exception);
  expect(
    found.filter((line) => !EXCEPTIONS.some((exception) => isIn(line, exception))),
    'Give the message a remedy instead: see src-shared/remedies.ts',
  ).toEqual([]);
  expect(EXCEPTIONS.filter((exception) => !found.some((line) => isIn(line, exception)))).toEqual([]);
});

test("a column's flag can be pasted into a shell", () => {
  const strip = remedy('strip it', { option: 'onMisfit', value: 'strip', table: "Ann's table", column: 'a.b' });
  expect(withFlags(advised`The value "strip it" is too long: ${strip}.`)).toBe(
    `The value "strip it" is too long: strip it (--column 'Ann'\\''s table."a.b":on-misfit=strip').`,
  );
});

test('remedies of one action are alternatives if they set one option, and else go together', () => {
  const keep = { option: 'mode', value: 'replace-rows' } as const;
  const either = remedy('Load by key', keep, { option: 'mode', value: 'upsert' });
  const both = remedy('keep the table', keep, { option: 'restructure', value: true });
  expect(withFlags(advised`${either}, or ${both}.`)).toBe(
    'Load by key (--mode replace-rows or upsert), or keep the table (--mode replace-rows --restructure).',
  );
});

test('remedies pass through a thread, and into an error that repeats the advice of its cause', () => {
  const cause = new DataPortalError('locked', advised`Locked. ${remedy('Wait', { option: 'lockTimeoutSeconds' })}.`);
  const wrapped = new DataPortalError('locked', `Table "t": ${cause.message}`, { cause });
  expect(withFlags(fromFailure(structuredClone(toFailure(wrapped))))).toBe('Table "t": Locked. Wait (--lock-timeout).');
  expect(new DataPortalError('failed', 'Something else.', { cause }).remedies).toBeUndefined();
});

test.skipIf(missing('sqlite'))('errors and notes have their flags as text, as JSON and in the history', async () => {
  const [cli, to] = [createCli(), absentDatabase('sqlite')];
  const from = await databaseWith('sqlite', 'CREATE TABLE t (n int); INSERT INTO t VALUES (1)');
  await cli.run(['definitions', 'add', 'd', '--from', from.url, '--to', to.url, '--mode', 'append']);
  await to.exec('CREATE TABLE t (other int)');
  const flagged = 'or restructure it automatically (--restructure).';
  const failure = {
    message: expect.stringContaining(flagged),
    remedies: [
      { option: 'ignore', column: 'n' },
      { option: 'restructure', value: true },
    ],
  };

  const { stdout, stderr } = await cli.run(['run', 'd', '--json']);
  expect(stderr).toContain(flagged);
  expect((JSON.parse(stdout) as { error: Failure }).error).toMatchObject(failure);
  expect(JSON.parse((await cli.run(['history', '--json'])).stdout)).toMatchObject({ runs: [{ failure }] });
  expect((await cli.run(['history', 'show', '1'])).stdout).toContain(flagged);

  const idle = ['transfer', '--from', from.url, '--to', 'other.db', '--look-back', '5'];
  const message = 'These options have no effect in snapshot mode: the look-back (--look-back).';
  expect((await cli.run(idle)).stdout).toContain(message);
  expect(JSON.parse((await cli.run([...idle, '--json'])).stdout)).toMatchObject({
    notes: [{ message, remedies: [{ option: 'lookBack' }] }],
  });
});
