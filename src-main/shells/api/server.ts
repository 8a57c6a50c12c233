import { createExpressMiddleware } from '@trpc/server/adapters/express';
import express, { type Express, type RequestHandler } from 'express';
import helmet from 'helmet';
import { z } from 'zod';
import { API_PATH, SUBMISSION_HEADER, TOKEN_NAME } from '../../../src-shared/api.ts';
import { LOOPBACK } from '../../../src-shared/server.ts';
import { builtFile } from '../../platform/built.ts';
import { type RunningServer, startServer } from '../../platform/http/server.ts';
import { submissionKey } from '../../platform/http/submissions.ts';
import { randomToken, sameToken } from '../../platform/tokens.ts';
import type { Services } from './context.ts';
import { loopbackNamesOnly, ownPagesOnly, requireToken } from './guards.ts';
import { appRouter } from './router.ts';

const MAX_BODY_BYTES = 16 * 1024 * 1024;

/** A browser keeps a page's preferences by its origin, so the window asks for the same port each time. */
export const lastPort = { name: 'window', schema: z.object({ port: z.int().default(0) }) };

const contentSecurityPolicy = {
  useDefaults: false,
  directives: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    // Mantine writes its theme into style elements.
    styleSrc: ["'self'", "'unsafe-inline'"],
    imgSrc: ["'self'", 'data:'],
    fontSrc: ["'self'", 'data:'],
    connectSrc: ["'self'"],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
  },
};

/** The page and its API. Every request passes `first`, and each call `admit` too. */
export function createApp(services: Services, first: RequestHandler[], admit: RequestHandler): Express {
  const api = createExpressMiddleware({
    router: appRouter,
    createContext: ({ req }) => {
      const id = req.get(SUBMISSION_HEADER);
      return { ...services, submission: id ? submissionKey(id, req.path) : undefined };
    },
    allowMethodOverride: true,
    maxBodySize: MAX_BODY_BYTES,
  });
  return express()
    .set('env', 'production')
    .use(helmet({ contentSecurityPolicy, strictTransportSecurity: false, xFrameOptions: { action: 'deny' } }))
    .use(first)
    .use(API_PATH, admit, api)
    .use(express.static(builtFile('renderer')));
}

/** Serves the page and its API on loopback, beside the routes of `monitor`. */
export async function serveWindow(services: Services, monitor: RequestHandler, port?: number): Promise<RunningServer> {
  const token = randomToken();
  const refusal = 'This link is incomplete or out of date. Open the one that DataPortal gave at its start.';
  const admit = requireToken((given) => sameToken(given, token), refusal);
  const app = createApp(services, [loopbackNamesOnly, ownPagesOnly('http'), monitor], admit);
  const listen = (port: number): Promise<RunningServer> =>
    startServer({ address: LOOPBACK, port, hostNames: 'any' }, app);
  const { settings } = services.store;
  const usual = (await settings.get(lastPort)).port;
  const server = await (port === undefined ? listen(usual).catch(() => listen(0)) : listen(port));
  if (port === undefined && usual === 0) await settings.update(lastPort, { port: Number(new URL(server.url).port) });
  return { ...server, url: `${server.url}/#${TOKEN_NAME}=${token}` };
}
