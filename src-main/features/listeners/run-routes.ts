import { type Request, type Response, Router } from 'express';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { isActive, type Run } from '../../../src-shared/runs.ts';
import { initiator, wantsPage } from './caller.ts';
import { runPage } from './pages/run.ts';
import { parseParameters, readParameters, refuseUnknown } from './parameters.ts';
import { followSchema, RUNS_PATH } from './protocol.ts';
import { replyOf, statusOfRun } from './reply.ts';
import { type ListenerContext, queryOf, runUrl } from './transfer-route.ts';

const CANCEL_WAIT_SECONDS = 30;
const SHARED = 'Other requests share this run, so it goes on.';

/** Whoever has a run's URL may follow it and cancel it. */
export function runRoutes({ requested, submitted }: ListenerContext): Router {
  async function waitOf(request: Request): Promise<number | undefined> {
    const parameters = await readParameters(queryOf(request), Buffer.alloc(0));
    refuseUnknown(parameters, () => false);
    return parseParameters(followSchema, parameters).Wait;
  }

  function follow(token: string, seconds: number, response: Response): Promise<Run> {
    const gone = new AbortController();
    response.once('close', () => gone.abort());
    return requested.follow(token, seconds, gone.signal);
  }

  return Router()
    .get('/:token', async (request, response) => {
      const { token } = request.params;
      const run = await follow(token, (await waitOf(request)) ?? 0, response);
      const url = runUrl(request, token);
      if (wantsPage(request.headers)) response.send(runPage(run, `${RUNS_PATH}/${token}`, submitted.get(token)));
      else response.status(statusOfRun(run)).json({ ...replyOf(run), url });
    })
    .delete('/:token', async (request, response) => {
      const { token } = request.params;
      const wait = await waitOf(request);
      const stopping = await requested.cancel(token);
      const run = await follow(token, wait ?? (stopping ? CANCEL_WAIT_SECONDS : 0), response);
      const status = isActive(run.status) ? 202 : run.status === 'cancelled' ? 200 : 409;
      const shared = status === 202 && !stopping && { message: SHARED };
      response.status(status).json({ ...replyOf(run), ...shared, url: runUrl(request, token) });
    })
    .post('/:token/Cancel', async (request, response) => {
      const { token } = request.params;
      if (initiator(request.headers) === 'another-site')
        throw new DataPortalError('privilege', 'A page of another site cannot cancel a run.');
      const shown = submitted.get(token);
      if (!(await requested.cancel(token)) && shown) shown.remark = SHARED;
      response.redirect(303, `${RUNS_PATH}/${token}`);
    });
}
