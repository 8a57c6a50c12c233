import { RequestError } from 'tedious';
import { DataPortalError, type ErrorKind } from '../../../../src-shared/errors.ts';
import { lostConnection } from '../../kit/network.ts';
import { Refusal } from '../../kit/sql/vendor.ts';

/** https://learn.microsoft.com/en-us/sql/relational-databases/errors-events/database-engine-events-and-errors */
const kinds: [ErrorKind, number[]][] = [
  ['value', [220, 232, 235, 236, 241, 242, 244, 245, 248, 293, 294, 295, 296, 298, 511, 515, 2628, 6522]],
  ['value', [8114, 8115, 8152, 8169, 13609]],
  ['constraint', [547, 1505, 1946, 2601, 2627]],
  ['privilege', [229, 230, 262, 297, 300, 916, 2557, 2760, 15247]],
  ['not-found', [208, 3701]],
  ['locked', [1222]],
  // A deadlock, a killed session, a table changed under a snapshot, and Azure SQL's failovers and throttling.
  ['interrupted', [596, 615, 1205, 3961, 4221, 6005, 10928, 10929, 40197, 40501, 40613, 49918, 49919, 49920]],
];

/** From this severity on, the fault is the server's, such as a full disk, rather than the statement's. */
const RESOURCE_SEVERITY = 17;

export function kindOf(number: number): ErrorKind {
  // The ways in which text is not XML.
  if (number >= 9400 && number < 9500) return 'value';
  return kinds.find(([, numbers]) => numbers.includes(number))?.[0] ?? 'failed';
}

export function translate(error: unknown, server: string): DataPortalError {
  if (error instanceof DataPortalError) return error;
  // The first of several messages names the cause.
  const first: unknown = error instanceof AggregateError ? error.errors[0] : error;
  if (!(first instanceof RequestError) || first.number === undefined) {
    return lostConnection(error, server);
  }
  const kind = kindOf(first.number);
  const isRefusal = !['locked', 'interrupted'].includes(kind) && (first.class ?? 0) < RESOURCE_SEVERITY;
  const message = `SQL Server says: ${first.message.replace(/\.*\s*$/, '.')}`;
  return new (isRefusal ? Refusal : DataPortalError)(kind, message, { cause: first });
}
