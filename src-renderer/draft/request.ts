import type { RunInput, Transfer } from '../../src-shared/transfer.ts';
import { definitionOf, type Draft, hasEdits } from './draft.ts';
import { finished } from './finished.ts';

export interface Request extends RunInput {
  transfer: Transfer;
  loadedFrom?: string;
}

/** Whether the fields are a stored definition, unedited. */
export function isAsStored(fields: Draft): boolean {
  return definitionOf(fields) !== undefined && !hasEdits(fields);
}

/** Each parameter's value as it was given last, else its default, else empty. */
export function valuesOf({ transfer, values }: Draft): Record<string, string> {
  const named = (transfer.parameters ?? []).filter(({ name }) => name !== '');
  const given = new Map(Object.entries(values));
  return Object.fromEntries(named.map((each) => [each.name, given.get(each.name) ?? each.default ?? '']));
}

/** The input of the service's `plan`, `preview`, `verify` and `start`. Throws when the fields are unfinished. */
export function requestOf(fields: Draft): Request {
  return {
    transfer: finished(fields.transfer),
    definition: definitionOf(fields),
    definitionId: definitionOf(fields) === undefined ? undefined : fields.stored?.id,
    loadedFrom: fields.stored?.name,
    values: valuesOf(fields),
    resetWatermarks: fields.resetWatermarks || undefined,
  };
}
