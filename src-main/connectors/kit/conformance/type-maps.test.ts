import fc from 'fast-check';
import { expect, test } from 'vitest';
import { anyType, valueOf } from '../../../../test-support/values.ts';
import { converter } from '../../../engine/values/convert.ts';
import * as mysql from '../../databases/mysql/types.ts';
import * as postgres from '../../databases/postgres/types.ts';
import * as sqlite from '../../databases/sqlite/types.ts';

const rules = { nulInText: true, nonFiniteNumbers: true, farDates: true };

test.each(Object.entries({ postgres, mysql, sqlite }))(
  "%s's type for a logical one takes all its values",
  (_, vendor) => {
    fc.assert(
      fc.property(
        anyType.chain((type) => fc.tuple(fc.constant(type), valueOf(type))),
        ([type, value]) => {
          const choice = vendor.typeFor(type);
          // Both as it is chosen, and as a later run reads it from the catalog.
          for (const meaning of [choice.type, vendor.logicalType(choice.native) ?? { kind: 'text' as const }]) {
            expect(converter(type, meaning, rules)(value), choice.native).toBeTypeOf('string');
          }
        },
      ),
      { seed: 1, numRuns: 2000 },
    );
  },
);
