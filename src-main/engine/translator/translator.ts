import type { Ends, OpenEnds } from '../plan/types.ts';
import type { SqlReader, SqlWriter } from '../translation/contract.ts';
import { Untranslatable } from '../translation/tree.ts';

export interface Translator {
  reader: SqlReader;
  writer: SqlWriter;
}

/** Code could show a share's reader what the share hides, or run with the rights of the share's owner. */
export function carriesCode({ scope, transfer }: OpenEnds): boolean {
  const isShare = transfer.independentTables || scope.chosen.some(({ shape }) => shape.allowedColumns);
  return !transfer.tablesOnly && !isShare;
}

/** Whether the run translates the source's SQL. */
export function translates(ends: Ends): boolean {
  const areAble = ends.snapshot.translation !== undefined && ends.destination.translation !== undefined;
  return areAble && !ends.sameVendor && carriesCode(ends);
}

const opened = new WeakMap<object, Promise<Translator>>();

/** For a run that `translates`. Only the first call loads the parser and asks the servers. */
export function translatorOf({ snapshot, destination }: Ends): Promise<Translator> {
  const open = async (): Promise<Translator> => ({
    reader: (await snapshot.translation?.open()) as SqlReader,
    writer: (await destination.translation?.open()) as SqlWriter,
  });
  const translator = opened.get(snapshot) ?? open();
  opened.set(snapshot, translator);
  return translator;
}

/** Runs a step of a translation, and gives the reason if it is refused. */
export function reasonAgainst(work: () => unknown): string | undefined {
  try {
    work();
    return undefined;
  } catch (error) {
    if (error instanceof Untranslatable) return error.message;
    if (error instanceof RangeError) return 'it is nested too deeply';
    throw error;
  }
}
