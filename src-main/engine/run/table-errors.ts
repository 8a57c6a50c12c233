import { DataPortalError } from '../../../src-shared/errors.ts';

/** Says which table an error is about, unless it does already. */
export function namingTable(error: unknown, label: string): unknown {
  if (!(error instanceof DataPortalError) || error.tables || error.kind === 'cancelled') return error;
  return new DataPortalError(error.kind, `Table "${label}": ${error.message}`, { cause: error, tables: [label] });
}
