import { chownSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { clients, loginOf } from './clients.ts';
import { freePort } from './programs.ts';
import { account, supervised, untilReady } from './servers.ts';

/** A PgBouncer in transaction mode before a database's server, until the test ends. Gives the database's URL through it. */
export async function startPooler({ url }: { url: string }, settings: Record<string, string | number> = {}) {
  const [{ host, port, user, password }, own] = [loginOf(url), await freePort()];
  const folder = mkdtempSync(join(tmpdir(), 'dataportal-pgbouncer-'));
  const all = {
    ...{ listen_addr: '127.0.0.1', listen_port: own, unix_socket_dir: '', pool_mode: 'transaction' },
    ...{ auth_type: 'scram-sha-256', auth_file: 'users', admin_users: user, server_round_robin: 1, ...settings },
  };
  const lines = Object.entries(all).map(([name, value]) => `${name} = ${value}`);
  writeFileSync(join(folder, 'ini'), `[databases]\n* = host=${host} port=${port}\n[pgbouncer]\n${lines.join('\n')}\n`);
  writeFileSync(join(folder, 'users'), `"${user}" "${password}"\n`);
  if (account) chownSync(folder, account.uid, account.gid);
  const pooler = supervised(folder, 'KILL', ['pgbouncer', 'ini'], account);
  onTestFinished(async () => void (await pooler.stop()));
  const pooled = Object.assign(new URL(url), { port: own }).href;
  await untilReady(pooler, 'pgbouncer', () => clients.postgres(pooled, 'SELECT 1'));
  return { url: pooled };
}
