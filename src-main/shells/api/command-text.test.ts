import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { runCommand } from './command-text.ts';

test.skipIf(process.platform === 'win32')('a shell hands on any name and value unchanged', () => {
  const text = fc.string({ unit: fc.constantFrom(...'a \'"$`\\;&|<>()*?~#!{}=é'), minLength: 1 });
  fc.assert(
    fc.property(text, text, (name, value) => {
      const command = runCommand(name, [{ name: 'P', type: 'text', default: value }], 'linux');
      const words = execFileSync('sh', ['-c', `dataportal() { printf '%s\\n' "$@"; }; ${command}`], {
        encoding: 'utf8',
      });
      expect(words).toBe(`run\n${name}\n--param\nP=${value}\n`);
    }),
    { seed: 1, numRuns: 50 },
  );
});

test.each<[string, NodeJS.Platform, string]>([
  ['nightly', 'linux', 'dataportal run nightly'],
  ['--help', 'linux', 'dataportal run -- --help'],
  ['R&D copy', 'win32', 'dataportal run "R&D copy"'],
  ["$HOME's", 'win32', "dataportal run '$HOME''s'"],
])('%s on %s', (name, platform, command) => {
  expect(runCommand(name, [], platform)).toBe(command);
});
