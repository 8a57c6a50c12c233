import type { NextFunction, Request, RequestHandler, Response } from 'express';
import { TOKEN_NAME } from '../../../src-shared/api.ts';
import type { Failure } from '../../../src-shared/errors.ts';
import { bearerOf } from '../../platform/tokens.ts';

/** In tRPC's own error shape, so that the page shows it as it shows any other. */
function refuse(response: Response, status: 401 | 403, message: string): void {
  const failure: Failure = { kind: status === 401 ? 'login' : 'privilege', message };
  const [code, name] = status === 401 ? [-32001, 'UNAUTHORIZED'] : [-32003, 'FORBIDDEN'];
  response.status(status).json({ error: { message, code, data: { code: name, httpStatus: status, failure } } });
}

/** Refuses any other Host, which is how a rebound DNS name arrives. The port is free, so that it can be forwarded. */
export function loopbackNamesOnly({ headers }: Request, response: Response, next: NextFunction): void {
  if (/^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i.test(headers.host ?? '')) next();
  else refuse(response, 403, 'The window answers only under the names 127.0.0.1 and localhost.');
}

export function ownPagesOnly(scheme: 'http' | 'https'): RequestHandler {
  return ({ headers: { host, origin } }, response, next) => {
    if (origin === undefined || origin === `${scheme}://${host}`) next();
    else refuse(response, 403, 'Pages of other sites may not call DataPortal.');
  };
}

export function requireToken(accepts: (token: string) => boolean | Promise<boolean>, refusal: string): RequestHandler {
  return async (request, response, next) => {
    const given = bearerOf(request.headers.authorization) ?? request.query[TOKEN_NAME];
    response.set('Cache-Control', 'no-store');
    if (typeof given === 'string' && (await accepts(given))) next();
    else refuse(response, 401, refusal);
  };
}
