import { isKind, type ErrorKind } from '../../../src-shared/errors.ts';

/** Gives undefined in place of an error of these kinds. */
export function unlessKind<Result>(work: Promise<Result>, ...kinds: ErrorKind[]): Promise<Result | undefined> {
  return work.catch((error: Error) => (isKind(error, ...kinds) ? undefined : Promise.reject(error)));
}
