import { DataPortalError } from '../../src-shared/errors.ts';
import { pruned } from '../../src-shared/objects.ts';
import { QUERY_TABLE, type Transfer, transferSchema } from '../../src-shared/transfer.ts';
import { validate } from '../../src-shared/validate.ts';

/** The fields as the service takes them. Throws where an unfinished choice would be read as "every table". */
export function finished({ from, to, ...fields }: Transfer): Transfer {
  const { query, tables, shapes } = fields;
  if (query?.trim() === '') throw new DataPortalError('usage', 'Write the SQL query, or go back to Tables.');
  if (query === undefined && tables?.length === 0) throw new DataPortalError('usage', 'Choose at least one table.');
  const parameters = fields.parameters?.filter(({ name }) => name !== '');
  const options = pruned({
    ...fields,
    ...(query !== undefined && {
      tables: undefined,
      exclude: undefined,
      shapes: { [QUERY_TABLE]: shapes?.[QUERY_TABLE] ?? {} },
    }),
    parameters: parameters?.length ? parameters : undefined,
  });
  return validate(transferSchema, { from, to, ...options }, 'The transfer');
}
