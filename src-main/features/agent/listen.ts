import express from 'express';
import { z } from 'zod';
import { DataPortalError, toFailure } from '../../../src-shared/errors.ts';
import { splitHost } from '../../connectors/kit/server-fields.ts';
import { jsonErrors } from '../../platform/http/json.ts';
import { type RunningServer, startServer } from '../../platform/http/server.ts';
import { readIdentity } from '../../platform/tls/keystore.ts';
import type { Jobs, AgentContext } from './jobs.ts';
import { verifyToken } from './tokens.ts';

/** The synchronous mode's server. A call holds only a signed job id: the agent fetches the job itself. */
export async function listenForJobs(url: URL, { config, hub, log }: AgentContext, jobs: Jobs): Promise<RunningServer> {
  const { KeystoreFile, KeystorePassword, KeyPassword } = config;
  const secure = url.protocol === 'https:';
  if (secure && !KeystoreFile) throw new DataPortalError('usage', 'A ListenUrl with https:// needs a KeystoreFile.');
  const identity = secure && KeystoreFile ? await readIdentity(KeystoreFile, KeystorePassword, KeyPassword) : undefined;
  const app = express()
    .disable('x-powered-by')
    // For a load balancer's probe.
    .get(/.*/, (_request, response) => void response.sendStatus(jobs.hasRoom ? 200 : 503))
    .post(/.*/, async (request, response) => {
      const { job } = await verifyToken('hub', hub.credentials, request.headers.authorization);
      // A busy agent leaves the job waiting, and the hub calls again.
      if (jobs.hasRoom) await jobs.take(z.uuid().parse(job));
      response.json({});
    })
    .use(jsonErrors((error) => log.error(toFailure(error).message)));
  const { host: address, port } = splitHost(url.host, secure ? 443 : 80);
  // A load balancer sends any Host, and a web page that points its own name here has no token.
  return startServer({ address, port, hostNames: 'any', identity }, app);
}
