import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Progress } from './progress.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function show(isTTY: boolean) {
  vi.stubEnv('TERM', 'xterm');
  const written: string[] = [];
  const progress = new Progress({ isTTY, rows: 24, write: (text) => written.push(String(text)) > 0 });
  const table = { table: 'a\x1b]0;b', stage: 'loading', rows: 5000, bytes: 1, estimatedRows: 10_000 } as const;
  progress.show({ type: 'status', message: `Loading ${table.table}` });
  progress.show({ type: 'tables', tables: [table] });
  vi.advanceTimersByTime(5000);
  progress.close();
  return written;
}

test('a terminal gets bars, which are erased at the end', () => {
  const written = show(true);
  expect(written[1]).toMatch(/a\\u001b\]0;b +█{10}░{10} +5,000 rows\n0 of 1 tables/);
  expect(written.at(-1)).toBe('\x1b[2F\x1b[J');
  expect(written.join('')).not.toContain('\x1b]');
});

test('anything else gets plain lines', () => {
  expect(show(false)).toEqual([
    'Loading a\\u001b]0;b\n',
    expect.stringMatching(/^0 of 1 tables, 5,000 rows, [\d,]+ rows\/s\n$/),
  ]);
});
