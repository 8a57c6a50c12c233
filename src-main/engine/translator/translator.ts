import type { Transfer } from '../../../src-shared/transfer.ts';
import type { Ends } from '../plan/types.ts';
import type { SqlReader, SqlWriter } from '../translation/contract.ts';
import { Untranslatable } from '../translation/tree.ts';

export interface Translator {
  reader: SqlReader;
  writer: SqlWriter;
}

type Sides = Pick<Ends, 'source' | 'snapshot' | 'destination'>;

/** Code could show a share's reader what the share hides, or run with the rights of the share's owner. */
export function carriesCode({ scope }: Pick<Ends, 'scope'>, transfer: Transfer): boolean {
  const isShare = transfer.independentTables || scope.chosen.some(({ shape }) => shape.allowedColumns);
  return !transfer.tablesOnly && !isShare;
}

/** Whether the run translates the source's SQL. */
export function translates(ends: Sides & Pick<Ends, 'scope'> & { transfer: Transfer }): boolean {
  const { source, snapshot, destination, transfer } = ends;
  const areAble = snapshot.translation !== undefined && destination.translation !== undefined;
  return areAble && source.dialect !== destination.dialect && carriesCode(ends, transfer);
}

const opened = new WeakMap<object, Promise<Translator>>();

/** For a run that `translates`. Only the first call loads the parser and asks the servers. */
export function translatorOf({ snapshot, destination }: Sides): Promise<Translator> {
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
