import type { z } from 'zod';
import { DataPortalError } from './errors.ts';
import { describeIssues, type FieldNames, inWords } from './issues.ts';

/** Its message has the fields in plain words. A shell that has names of its own for them asks for it again with those. */
export class InvalidInput extends DataPortalError {
  constructor(readonly describe: (names: FieldNames) => string) {
    super('usage', describe(inWords));
  }
}

/**
 * Parses input from a user, or throws a `usage` error that names each wrong field. `what` is e.g. "The transfer".
 * Give `names` where they do not depend on the shell, as for the keys of a file.
 */
export function validate<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  what: string,
  names?: FieldNames,
): z.output<Schema> {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  throw new InvalidInput((own) => `${what} is not valid. ${describeIssues(parsed.error.issues, names ?? own, input)}`);
}
