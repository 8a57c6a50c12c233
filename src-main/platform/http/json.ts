import type { IncomingMessage } from 'node:http';
import type { ErrorRequestHandler } from 'express';
import type { z } from 'zod';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { asKeys } from '../../../src-shared/issues.ts';
import { validate } from '../../../src-shared/validate.ts';
import { readBody } from './body.ts';
import { HttpError, replyFor } from './status.ts';

/** A request's checked body. No web page can send this content type to another site unasked. */
export async function readJson<Schema extends z.ZodType>(
  request: IncomingMessage,
  schema: Schema,
  limit: number,
): Promise<z.output<Schema>> {
  if (!/^application\/json\b/i.test(request.headers['content-type'] ?? ''))
    throw new HttpError(415, 'usage', 'The body must be application/json.');
  const text = (await readBody(request, limit)).toString();
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw new DataPortalError('usage', 'The body is not valid JSON.');
  }
  return validate(schema, value, 'The request', asKeys);
}

/** Answers `{ error: { kind, message } }`. A fault of the server's own is told to `onFault` instead of the client. */
export function jsonErrors(onFault: (error: unknown) => void): ErrorRequestHandler {
  return (cause: unknown, _request, response, _next) => {
    const error = cause instanceof URIError ? new DataPortalError('usage', 'The path is malformed.') : cause;
    const told = error instanceof DataPortalError && !['failed', 'locked'].includes(error.kind);
    if (!told && !response.destroyed) onFault(error);
    const { kind, message } = told
      ? error
      : { kind: 'failed', message: "The server failed. Its owner's log says why." };
    const { status, headers } = replyFor(error);
    if (response.headersSent) response.destroy();
    else response.status(status).set(headers).json({ error: { kind, message } });
  };
}
