import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Command } from 'commander';
import { expect, test } from 'vitest';
import { createProgram } from './program.ts';

const root = join(import.meta.dirname, '../../..');
const docs = readdirSync(join(root, 'docs')).filter((name) => name.endsWith('.md'));
const pages = ['README.md', 'CHANGELOG.md', ...docs.map((name) => `docs/${name}`)];
const textOf = (page: string) => readFileSync(join(root, page), 'utf8');

const FENCED = /^ *```(\w*)\n([^]*?)^ *```$/gm;
const proseOf = (page: string) => textOf(page).replace(FENCED, '');
const matches = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, found = '']) => found);

/** As GitHub makes them from the headings. */
const anchorsOf = (page: string) =>
  matches(proseOf(page), /^#+ (.*)$/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\d _-]/gu, '')
      .replaceAll(' ', '-'),
  );

test('every link leads to a file and a heading, and the README leads to every page', () => {
  const broken = pages.flatMap((page) =>
    matches(proseOf(page), /\]\((?!https?:)([^)]+)\)/g).flatMap((link) => {
      const [path = '', anchor] = link.split('#');
      const target = path === '' ? page : join(dirname(page), path);
      const exists = existsSync(join(root, target)) && (anchor === undefined || anchorsOf(target).includes(anchor));
      return exists ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
  expect(docs.filter((name) => !textOf('README.md').includes(`(docs/${name}`))).toEqual([]);
});

const program = createProgram();
const withDescendants = (command: Command): Command[] => [command, ...command.commands.flatMap(withDescendants)];
const flagsOf = (...commands: Command[]) =>
  commands.flatMap(({ options }) => options.flatMap(({ long }) => long ?? []));
const subcommand = (parent: Command, name = '') => parent.commands.find((each) => each.name() === name);

/** The words of a command line that its command does not know. Without `dataportal`, it may be any piece of code. */
function unknownWords(line: string): string[] {
  const words =
    line
      .replace(/'[^']*'|"[^"]*"/g, 'TEXT')
      .split(/ (?:--|\||>|#) /)[0]
      ?.split(/\s+/) ?? [];
  const flags = words.flatMap((word) => /^--[a-z][a-z-]*/.exec(word) ?? []).filter((flag) => flag !== '--help');
  const isWhole = words[0] === 'dataportal';
  const [name = '', action = ''] = isWhole ? words.slice(1) : words;
  const command = subcommand(program, name);
  if (!command && !name.startsWith('--')) return isWhole && /^[a-z]/.test(name) ? [name] : [];
  const chosen = command && subcommand(command, action);
  if (isWhole && command?.commands.length && !chosen && /^[a-z]/.test(action)) return [action];
  const known = flagsOf(...withDescendants(chosen ?? command ?? program));
  return flags.filter((flag) => !known.includes(flag));
}

test('every command and option that the manual names exists', () => {
  const unknown = pages.flatMap((page) => {
    const scripts = [...textOf(page).matchAll(FENCED)].flatMap(([, language, code = '']) =>
      language === 'sh' ? code : [],
    );
    const commands = matches(scripts.join('').replaceAll('\\\n', ''), /(?:^ *|[|;] |=\S+ )(dataportal .*)$/gm);
    const spans = matches(proseOf(page).replaceAll('\n', ' '), /`([^`]+)`/g);
    return [...commands, ...spans].flatMap((line) => unknownWords(line).map((word) => `${page}: ${word} in ${line}`));
  });
  expect(unknown).toEqual([]);
  expect(['dataportal verify --dry-run', 'dataportal shares drop', '--speed 2'].flatMap(unknownWords)).toEqual([
    '--dry-run',
    'drop',
    '--speed',
  ]);
});

test('verify lacks only those options of transfer that the manual excepts', () => {
  const [transfer = [], verify = []] = ['transfer', 'verify'].map((name) => flagsOf(subcommand(program, name)!));
  const [exceptions = ''] = matches(textOf('docs/verifying.md'), /takes every option of `transfer` except([^.]*)\./g);
  expect(transfer.filter((flag) => !verify.includes(flag))).toEqual(matches(exceptions, /`(.*?)`/g));
});
