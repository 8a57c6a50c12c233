import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../../../test-support/index.ts';
import { querySnowflake, snowflakeAccount } from '../../../../test-support/snowflake.ts';
import { testStore } from '../../../../test-support/store.ts';
import { copy, databaseWith } from '../../../../test-support/transfers.ts';
import { resolved } from '../../../features/shares/providers.ts';
import { parseEndpoint } from '../../endpoints.ts';
import { snowflakeWorkspaces as provider } from './workspaces.ts';

test("a reader's details name the reader account, and none of the owner's login", () => {
  const server = parseEndpoint('snowflake://ann:sesame@org-acct/shop/sales?role=boss');
  const workspace = {
    server,
    name: 'share_1',
    reader: 'reader_1',
    facts: { organization: 'ORG', name: 'R1', password: 'sesame' },
  };
  expect(provider.details(workspace)).toEqual({
    ...{ Server: 'ORG-R1.snowflakecomputing.com', Account: 'ORG-R1', Warehouse: 'READER_WH', Database: 'SHARE_1' },
    ...{ Schema: 'PUBLIC', Role: 'READER', User: 'READER_1', Authentication: 'Key pair' },
  });
  expect(provider.destination(workspace).settings).toMatchObject({
    database: 'SHARE_1',
    schema: 'PUBLIC',
    user: 'ann',
  });
});

test("the password of a reader account's administrator is stored encrypted, and is in no listing", async () => {
  const store = await testStore();
  const facts = { organization: 'ORG', name: 'R1', password: 'sesame' };
  await store.shares.save({ server: parseEndpoint('snowflake://ann@org-acct/w'), name: 'w', reader: 'r', facts });
  expect((await store.shares.open('w')).facts).toEqual(facts);
  expect(JSON.stringify(await store.shares.workspaces())).not.toContain('sesame');
  for (const file of readdirSync(store.home))
    expect(readFileSync(join(store.home, file)).includes('sesame')).toBe(false);
});

test.skipIf(!snowflakeAccount)(
  'a reader can only read the shared tables, until a reset',
  { timeout: 900_000 },
  async () => {
    const name = `dataportal_${randomUUID().slice(0, 8)}`;
    const workspace = { server: resolved(parseEndpoint(snowflakeAccount ?? '')), name, reader: name, facts: {} };
    const credential = () => {
      const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
      const privateKeyFile = join(scratchFolder(), 'key.p8');
      writeFileSync(privateKeyFile, privateKey.export({ type: 'pkcs8', format: 'pem' }));
      const settings = () => ({
        account: provider.details(workspace).Account ?? '',
        user: name,
        database: name,
        privateKeyFile,
      });
      return {
        proof: { kind: 'key-pair' as const, publicKey: publicKey.export({ type: 'spki', format: 'pem' }).toString() },
        query: (sql: string) => querySnowflake({ connector: 'snowflake', settings: settings() }, sql),
      };
    };
    const [first, second] = [credential(), credential()];
    const from = await databaseWith(
      'sqlite',
      'CREATE TABLE T (A int); INSERT INTO T VALUES (1); CREATE TABLE OTHER (A int)',
    );
    workspace.facts = await provider.create(workspace, first.proof);
    try {
      await copy(from, { url: provider.destination(workspace) });
      await provider.grant(workspace, [{ name: 'T' }]);
      await copy(from, { url: provider.destination(workspace) });
      expect(await first.query('SELECT A FROM T')).toEqual(['1']);
      for (const sql of [
        'DELETE FROM T',
        'CREATE TABLE U (A int)',
        'SELECT * FROM OTHER',
        'SELECT * FROM "_dataportal"',
      ])
        await expect(first.query(sql), sql).rejects.toThrow(
          /privileges|not authorized|shared database|reader account/i,
        );

      await provider.reset(workspace, second.proof);
      await expect(first.query('SELECT A FROM T')).rejects.toThrow('refused the login');
      expect(await second.query('SELECT A FROM T')).toEqual(['1']);
    } finally {
      await provider.remove(workspace);
    }
    await expect(second.query('SELECT 1')).rejects.toThrow('Snowflake account');
  },
);
