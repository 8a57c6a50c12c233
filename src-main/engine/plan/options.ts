/** Refusals of a transfer's options, which a plan and the check before storing a definition both make. */
import { DataPortalError } from '../../../src-shared/errors.ts';
import { advised, remedy } from '../../../src-shared/remedies.ts';
import type { LoadMode, Transfer } from '../../../src-shared/transfer.ts';

/** `filter` is that of the query's result. */
export function checkQuery(
  { query, tables = [], exclude = [] }: Pick<Transfer, 'query' | 'tables' | 'exclude'>,
  filter?: string,
): void {
  if (query === undefined) return;
  if (tables.length + exclude.length > 0)
    throw new DataPortalError('usage', 'Give either tables or a query, not both.');
  if (filter !== undefined)
    throw new DataPortalError('usage', "A query takes no filter. Put the condition in the query's WHERE clause.");
}

export function lacksOption(option: 'cursor' | 'period', mode: LoadMode, table?: string): DataPortalError {
  const loading = table === undefined ? 'Loading' : `Loading "${table}"`;
  return new DataPortalError(
    'usage',
    option === 'cursor'
      ? advised`${loading} in ${mode} mode ${remedy('needs a column to go by', { option, table })}.`
      : advised`${loading} by period ${remedy('needs one, such as "7 days"', { option, table })}.`,
  );
}

export function reversedRange(start: string, end: string, table?: string): DataPortalError {
  const range = table === undefined ? 'The range' : `The range of "${table}"`;
  return new DataPortalError('usage', `${range} starts at ${start}, after its end at ${end}.`);
}

export function noSchemas(toSchema: string): DataPortalError {
  return new DataPortalError(
    'usage',
    `This destination has no schemas, so the tables cannot go into "${toSchema}". Name another database or file as the destination instead.`,
  );
}

export function allExcluded(): DataPortalError {
  return new DataPortalError('usage', 'Every chosen table is excluded, so there is nothing to copy.');
}

export function sameDatabase(): DataPortalError {
  return new DataPortalError('usage', 'The destination is the same database as the source. Choose another one.');
}
