import fc from 'fast-check';
import { expect, test } from 'vitest';
import { membersOf, outsideStrings, partsOf } from './text.ts';

const awkward = fc.string({ unit: fc.constantFrom(...'\\",:[]{} a\n') });
const value = fc.oneof(fc.jsonValue(), awkward, fc.dictionary(awkward, fc.array(awkward)));
const indent = fc.constantFrom('', '\t', '  ');

test('an array or object comes apart into its own values, however it is spaced', () => {
  fc.assert(
    fc.property(fc.array(value), fc.dictionary(awkward, value), indent, (items, object, space) => {
      const compact = (json: string) => outsideStrings(json, (text) => text.replace(/\s+/g, ''));
      expect(partsOf(JSON.stringify(items, null, space)).map(compact)).toEqual(
        items.map((item) => JSON.stringify(item)),
      );
      expect(membersOf(JSON.stringify(object, null, space)).map(([key, json]) => [key, compact(json)])).toEqual(
        Object.entries(object).map(([key, each]) => [key, JSON.stringify(each)]),
      );
    }),
    { seed: 8, numRuns: 300 },
  );
});
