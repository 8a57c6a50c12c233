import fc from 'fast-check';
import { expect, test } from 'vitest';
import { NumberScanner } from './writer.ts';

const within = (field: string) => new NumberScanner().read(`7\t${field}\t9`, 2);

test('a short number is the very real that its text stands for, and a long one is left alone', () => {
  fc.assert(
    fc.property(fc.stringMatching(/^-?\d{1,16}(\.\d{1,14})?$/), (field) => {
      expect(within(field)).toBe(field.length > 15 ? NaN : Number(field));
    }),
    { seed: 11, numRuns: 20_000 },
  );
});

test.each(['\\N', 'NaN', '-Infinity', '1e-7', '1.5e+300'])('%s is left alone', (field) => {
  expect(within(field)).toBeNaN();
});
