import express, { type Express, type NextFunction, type Request, type Response } from 'express';
import helmet from 'helmet';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { builtFile } from '../../platform/built.ts';
import { replyFor } from '../../platform/http/status.ts';
import { wantsPage } from './caller.ts';
import { openApiDocument } from './openapi.ts';
import { contentSecurityPolicy, problemPage } from './pages/layout.ts';
import { LOGO_PATH, OPENAPI_PATH, RUNS_PATH, TRANSFER_PATH } from './protocol.ts';
import { refusalReply } from './reply.ts';
import { runRoutes } from './run-routes.ts';
import { type ListenerContext, TransferRoute } from './transfer-route.ts';

function refuse(error: unknown, request: Request, response: Response, _next: NextFunction): void {
  // Express's own message would repeat the malformed path.
  const cause = error instanceof URIError ? new DataPortalError('usage', 'The path is malformed.') : error;
  const { status, headers } = replyFor(cause);
  const reply = refusalReply(cause);
  response.status(status).set(headers);
  response.send(wantsPage(request.headers) ? problemPage(reply.message) : reply);
}

/** What both listeners serve. */
export function createApp(context: ListenerContext): Express {
  const transfer = new TransferRoute(context);
  const headers = helmet({
    contentSecurityPolicy,
    // Under "no-referrer" a browser hides the Origin of our own form.
    referrerPolicy: { policy: 'same-origin' },
    // It would hold for every port of the host, and so shut browsers out of the HTTP listener.
    strictTransportSecurity: false,
    xFrameOptions: { action: 'deny' },
  });
  return express()
    .disable('etag')
    .use(headers)
    .get(LOGO_PATH, (_, response) => response.sendFile('icon.png', { root: builtFile('../assets'), maxAge: '1d' }))
    .use((_, response, next) => {
      response.set('Cache-Control', 'no-store');
      next();
    })
    .all(`${TRANSFER_PATH}{/:held}`, (request, response) => transfer.handle(request, response))
    .use(RUNS_PATH, runRoutes(context))
    .get(OPENAPI_PATH, (_, response) => response.json(openApiDocument()))
    .use((request, response) => {
      // A script with a wrong path must not get a redirect, which "curl --fail" takes for a success.
      if (wantsPage(request.headers) && /^\/(DataPortal\/?)?$/i.test(request.url)) response.redirect(TRANSFER_PATH);
      else throw new DataPortalError('not-found', `There is nothing here. Transfers start at ${TRANSFER_PATH}.`);
    })
    .use(refuse);
}
