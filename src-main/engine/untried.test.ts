import { describe, expect, test } from 'vitest';
import type { ProgressEvent } from '../../src-shared/report.ts';
import { absentDatabase, createCli, freePort, missing } from '../../test-support/index.ts';
import { databaseWith, transferOf } from '../../test-support/transfers.ts';
import { connections, describeConnector } from '../connectors/endpoints.ts';
import { connectors } from '../connectors/registry.ts';
import { createEngine } from './index.ts';

describe.skipIf(missing('sqlite'))('a connector that has never met its real server', () => {
  test('is one of these', () => {
    const untried = connectors
      .map(describeConnector)
      .flatMap(({ id, untried }) => (untried ? [[id, untried.roles.join()]] : []));
    expect(Object.fromEntries(untried)).toEqual({
      ...Object.fromEntries(['mssql', 'oracle', 'db2', 'snowflake'].map((id) => [id, 'source,destination'])),
      ...{ access: 'destination', elasticsearch: 'destination', cosmosdb: 'source', 'feed-s3': 'source' },
    });
  });

  test('says so on the command line', async () => {
    const from = await databaseWith('sqlite', 'CREATE TABLE t (n int)');
    const to = `mssql://ann:pw@127.0.0.1:${await freePort()}/erp`;
    const { stderr } = await createCli().run(['transfer', '--from', from.url, '--to', to, '--no-verify']);
    expect(stderr).toContain('DataPortal has never been tested against SQL Server itself');
  });

  test('has its loads verified unless the transfer says otherwise, and says so in a plan and a test', async () => {
    const engine = createEngine({
      ...connections,
      untried: (_, role) => (role === 'destination' ? 'Untried.' : undefined),
    });
    const from = await databaseWith('sqlite', 'CREATE TABLE t (n int); INSERT INTO t VALUES (1)');
    const transfer = transferOf(from, absentDatabase('sqlite'));
    const run = async (verify?: boolean) => {
      const events: ProgressEvent[] = [];
      const { verified } = await engine.transfer(
        { ...transfer, verify },
        { onProgress: (event) => events.push(event) },
      );
      return [verified, events.some((event) => event.type === 'table' && event.stage === 'verifying')];
    };
    expect([await run(), await run(false)]).toEqual([
      [true, true],
      [false, false],
    ]);
    expect((await engine.plan(transfer)).notes).toEqual([{ kind: 'caution', message: 'Untried.' }]);
    expect(await engine.test(transfer.to, 'destination')).toMatch(/^Connected .* Untried\.$/);
  });
});
