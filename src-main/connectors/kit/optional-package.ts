import { DataPortalError } from '../../../src-shared/errors.ts';

/** Loads a package that users install themselves. `need` starts the error for a missing one: "X needs its SDK". */
export async function optionalPackage<Exports>(
  load: () => Promise<Exports>,
  need: string,
  command: string,
): Promise<Exports> {
  try {
    return await load();
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== 'ERR_MODULE_NOT_FOUND') throw cause;
    throw new DataPortalError('failed', `${need}. Install it beside DataPortal: ${command}`, { cause });
  }
}
