import type { Knex } from 'knex';
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import { nameList } from '../../../src-shared/wording.ts';
import type { DefinitionGuard } from '../definitions/index.ts';
import { findShare } from './shares.ts';
import { refuseWidening, settingsByTable } from './visibility.ts';

/**
 * Every change to a share's definition passes here, but for the share's own edits. It may neither show the reader more,
 * nor stop sharing what is still in the workspace: `prepareDefinition` removes that first.
 */
async function checkEdit(db: Knex, name: string, before: Transfer, after: Transfer): Promise<void> {
  const share = await findShare(db, name);
  if (!share) return;
  refuseWidening(name, before, after);
  const wanted = settingsByTable(after);
  const outdated = [...settingsByTable(before)].flatMap(([table, settings]) =>
    share.loaded.has(table) && wanted.get(table) !== settings ? table : [],
  );
  if (outdated.length > 0)
    throw new DataPortalError(
      'usage',
      `"${name}" is a share, whose reader would keep ${nameList(outdated)} as loaded. Nothing was changed. Change its tables in the Portal tab, or with "dataportal shares".`,
    );
}

async function checkRemoval(db: Knex, names: string[], how: 'delete' | 'replace'): Promise<void> {
  const [share] = await db('shares').whereIn('definition', names).pluck<string[]>('definition');
  if (share === undefined) return;
  const advice =
    how === 'delete'
      ? 'Delete it in the Portal tab, or with "dataportal shares delete".'
      : 'Give this transfer another name.';
  throw new DataPortalError('usage', `"${share}" is a share, whose reader would keep its tables. ${advice}`);
}

export const shareGuard: DefinitionGuard = {
  checkEdit,
  checkRemoval,
  withFixedDestination: (db) => db('shares').pluck<string[]>('definition'),
};
