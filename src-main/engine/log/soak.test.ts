import { test } from 'vitest';
import { absentDatabase, missing } from '../../../test-support/index.ts';
import { logServer, logVendors } from '../../../test-support/logs.ts';
import { soak } from '../../../test-support/sync-soak.ts';
import { vendors } from '../../../test-support/transfers.ts';

const given = process.env.DATAPORTAL_TEST_SEED;
const routes = logVendors.flatMap((source) => vendors.map((destination) => [source, destination] as const));

// With a seed of one's own, every route runs.
test.skipIf(missing(...vendors)).each(given ? routes : routes.filter((_, at) => at % 2 === 1))(
  'a sync from the log of %s into %s ends equal after writers, schema changes, kills and restarts, and no reader sees half a transaction',
  async (source, destination) => {
    const servers = [await logServer(source), ...(destination === 'sqlite' ? [] : [await logServer(destination)])];
    const [from, to] = [await servers[0]!.createDatabase(), absentDatabase(destination, servers[1]?.url)];
    await soak({ from, to, seed: Number(given ?? 19), flags: ['--from-log'], follows: true, servers });
  },
  300_000,
);
