import { onTestFinished, test } from 'vitest';
import { absentDatabase, missing, startServer, type TestServer } from '../../../test-support/index.ts';
import { soak } from '../../../test-support/sync-soak.ts';
import { vendors } from '../../../test-support/transfers.ts';

const seed = Number(process.env.DATAPORTAL_TEST_SEED ?? 19);

test.skipIf(missing(...vendors))(
  'a sync ends equal after writers, schema changes, kills and restarts, and no reader sees half of it',
  async () => {
    const [postgres, mysql] = await Promise.all([startServer('postgres'), startServer('mysql')]);
    onTestFinished(async () => void (await Promise.all([postgres.stop(), mysql.stop()])));
    const routes: [TestServer, TestServer | undefined][] = [
      [mysql, postgres],
      [postgres, mysql],
      [postgres, undefined],
    ];
    for (const [source, destination] of routes) {
      const [from, to] = [
        await source.createDatabase(),
        (await destination?.createDatabase()) ?? absentDatabase('sqlite'),
      ];
      await soak({ from, to, seed, servers: [destination ?? source, source], rounds: destination ? 6 : 4 });
    }
  },
  300_000,
);
