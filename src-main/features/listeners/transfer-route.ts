import type { Request, Response } from 'express';
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { Run } from '../../../src-shared/runs.ts';
import { readBody } from '../../platform/http/body.ts';
import { ExpiringMap } from '../../platform/http/expiring-map.ts';
import { addressOf, BASIC_CHALLENGE, parseBasicAuth } from '../../platform/http/login.ts';
import { HttpError, replyFor } from '../../platform/http/status.ts';
import { submissionKey, Submissions } from '../../platform/http/submissions.ts';
import { randomToken } from '../../platform/tokens.ts';
import { initiator, isPrefetch, wantsPage } from './caller.ts';
import { Gate } from './gate.ts';
import { formPage, type Refill } from './pages/form.ts';
import { describeSubmitted, runPage, type Submitted } from './pages/run.ts';
import { isSecret, type Parameters, parseParameters, readParameters, withoutSecrets } from './parameters.ts';
import { readPolicy } from './policy.ts';
import { commonSchema, MAX_BODY_BYTES, RUNS_PATH, SUBMISSION_FIELD, TRANSFER_PATH } from './protocol.ts';
import type { RecentRequests } from './recent.ts';
import { refusalReply, replyOf, statusOfRun } from './reply.ts';
import type { RequestedRuns } from './requested-runs.ts';
import type { ListenerStore } from './users.ts';

export interface ListenerContext {
  store: ListenerStore;
  requested: RequestedRuns;
  recent: RecentRequests;
  /** What a run's page lists, by the run's token. */
  submitted: ExpiringMap<Submitted>;
}

export function queryOf({ originalUrl }: Request): string {
  return /\?(.*)/s.exec(originalUrl)?.[1] ?? '';
}

export function runUrl({ protocol, headers }: Request, token: string): string {
  return `${protocol}://${headers.host}${RUNS_PATH}/${token}`;
}

/** The request may be what its user wants, but only the form can tell. */
class Unconfirmed extends DataPortalError {
  constructor(reason: string) {
    super('privilege', `${reason}, so nothing was started. Confirm it on the form, or send it from a program.`);
  }
}

/** Throws unless someone meant to start a transfer. */
function requireIntent({ method, headers }: Request): void {
  if (method !== 'GET' && method !== 'POST')
    throw new HttpError(405, 'usage', 'Only GET and POST start a transfer.', { Allow: 'GET, POST' });
  if (isPrefetch(headers)) throw new Unconfirmed('The browser loaded this URL ahead of time');
  const who = initiator(headers);
  if (who === 'another-site') throw new Unconfirmed('This request came from a page of another site');
  if (who === 'unknown') throw new Unconfirmed('Over plain HTTP a browser does not say where a request comes from');
}

interface Started {
  /** As it was when it was queued. */
  run: Run;
  token: string;
  finished: Promise<Run>;
  wait: boolean;
}

interface Refused {
  error: unknown;
  /** With the passwords that were held. */
  parameters: Parameters;
}

/** The form, and every request for a transfer. */
export class TransferRoute {
  readonly #context: ListenerContext;
  readonly #gate: Gate;
  /** The passwords of a form that was sent back filled in. They wait here, since no reply may hold them. */
  readonly #held = new ExpiringMap<Parameters>({ most: 500, minutes: 15 });
  readonly #submissions = new Submissions<Started | Refused>();

  constructor(context: ListenerContext) {
    this.#context = context;
    this.#gate = new Gate(context.store);
  }

  async handle(request: Request, response: Response): Promise<void> {
    const outcome = await this.#read(request);
    if (!outcome) response.send(await this.#form());
    else if ('run' in outcome) await this.#answer(request, response, outcome);
    else await this.#refuse(request, response, outcome);
  }

  /** Undefined when the request asks for the form. */
  async #read(request: Request): Promise<Started | Refused | undefined> {
    const { method, headers, params } = request;
    let parameters = new Map<string, string>();
    try {
      const body = await readBody(request, MAX_BODY_BYTES);
      parameters = new Map(await readParameters(queryOf(request), body, headers['content-type']));
      if (parameters.size === 0 && (method === 'GET' || method === 'HEAD') && request.accepts('html')) return undefined;
      const id = parameters.get(SUBMISSION_FIELD);
      parameters.delete(SUBMISSION_FIELD);
      requireIntent(request);
      // A form that was corrected and sent again is another submission.
      const key = id ? submissionKey(id, [...parameters], params.held, headers.authorization) : undefined;
      return await this.#submissions.once(key, () => this.#start(request, parameters, id));
    } catch (error) {
      return this.#recordRefusal(request, { error, parameters });
    }
  }

