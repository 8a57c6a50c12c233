import fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { agentSchema } from './agents.ts';
import { toFailure } from './errors.ts';
import { definitionFileSchema } from './exchange.ts';
import { asKeys, type FieldNames } from './issues.ts';
import { scheduleSchema } from './schedules.ts';
import { serverChangeSchema } from './server.ts';
import { proofSchema } from './shares.ts';
import { transferSchema } from './transfer.ts';
import { validate } from './validate.ts';

function messageOf(schema: z.ZodType, input: unknown, names?: FieldNames) {
  try {
    validate(schema, input, 'It', names);
    return '';
  } catch (error) {
    return toFailure(error).message.replace('It is not valid. ', '');
  }
}

const end = { connector: 'sqlite', settings: {} };
const ends = { from: end, to: end };

test.each([
  [{ lockTimeoutSeconds: 0 }, 'The lock timeout in seconds must be above 0.'],
  [{ streams: 1.5, query: '' }, 'The query cannot be empty. The number of streams must be a whole number.'],
  [{ to: undefined, tabels: [] }, 'The destination is missing. It has no setting "tabels".'],
  [{ tables: ['a', 5] }, 'Table 2 must be text.'],
  [{ from: { ...end, settings: { port: 5 } } }, 'The port of the source must be text or true or false.'],
  [
    { shapes: { columns: { columns: { id: { onMisfit: 'x' } } } } },
    'The misfit rule of the column "id" of the table "columns" must be "fail", "null" or "strip".',
  ],
  [
    { parameters: [{ name: 'a b', type: 'text' }] },
    'The name of the parameter "a b": A parameter name is letters, digits and underscores.',
  ],
])('%j is refused in plain words', (wrong, message) => {
  expect(messageOf(transferSchema, { ...ends, ...wrong })).toBe(message);
});

test("a file's fields are called by their keys, and its entries by their names", () => {
  const definitions = [{ name: 'Nightly', transfer: { ...ends, verify: 'yes' } }];
  expect(messageOf(definitionFileSchema, { format: 1, definitions }, asKeys)).toBe(
    '"verify" of the definition "Nightly" must be true or false.',
  );
});

test("no input brings out zod's wording or a path", () => {
  const shapes = [transferSchema, scheduleSchema, agentSchema, serverChangeSchema, definitionFileSchema];
  const keys = fc.constantFrom('kind', ...shapes.flatMap(({ shape }) => Object.keys(shape)));
  const { settings } = fc.letrec((tie) => ({
    settings: fc.dictionary(keys, tie('value'), { maxKeys: 3 }),
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom('', 'x', 0, -1.5, 1e9, true, null),
      tie('settings'),
      fc.array(tie('value'), { maxLength: 2 }),
    ),
  }));
  const property = fc.property(fc.constantFrom<z.ZodType>(proofSchema, ...shapes), settings, (schema, input) => {
    expect(messageOf(schema, { ...ends, ...input })).not.toMatch(
      /Invalid|expected|received|Too |Unrecognized|undefined|NaN|\w\.\w/,
    );
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('an error of zod that nobody has caught is put into words too', () => {
  expect(toFailure(z.object({ rows: z.int() }).safeParse({}).error).message).toBe(
    'Some data is not in the form that DataPortal reads. "rows" is missing.',
  );
});
