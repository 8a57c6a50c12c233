import { hostname } from 'node:os';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { isRunning } from '../../../platform/processes.ts';
import type { Client } from './client.ts';

const LOCK_INDEX = 'dataportal-lock';
const PATH = `/${LOCK_INDEX}/_doc/run`;
const RENEW_MS = 5000;
const EXPIRY_MS = 30_000;

interface Version {
  _seq_no?: number;
  _primary_term?: number;
}
interface Holder {
  host: string;
  pid: number;
}

const ifVersion = ({ _seq_no, _primary_term }: Version): string =>
  `if_seq_no=${_seq_no}&if_primary_term=${_primary_term}`;

const hasEnded = ({ host, pid }: Holder): boolean => host === hostname() && pid !== process.pid && !isRunning(pid);

/** Keeps runs apart. A cluster has no sessions, so the lock is a document that its holder keeps rewriting. */
export class Lease {
  readonly #body: Holder = { host: hostname(), pid: process.pid };
  #held?: Version;
  #watched?: { version: string; since: number };
  #timer?: NodeJS.Timeout;
  #renewal = Promise.resolve(true);

  constructor(private readonly client: Client) {}

  /** Takes it if it is free, if its holder is known to be dead, or if it has not been renewed while we watched. */
  async take(): Promise<boolean> {
    const current = await this.client.json<Version & { _source?: Holder; error?: object }>('GET', PATH, {
      allow: [404],
    });
    if (current.error) {
      const settings = { number_of_shards: 1, auto_expand_replicas: '0-1' };
      const { status } = await this.client.text('PUT', `/${LOCK_INDEX}`, { body: { settings }, allow: [400] });
      // Serverless refuses those settings. The other refusal is of an index that exists by now.
      if (status === 400) await this.client.text('PUT', `/${LOCK_INDEX}`, { allow: [400] });
    }
    if (current._source && !hasEnded(current._source)) {
      if (this.#watched?.version !== ifVersion(current))
        this.#watched = { version: ifVersion(current), since: Date.now() };
      if (Date.now() - this.#watched.since < EXPIRY_MS) return false;
    }
    if (!(await this.#write(current._source ? ifVersion(current) : 'op_type=create'))) return false;
    this.#timer = setInterval(() => void this.#renew(), RENEW_MS).unref();
    return true;
  }

  /** Makes sure that nobody has taken it over. */
  async confirm(): Promise<void> {
    if (!(await this.#renew())) throw new DataPortalError('interrupted', 'The run lost its lock in the destination.');
  }

  /** Runs last steps if it is still held, and gives it up. */
  async release(last: () => Promise<void>): Promise<void> {
    if (this.#held && (await this.#renew())) await last().catch(() => undefined);
    clearInterval(this.#timer);
    await this.#renewal;
    if (this.#held)
      await this.client.text('DELETE', `${PATH}?${ifVersion(this.#held)}`, { toTheEnd: true, timeoutMs: RENEW_MS });
  }

  #renew(): Promise<boolean> {
    const renew = (): Promise<boolean> => this.#write(ifVersion(this.#held ?? {})).catch(() => false);
    return (this.#renewal = this.#renewal.then(renew));
  }

  async #write(condition: string): Promise<boolean> {
    const call = { body: this.#body, allow: [409], toTheEnd: true, timeoutMs: EXPIRY_MS };
    const answer = await this.client.json<Version>('PUT', `${PATH}?${condition}`, call);
    if (answer.status !== 409) this.#held = answer;
    return answer.status !== 409;
  }
}
