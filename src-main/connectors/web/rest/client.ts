import { STATUS_CODES } from 'node:http';
import { unescape } from 'node:querystring';
import { setTimeout } from 'node:timers/promises';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { shortened } from '../../../../src-shared/wording.ts';
import { kindOfStatus } from '../../../platform/http/status.ts';
import { shownUrl, Web, type WebReply, type WebRequest } from '../../kit/json/web.ts';
import { Credentials } from './credentials.ts';
import type { Settings } from './fields.ts';

const MAX_REDIRECTS = 10;
const MAX_RETRIES = 8;
/** Without Retry-After the waits are 1, 2 and 4 seconds. */
const BLIND_RETRIES = 3;
const MAX_WAIT_SECONDS = 900;

/** A successful reply, with the URL that gave it. */
export type Answer = WebReply & { url: URL };

function parseAllowed(text: string): URL[] {
  return text
    .trim()
    .split(/\s+/)
    .map((entry) => {
      if (/^https?:\/\//i.test(entry) && URL.canParse(entry)) return new URL(entry);
      throw new DataPortalError('usage', 'Each entry of AllowedUrls must start with https:// or http://.');
    });
}

/** Whole path segments count. A ".." that only the server would see, such as in "..%2f" or "..;", is never inside. */
function isUnder(base: URL, { origin, pathname }: URL): boolean {
  const climbs = /(^|[/\\])\.\.([/\\;]|$)/.test(unescape(unescape(pathname)));
  return origin === base.origin && !climbs && `${pathname}/`.startsWith(base.pathname.replace(/\/?$/, '/'));
}

/** Retry-After is a number of seconds, or a date on the server's clock. */
function secondsAsked({ headers }: WebReply): number | undefined {
  const value = headers.get('retry-after') ?? '';
  const now = Date.parse(headers.get('date') ?? '') || Date.now();
  const seconds = /^[\d.]+$/.test(value) ? Number(value) : (Date.parse(value) - now) / 1000;
  return Number.isNaN(seconds) ? undefined : Math.max(0, seconds);
}

/** Sends an API's requests: only to the allowed URLs, and with credentials only to their own origin. */
export class Client {
  readonly #web: Web;
  readonly #credentials: Credentials;
  readonly #allowed?: URL[];
  readonly #signal: AbortSignal;

  constructor(settings: Settings, signal: AbortSignal) {
    this.#allowed = settings.allowedUrls === undefined ? undefined : parseAllowed(settings.allowedUrls);
    this.#credentials = new Credentials(settings, (request) => this.#patiently(request));
    this.#web = new Web(settings.caFile, signal);
    this.#signal = signal;
  }

  /** `home` is the origin to which the credentials belong. */
  async fetch(first: WebRequest, home: string): Promise<Answer> {
    let request = first;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const { url } = request;
      const reply = await this.#authorized(request, home);
      if (reply.status < 300) return { ...reply, url };
      const location = reply.status < 400 && reply.headers.get('location');
      const next = location && URL.parse(location, url);
      if (!next) throw this.#refusal(reply, url, home);
      const keepsMethod = reply.status === 307 || reply.status === 308;
      request = keepsMethod ? { ...request, url: next } : { url: next, method: 'GET', headers: request.headers };
    }
    throw new DataPortalError('failed', `${shownUrl(first.url)} redirects more than ${MAX_REDIRECTS} times.`);
  }

  close(): Promise<void> {
    return this.#web.close();
  }

  async #authorized(request: WebRequest, home: string): Promise<WebReply> {
    const { url } = request;
    if (!/^https?:$/.test(url.protocol) || url.username || url.password)
      throw new DataPortalError('usage', 'A REST source requests only http and https URLs that hold no login.');
    if (this.#allowed && !this.#allowed.some((base) => isUnder(base, url)))
      throw new DataPortalError('privilege', `${shownUrl(url)} is under none of this source's AllowedUrls.`);
    if (url.origin !== home) return this.#patiently(this.#credentials.removeFrom(request));
    const reply = await this.#patiently(await this.#credentials.addTo(request));
    if (reply.status !== 401 || !this.#credentials.renew()) return reply;
    return this.#patiently(await this.#credentials.addTo(request));
  }

  async #patiently(request: WebRequest): Promise<WebReply> {
    for (let retries = 0; ; retries++) {
      const reply = await this.#web.send(request);
      const asked = reply.status >= 400 ? secondsAsked(reply) : undefined;
      const passing = [429, 502, 503, 504].includes(reply.status) || asked !== undefined;
      if (!passing || retries >= (asked === undefined ? BLIND_RETRIES : MAX_RETRIES)) return reply;
      const seconds = asked ?? 2 ** retries;
      if (seconds > MAX_WAIT_SECONDS) {
        const wait = `${shownUrl(request.url)} asks to wait ${Math.ceil(seconds / 60)} minutes`;
        throw new DataPortalError(
          'failed',
          `${wait}, and a run waits at most ${MAX_WAIT_SECONDS / 60}. Try again then.`,
        );
      }
      await setTimeout(seconds * 1000, undefined, { signal: this.#signal });
    }
  }

  #refusal({ status, headers, text }: WebReply, url: URL, home: string): DataPortalError {
    const isPage = headers.get('content-type')?.includes('html');
    const words = isPage
      ? ''
      : shortened(this.#credentials.redact(text.slice(0, 65_536)).replace(/\s+/g, ' ').trim(), 200);
    const withheld = (status === 401 || status === 403) && url.origin !== home;
    const advice = withheld ? ` Credentials are sent only to ${home}.` : '';
    const message = `${shownUrl(url)} answered ${status} ${STATUS_CODES[status] ?? ''}${words && `: ${words}`}`;
    return new DataPortalError(kindOfStatus(status), `${message.replace(/\.$/, '')}.${advice}`);
  }
}
