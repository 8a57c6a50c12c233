import pg from 'pg';
import { expect, onTestFinished, test, vi } from 'vitest';
import { clients } from '../../../../test-support/clients.ts';
import { absentDatabase, missing, startServer } from '../../../../test-support/index.ts';
import { failureOf } from '../../../../test-support/transfers.ts';
import type { Workspace } from '../../../engine/workspaces.ts';
import { resolved } from '../../../features/shares/providers.ts';
import { parseEndpoint } from '../../endpoints.ts';
import { postgresWorkspaces } from './workspaces.ts';

const NEON_SAYS = 'Received HTTP code 400 from control plane: Neon only supports being given plaintext passwords';

test.skipIf(missing('postgres'))(
  "after Neon's refusal of a verifier the password is sent, but only over TLS",
  async () => {
    const server = await startServer('postgres', { tls: true });
    onTestFinished(() => server.stop());
    // A real server stands in for Neon, and is made to raise Neon's error in place of taking a verifier.
    const sent: string[] = [];
    const query = Reflect.get(pg.Client.prototype, 'query') as unknown as (sql: unknown, values: unknown) => never;
    const spy = vi.spyOn(pg.Client.prototype, 'query').mockImplementation(function (
      this: pg.Client,
      sql: unknown,
      values: unknown,
    ) {
      sent.push(String(sql));
      return query.call(
        this,
        String(sql).includes('SCRAM-SHA-256$') ? `DO $$BEGIN RAISE '${NEON_SAYS}'; END$$` : sql,
        values,
      );
    });
    onTestFinished(() => spy.mockRestore());
    const { url, name } = absentDatabase('postgres', server.url);
    const at = (search: string) =>
      ({ name, reader: 'reader', server: resolved(parseEndpoint(url + search)) }) as Workspace;
    const logIn = (password: string) =>
      clients.postgres(Object.assign(new URL(url), { username: 'reader', password }).href, 'SELECT current_user');

    const failure = await failureOf(
      postgresWorkspaces.create(at('?tls=off'), { kind: 'password', password: 'first-one' }),
    );
    expect([failure.message, sent.join().includes('first-one')]).toEqual([expect.stringContaining(NEON_SAYS), false]);
    await postgresWorkspaces.create(at(''), { kind: 'password', password: 'first-one' });
    expect(await logIn('first-one')).toEqual(['reader']);
    await postgresWorkspaces.reset(at(''), { kind: 'password', password: 'second-one' });
    expect(await logIn('second-one')).toEqual(['reader']);
  },
);