  async #start(request: Request, given: Parameters, submissionId?: string): Promise<Started | Refused> {
    const { requested, recent, submitted, store } = this.#context;
    const address = addressOf(request);
    let parameters = given;
    try {
      parameters = this.#withHeld(given, request.params.held);
      const { User, Password = '', Wait: wait = true } = parseParameters(commonSchema, parameters);
      const login =
        User === undefined ? parseBasicAuth(request.headers.authorization) : { user: User, password: Password };
      const wanted = await this.#gate.admit(parameters, { address, login });
      const { user } = wanted.trigger;
      // This key is stored with the run, so no password goes into it.
      const submission = submissionId ? submissionKey(submissionId, user, [...withoutSecrets(parameters)]) : undefined;
      const { id, token, finished } = await requested.start({ ...wanted, submission });
      const run = await store.history.get(id);
      recent.add({ secure: request.secure, address, user }, parameters, replyOf(run));
      void finished.then((ended) => recent.update(ended));
      if (wantsPage(request.headers)) submitted.add(token, describeSubmitted(parameters));
      return { run, token, finished, wait };
    } catch (error) {
      return this.#recordRefusal(request, { error, parameters });
    }
  }

  #recordRefusal(request: Request, refused: Refused): Refused {
    const from = { secure: request.secure, address: addressOf(request) };
    this.#context.recent.add(from, refused.parameters, refusalReply(refused.error));
    return refused;
  }

  async #answer(request: Request, response: Response, { run, token, finished, wait }: Started): Promise<void> {
    if (wantsPage(request.headers)) {
      // The redirect is why reloading starts nothing, and it takes any password out of the address bar.
      const path = `${RUNS_PATH}/${token}`;
      response.status(303).location(path);
      response.send(runPage(run, path, this.#context.submitted.get(token)));
    } else if (wait) {
      const ended = await finished;
      response.status(statusOfRun(ended)).json(replyOf(ended));
    } else {
      const url = runUrl(request, token);
      response.status(202).location(url);
      response.json({ ...replyOf(run), url });
    }
  }

  async #refuse(request: Request, response: Response, { error, parameters }: Refused): Promise<void> {
    const { status, headers } = replyFor(error);
    const page = wantsPage(request.headers);
    response.status(status).set(headers);
    if (status === 503) response.set('Retry-After', '10');
    // A challenge makes a browser open its own login dialog, which would only be in the way of the form's fields.
    if (status === 401 && !(page && parameters.has('User'))) response.set(BASIC_CHALLENGE);
    const reply = refusalReply(error);
    if (!page) {
      response.json(reply);
      return;
    }
    const secrets = new Map([...parameters].filter(([name, value]) => isSecret(name) && value !== ''));
    if (status === 401) secrets.delete('Password');
    const token = randomToken();
    if (secrets.size > 0) this.#held.add(token, secrets);
    const refill: Refill = {
      values: withoutSecrets(parameters),
      held: [...secrets.keys()],
      action: secrets.size > 0 ? `${TRANSFER_PATH}/${token}` : TRANSFER_PATH,
      message: reply.message,
      confirming: error instanceof Unconfirmed,
    };
    response.send(await this.#form(refill));
  }

  /** A password that was typed goes before the one that was held. */
  #withHeld(parameters: Parameters, token: unknown): Parameters {
    if (typeof token !== 'string') return parameters;
    const held = this.#held.get(token);
    if (!held) throw new DataPortalError('usage', 'The passwords of this form are no longer kept. Type them again.');
    this.#held.delete(token);
    return new Map([...parameters, ...[...held].filter(([name]) => !parameters.get(name))]);
  }

  async #form(refill?: Refill): Promise<string> {
    const { store } = this.#context;
    return formPage(await store.definitions.list(), await readPolicy(store), refill);
  }
}
