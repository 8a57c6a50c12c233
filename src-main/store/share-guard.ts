import type { Knex } from 'knex';
import { DataPortalError } from '../../src-shared/errors.ts';
import type { Transfer } from '../../src-shared/transfer.ts';
import { nameList } from '../../src-shared/wording.ts';
import { refuseWidening, settingsByTable } from './share-visibility.ts';
import { findShare } from './shares.ts';

/**
 * Every change to a share's definition passes here, but for the share's own edits. It may neither show the reader more,
 * nor stop sharing what is still in the workspace: `prepareDefinition` in shares/ removes that first.
 */
export async function guardShare(db: Knex, name: string, before: Transfer, after: Transfer): Promise<void> {
  refuseWidening(name, before, after);
  const loaded = (await findShare(db, name))?.loaded;
  const wanted = settingsByTable(after);
  const outdated = [...settingsByTable(before)].flatMap(([table, settings]) =>
    loaded?.has(table) && wanted.get(table) !== settings ? table : [],
  );
  if (outdated.length > 0)
    throw new DataPortalError(
      'usage',
      `"${name}" is a share, whose reader would keep ${nameList(outdated)} as loaded. Nothing was changed. Change its tables in the Portal tab, or with "dataportal shares".`,
    );
}
