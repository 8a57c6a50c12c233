import type { IncomingMessage } from 'node:http';
import { HttpError } from './status.ts';

export interface Login {
  user: string;
  password: string;
}

/** The header by which a 401 asks for a login. */
export const BASIC_CHALLENGE = { 'WWW-Authenticate': 'Basic realm="DataPortal", charset="UTF-8"' };

/** The login in an `Authorization` header, if it holds one. */
export function parseBasicAuth(header: string | undefined): Login | undefined {
  const encoded = /^Basic +(\S+)$/i.exec(header ?? '')?.[1] ?? '';
  const text = Buffer.from(encoded, 'base64').toString();
  const colon = text.indexOf(':');
  return colon < 0 ? undefined : { user: text.slice(0, colon), password: text.slice(colon + 1) };
}

export function formatBasicAuth({ user, password }: Login): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;
}

/** The client's address, in one spelling whichever kind of address the server listens on. */
export function addressOf({ socket }: IncomingMessage): string {
  return (socket.remoteAddress ?? '').replace(/^::ffff:/, '');
}

/** Failed logins that one client address is allowed in a minute: under one user name, and in all. */
const FAILURES_PER_USER = 10;
const FAILURES_PER_ADDRESS = 50;
const WINDOW_MS = 60_000;

/** Slows down the guessing of passwords. A user is never locked out by failures from another address. */
export class LoginThrottle {
  readonly #failures = new Map<string, { user: string; at: number }[]>();
  readonly #turns = new Map<string, Promise<unknown>>();

  /**
   * Answers as `check` does, to which false and undefined are failures, or rejects with a 429 without calling it. An
   * address's checks run one after another, so guesses sent at once count like any others.
   */
  attempt<Answer>(address: string, user: string, check: () => Promise<Answer>): Promise<Answer> {
    const run = (): Promise<Answer> => this.#attempt(address, user.toLowerCase(), check);
    const turn = (this.#turns.get(address) ?? Promise.resolve()).then(run, run);
    this.#turns.set(address, turn);
    return turn.finally(() => {
      if (this.#turns.get(address) === turn) this.#turns.delete(address);
    });
  }

  async #attempt<Answer>(address: string, user: string, check: () => Promise<Answer>): Promise<Answer> {
    const since = Date.now() - WINDOW_MS;
    // The map is in the order of each address's last failure.
    for (const [each, failures] of this.#failures) {
      if (failures.some(({ at }) => at > since)) break;
      this.#failures.delete(each);
    }
    const recent = this.#failures.get(address)?.filter(({ at }) => at > since) ?? [];
    const blocking =
      recent.filter((each) => each.user === user).at(-FAILURES_PER_USER) ?? recent.at(-FAILURES_PER_ADDRESS);
    if (blocking) {
      const seconds = String(Math.ceil((blocking.at - since) / 1000));
      const message = `There were too many failed logins. Try again in ${seconds} seconds.`;
      throw new HttpError(429, 'login', message, { 'Retry-After': seconds });
    }
    const answer = await check();
    if (answer) return answer;
    this.#failures.delete(address);
    this.#failures.set(address, [...recent, { user, at: Date.now() }]);
    return answer;
  }
}
