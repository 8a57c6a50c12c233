import { z } from 'zod';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { formatBasicAuth } from '../../../platform/http/login.ts';
import { isJson, membersOf, plainText } from '../../kit/json/text.ts';
import { shownUrl, type WebReply, type WebRequest } from '../../kit/json/web.ts';
import type { Settings } from './fields.ts';

const tokenSchema = z.object({ access_token: z.string() });

function parseHeaders(text: string): [string, string][] {
  const pairs =
    text.startsWith('{') && isJson(text)
      ? membersOf(text).map(([name, value]) => [name, plainText(value) ?? ''])
      : text.split(/\s*\n\s*/).map((line) => /^([^:]*):(.*)$/.exec(line)?.slice(1) ?? []);
  return pairs.map(([name = '', value = '']) => {
    if (/^[\w-]+$/.test(name.trim())) return [name.trim().toLowerCase(), value.trim()];
    throw new DataPortalError('usage', 'Write Headers as "Name: value", one to a line, or as a JSON object.');
  });
}

/** All that proves who asks. Any header may be a key, so every one counts. */
export class Credentials {
  readonly #settings: Settings;
  readonly #send: (request: WebRequest) => Promise<WebReply>;
  readonly #headers: [string, string][];
  readonly #parameters: URLSearchParams;
  readonly #secrets: (string | undefined)[];
  #accessToken?: string;

  constructor(settings: Settings, send: (request: WebRequest) => Promise<WebReply>) {
    const { headers, secretParameters, password, token, user, tokenUrl, clientId, clientSecret } = settings;
    if ([user ?? password, token, tokenUrl].filter(Boolean).length > 1)
      throw new DataPortalError('usage', 'Give only one of a user, a bearer token and an OAuth token URL.');
    if ((tokenUrl ?? clientId ?? clientSecret) && !(tokenUrl && clientId && clientSecret))
      throw new DataPortalError('usage', 'OAuth needs a token URL, a client ID and a client secret.');
    this.#settings = settings;
    this.#send = send;
    this.#headers = headers ? parseHeaders(headers.trim()) : [];
    this.#parameters = new URLSearchParams(secretParameters);
    this.#secrets = [
      password,
      token,
      clientSecret,
      ...this.#headers.map(([, value]) => value),
      ...this.#parameters.values(),
    ];
  }

  async addTo({ url, headers, ...request }: WebRequest): Promise<WebRequest> {
    const authorization = await this.#authorization();
    const signed = this.#without(url);
    signed.search = [signed.search.slice(1), this.#parameters.toString()].filter(Boolean).join('&');
    const all = { ...headers, ...(authorization && { authorization }), ...Object.fromEntries(this.#headers) };
    return { ...request, url: signed, headers: all };
  }

  /** A server may have copied the secret parameters into a link. */
  removeFrom(request: WebRequest): WebRequest {
    const secrets = [...this.#parameters];
    return {
      ...request,
      url: this.#without(request.url, (name, value) => secrets.some((each) => each.join() === `${name},${value}`)),
    };
  }

  /** Forgets the access token, which may have expired. False when there is none to renew. */
  renew(): boolean {
    const had = this.#accessToken !== undefined;
    this.#accessToken = undefined;
    return had;
  }

  /** A server's words, without any secret that it repeats. */
  redact(text: string): string {
    const secrets = this.#secrets.flatMap((secret) =>
      secret ? [secret, encodeURIComponent(secret), JSON.stringify(secret).slice(1, -1)] : [],
    );
    return secrets.sort((a, b) => b.length - a.length).reduce((rest, secret) => rest.replaceAll(secret, '***'), text);
  }

  /** Leaves the other parameters spelt as they are, which a signed URL needs. */
  #without(url: URL, isSecret = (name: string, _value: string): boolean => this.#parameters.has(name)): URL {
    const kept = url.search
      .slice(1)
      .split('&')
      .filter((pair) => ![...new URLSearchParams(pair)].some((each) => isSecret(...each)));
    return Object.assign(new URL(url), { search: kept.join('&') });
  }

  async #authorization(): Promise<string | undefined> {
    const { user, password, token, tokenUrl } = this.#settings;
    if (tokenUrl) return `Bearer ${(this.#accessToken ??= await this.#fetchToken(new URL(tokenUrl)))}`;
    if (token) return `Bearer ${token.trim().replace(/^Bearer /i, '')}`;
    return (user ?? password) && this.#basic(user ?? '', password ?? '');
  }

  #basic(user: string, password: string): string {
    const header = formatBasicAuth({ user, password });
    if (!this.#secrets.includes(header.slice(6))) this.#secrets.push(header.slice(6));
    return header;
  }

  /** RFC 6749, 2.3.1: servers must take the client's login as Basic authentication, yet some take it only in the body. */
  async #fetchToken(url: URL): Promise<string> {
    const { clientId = '', clientSecret = '', scope } = this.#settings;
    const ask = (headers: Record<string, string>, login: Record<string, string>): Promise<WebReply> =>
      this.#send({
        url,
        method: 'POST',
        headers: { accept: 'application/json', 'content-type': 'application/x-www-form-urlencoded', ...headers },
        body: new URLSearchParams({ grant_type: 'client_credentials', ...(scope && { scope }), ...login }).toString(),
      });
    let reply = await ask(
      { authorization: this.#basic(encodeURIComponent(clientId), encodeURIComponent(clientSecret)) },
      {},
    );
    if ([400, 401, 403].includes(reply.status))
      reply = await ask({}, { client_id: clientId, client_secret: clientSecret });
    const granted = tokenSchema.safeParse(isJson(reply.text) && JSON.parse(reply.text)).data?.access_token;
    if (reply.status === 200 && granted) {
      this.#secrets.push(granted);
      return granted;
    }
    const reason = /"error"\s*:\s*"(\w{1,40})"/.exec(this.redact(reply.text))?.[1] ?? `HTTP ${reply.status}`;
    throw new DataPortalError(
      'login',
      `${shownUrl(url)} gave no access token (${reason}). Check the client ID, secret and scope.`,
    );
  }
}
