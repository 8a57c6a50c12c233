import { join } from 'node:path';
import pLimit from 'p-limit';
import { z } from 'zod';
import { LOOPBACK } from '../../../src-shared/server.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import type { ServerSwitch } from '../../platform/http/switch.ts';
import type { PortalStore } from '../portal/index.ts';
import type { RunStore } from '../runs/index.ts';
import { createSampleDatabase } from './database.ts';

const NAME = 'Sample';
const setting = { name: 'sample', schema: z.object({ offered: z.boolean().default(false) }) };
const inTurn = pLimit(1);

async function isUnused({ settings, definitions, dataSources, history }: RunStore & PortalStore): Promise<boolean> {
  if ((await settings.get(setting)).offered) return false;
  const lists = [await definitions.list(), await dataSources.list(), (await history.list({ limit: 1 })).runs];
  return lists.every((list) => list.length === 0);
}

/** The port is saved, so that a definition made from the sample still works after a restart. */
async function turnOn(portal: ServerSwitch): Promise<void> {
  const on = { on: true, address: LOOPBACK };
  try {
    await portal.save(on);
  } catch {
    const { url = '' } = await portal.save({ ...on, port: 0 });
    await portal.save({ ...on, port: Number(new URL(url).port) });
  }
}

/**
 * A first transfer that is sure to work. On an unused installation, the first call publishes a generated database on
 * the loopback Portal. Null elsewhere, and once the DataSource is withdrawn or the Portal is off.
 */
export function offerSample(
  store: RunStore & PortalStore,
  portal: ServerSwitch,
): Promise<Pick<Transfer, 'from' | 'to'> | null> {
  const path = join(store.home, 'sample.db');
  return inTurn(async () => {
    if (await isUnused(store)) {
      createSampleDatabase(path);
      if (!(await portal.view()).url) await turnOn(portal);
      await store.dataSources.save({ name: NAME, endpoint: { connector: 'sqlite', settings: { path } }, public: true });
      await store.settings.update(setting, { offered: true });
    }
    const { url } = await portal.view();
    if (!url || (await store.dataSources.find(NAME))?.location !== path) return null;
    return {
      from: { connector: 'portal', settings: { protocol: 'http', host: new URL(url).host, dataSource: NAME } },
      to: { connector: 'sqlite', settings: { path: join(store.home, 'sample-copy.db') } },
    };
  });
}
