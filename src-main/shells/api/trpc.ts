import { initTRPC, TRPCError } from '@trpc/server';
import { z, ZodError } from 'zod';
import { DataPortalError, type ErrorKind, type Failure, toFailure } from '../../../src-shared/errors.ts';
import { describeIssues } from '../../../src-shared/issues.ts';
import { nameSchema } from '../../../src-shared/names.ts';
import { Submissions } from '../../platform/http/submissions.ts';
import type { CallContext } from './context.ts';

/** 401 and 403 are the guards' own, so a database's refusal is never mistaken for a wrong token. */
const codes: Partial<Record<ErrorKind, TRPCError['code']>> = { usage: 'BAD_REQUEST', 'not-found': 'NOT_FOUND' };

function failureOf({ cause, code, message }: TRPCError): Failure {
  if (cause instanceof DataPortalError) return toFailure(cause);
  if (cause instanceof ZodError) return { kind: 'usage', message: describeIssues(cause.issues) };
  // The parser's message quotes the body, which may hold a password.
  if (cause instanceof SyntaxError) return { kind: 'usage', message: 'The request is not valid JSON.' };
  return { kind: code === 'INTERNAL_SERVER_ERROR' ? 'failed' : 'usage', message };
}

const trpc = initTRPC.context<CallContext>().create({
  isDev: false,
  sse: { ping: { enabled: true, intervalMs: 15_000 } },
  errorFormatter({ shape, error }) {
    const failure = failureOf(error);
    return { ...shape, message: failure.message, data: { ...shape.data, failure } };
  },
});

export const router = trpc.router;

/** The input of a call about one stored thing. */
export const byName = z.object({ name: nameSchema });

const submissions = new Submissions<unknown>();

/**
 * A resolver throws `DataPortalError`; the page gets its `Failure` as the error's `data.failure`. It runs once for
 * each submission.
 */
export const procedure = trpc.procedure.use(({ ctx, next }) => {
  const resolve = async (): ReturnType<typeof next> => {
    const result = await next();
    if (result.ok) return result;
    const { cause } = result.error;
    if (!(cause instanceof DataPortalError)) throw result.error;
    throw new TRPCError({ code: codes[cause.kind] ?? 'UNPROCESSABLE_CONTENT', cause });
  };
  return submissions.once(ctx.submission, resolve) as ReturnType<typeof resolve>;
});
