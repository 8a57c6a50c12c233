import type { Knex } from 'knex';
import { fromFailure, toFailure } from '../../../../src-shared/errors.ts';
import { permissionsOf, withoutPermissions } from '../../../../src-shared/permissions.ts';
import { formatEndpoint } from '../../../connectors/endpoints.ts';
import { bindPermissions } from '../permissions.ts';
import { type DefinitionGuard, type Row, toView } from '../rows.ts';
import { type SealedTransfer, withoutSecrets } from '../secrets.ts';
import type { EndpointHolder, Relink } from './links.ts';

type Relinked = Awaited<ReturnType<EndpointHolder['relink']>>;
type HeldRow = Row & { isDestinationFixed: boolean };

/** As in any edit, the guard has its say, and a permission does not follow the definition to another destination. */
async function relinkOne(db: Knex, guard: DefinitionGuard, row: HeldRow, relink: Relink): Promise<Relinked> {
  const { name } = row;
  const sealed = JSON.parse(row.transfer) as SealedTransfer;
  const [from, to] = [relink(sealed.from), row.isDestinationFixed ? sealed.to : relink(sealed.to)];
  if (from === sealed.from && to === sealed.to) return [];
  const before = toView(row).transfer;
  const after = bindPermissions({ ...before, from: withoutSecrets(from), to: withoutSecrets(to) }, before);
  await guard.checkEdit(db, name, before, after).catch((error: unknown) => {
    const { kind, message } = toFailure(error);
    throw fromFailure({ kind, message: `The definition "${name}" cannot follow this change. ${message}` });
  });
  const lostPermissions = permissionsOf(before).filter((permission) => !after[permission]);
  const ends = { from: formatEndpoint(after.from), to: formatEndpoint(after.to) };
  await db('definitions')
    .where({ name })
    .update({
      transfer: JSON.stringify({ ...withoutPermissions(before, lostPermissions), from, to }),
      summary: JSON.stringify({ ...(JSON.parse(row.summary) as object), ...ends, updatedAt: new Date().toISOString() }),
    });
  return [{ kind: 'definition', name, lostPermissions }];
}

export function definitionHolder(guard: DefinitionGuard): EndpointHolder {
  async function rows(db: Knex): Promise<HeldRow[]> {
    const fixed = await guard.withFixedDestination(db);
    const all = await db<Row>('definitions').orderBy('name');
    return all.map((row) => ({ ...row, isDestinationFixed: fixed.includes(row.name) }));
  }
  return {
    endpoints: async (db) =>
      (await rows(db)).flatMap(({ name, transfer, isDestinationFixed }) => {
        const { from, to } = JSON.parse(transfer) as SealedTransfer;
        return (isDestinationFixed ? [from] : [from, to]).map((endpoint) => ({
          kind: 'definition' as const,
          name,
          endpoint,
        }));
      }),
    async relink(db, relink) {
      const changed: Relinked = [];
      for (const row of await rows(db)) changed.push(...(await relinkOne(db, guard, row, relink)));
      return changed;
    },
  };
}
