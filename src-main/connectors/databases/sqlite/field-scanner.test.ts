import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encodeField } from '../../../engine/rows/codec.ts';
import { FieldScanner } from './field-scanner.ts';

/** A scanner that stands at `field`, which is followed by a 9. */
function before(field: string) {
  const scanner = new FieldScanner(Buffer.from(`7\t${field}\t9\n`));
  scanner.number();
  return scanner;
}

test('a short number is the very real that its text stands for, and a long one is left alone', () => {
  fc.assert(
    fc.property(fc.stringMatching(/^-?\d{1,16}(\.\d{1,14})?$/), (field) => {
      const scanner = before(field);
      expect(scanner.number()).toBe(field.length > 15 ? NaN : Number(field));
      expect(scanner.text()).toBe(field.length > 15 ? field : '9');
    }),
    { seed: 11, numRuns: 20_000 },
  );
});

test.each(['\\N', 'NaN', '-Infinity', '1e-7', '1.5e+300'])('%s is left alone', (field) => {
  expect(before(field).number()).toBeNaN();
});

test('any text, and a null, is read back as it was written', () => {
  const unit = fc.oneof(fc.constantFrom('\\', 'N', '\t', '\n', '\r', '\ufeff', 'é'), fc.string({ unit: 'binary' }));
  fc.assert(
    fc.property(fc.option(fc.string({ unit })), (value) => {
      const scanner = before(encodeField(value));
      expect([scanner.text(), scanner.number()]).toEqual([value, 9]);
    }),
    { seed: 12, numRuns: 2000 },
  );
});

test('fields of any length are read back from a large batch', () => {
  const field = fc.tuple(fc.string({ minLength: 1 }), fc.nat(4000)).map(([text, times]) => text.repeat(times));
  fc.assert(
    fc.property(fc.array(field, { minLength: 20 }), (values) => {
      const scanner = new FieldScanner(Buffer.from(`${values.map(encodeField).join('\t')}\n`));
      expect(values.map(() => scanner.text())).toEqual(values);
    }),
    { seed: 13, numRuns: 20 },
  );
});
