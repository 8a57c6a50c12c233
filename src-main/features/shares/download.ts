import { open } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { Router } from 'express';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { snapshotPath } from '../../../src-shared/shares.ts';
import { addressOf, BASIC_CHALLENGE, LoginThrottle, parseBasicAuth } from '../../platform/http/login.ts';
import { HttpError } from '../../platform/http/status.ts';
import type { Activity } from '../portal/index.ts';
import { providerFor } from './providers.ts';
import type { ShareStore } from './shares.ts';

const RECHECK_MS = 250;

/** Hands a SQLite workspace's snapshot to its reader. Without the login, an unknown name looks like a known one. */
export function snapshotRoutes({ shares }: ShareStore, activity: Activity): Router {
  const throttle = new LoginThrottle();
  return Router().get<string, { name: string }>(snapshotPath(':name'), async (request, response) => {
    const { name } = request.params;
    const address = addressOf(request);
    const login = parseBasicAuth(request.headers.authorization);
    const admitted = async (): Promise<boolean> =>
      login !== undefined && shares.authenticate(name, login.user, login.password);
    if (!login || !(await throttle.attempt(address, login.user, admitted)))
      throw new HttpError(401, 'login', "The snapshot needs its reader's user name and password.", BASIC_CHALLENGE);

    const workspace = await shares.open(name);
    const path = (await providerFor(workspace.server.connector)).publishedFile?.(workspace) ?? '';
    // An open file stays whole while a run publishes the next.
    const file = await open(path).catch((cause: NodeJS.ErrnoException) => {
      throw cause.code === 'ENOENT' ? new DataPortalError('not-found', 'The share has no tables loaded yet.') : cause;
    });
    const visit = Object.assign(activity.begin({ dataSource: `${name}.db`, address }), { user: login.user });
    const cut = (): void => void response.destroy();
    const recheck = setInterval(() => void admitted().then((still) => still || cut(), cut), RECHECK_MS);
    try {
      const headers = { 'Content-Length': String((await file.stat()).size), 'Cache-Control': 'no-store' };
      response.attachment(`${name}.db`).type('application/vnd.sqlite3').set(headers);
      await pipeline(file.createReadStream({ highWaterMark: 1 << 20 }), response);
    } catch {
      cut();
      visit.problem = 'The download was cut short.';
    } finally {
      clearInterval(recheck);
      visit.open = false;
      await file.close();
    }
  });
}
