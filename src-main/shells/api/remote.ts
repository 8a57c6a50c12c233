import type { RequestHandler } from 'express';
import { TOKEN_NAME } from '../../../src-shared/api.ts';
import { toFailure } from '../../../src-shared/errors.ts';
import { addressOf, BASIC_CHALLENGE, LoginThrottle, parseBasicAuth } from '../../platform/http/login.ts';
import { startServer } from '../../platform/http/server.ts';
import { HttpError, replyFor } from '../../platform/http/status.ts';
import type { ServerSwitch } from '../../platform/http/switch.ts';
import type { Services } from './context.ts';
import { ownPagesOnly, requireToken } from './guards.ts';
import { RemoteLogin, remoteSwitch } from './remote-login.ts';
import { createApp } from './server.ts';

/** The browser asks for the login, and is then sent to the page with a session's token. */
function signInPage(login: RemoteLogin, { log }: Services): RequestHandler {
  const throttle = new LoginThrottle();
  return async (request, response, next) => {
    if (request.path !== '/') return next();
    const given = parseBasicAuth(request.headers.authorization);
    const address = addressOf(request);
    response.set('Cache-Control', 'no-store');
    try {
      const token = given && (await throttle.attempt(address, given.user, () => login.signIn(given)));
      if (token) log.info({ user: given.user, address }, 'Someone signed in to the window.');
      else if (given) log.warn({ address }, 'A sign-in to the window failed.');
      if (!token) throw new HttpError(401, 'login', 'Sign in to use DataPortal.', BASIC_CHALLENGE);
      response.redirect(303, `/index.html#${TOKEN_NAME}=${token}`);
    } catch (error) {
      const { status, headers } = replyFor(error);
      if (!(error instanceof HttpError)) log.error(toFailure(error).message);
      response
        .status(status)
        .set(headers)
        .type('text')
        .send(error instanceof HttpError ? error.message : 'DataPortal cannot check logins now. Its log says why.');
    }
  };
}

/** Serves the window to other machines while that is turned on: only over TLS, and only once it has a login. */
export async function serveRemoteWindow(services: Services, port?: number, address?: string): Promise<ServerSwitch> {
  const { settings } = services.store;
  const login = new RemoteLogin(settings);
  const expired = 'You are not signed in, or no longer. Open this address again without "index.html".';
  const app = createApp(
    services,
    [ownPagesOnly('https'), signInPage(login, services)],
    requireToken((token) => login.accepts(token), expired),
  );
  const remote = remoteSwitch(settings, async (config) => {
    await login.require();
    return startServer(config, app);
  });
  await remote.launch(port, address);
  return remote;
}
