import fc from 'fast-check';
import { expect, test } from 'vitest';
import { plainBytes, wordsOf } from './words.ts';

test('a word is plain up to its first byte that is not', () => {
  const byte = fc.oneof(fc.nat(255), fc.constantFrom(0, 13, 14, 91, 92, 93, 127, 128, 141, 220, 253, 254, 255));
  fc.assert(
    fc.property(fc.array(byte, { minLength: 4, maxLength: 4 }), (bytes) => {
      const first = [...bytes, 0].findIndex((each) => each < 14 || each === 92 || each > 253);
      expect(plainBytes(wordsOf(Buffer.from(bytes)).getInt32(0, true))).toBe(first);
    }),
    { seed: 1, numRuns: 5000 },
  );
});
