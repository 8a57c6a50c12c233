import { setTimeout } from 'node:timers/promises';
import type { RunSummary } from '../../../src-shared/runs.ts';
import { formatBasicAuth } from '../../platform/http/login.ts';

const TIMEOUT_MS = 10_000;
const PAUSES_MS = [1000, 10_000, 60_000];

/** Chat services show `text`, and read these three characters in it as markup. */
const escapeText = (text: string): string =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** The status, or why there is none. A redirect is not followed, since the URL is a secret of its host's. */
async function post(url: URL, body: string): Promise<number | string> {
  const dispatcher = (await import('../../platform/http/client.ts')).httpClient({ silenceMs: TIMEOUT_MS });
  try {
    const login = { user: decodeURIComponent(url.username), password: decodeURIComponent(url.password) };
    const headers = {
      'content-type': 'application/json',
      ...(login.user && { authorization: formatBasicAuth(login) }),
    };
    const target = { origin: url.origin, path: url.pathname + url.search };
    const reply = await dispatcher.request({
      ...target,
      method: 'POST',
      headers,
      body,
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    await reply.body.dump();
    return reply.statusCode;
  } catch (error) {
    const { code, name } = error as NodeJS.ErrnoException;
    return typeof code === 'string' ? code : name;
  } finally {
    await dispatcher.destroy();
  }
}

/** Tells a webhook of a failed run, trying again after a fault that may pass until `stop` aborts. Rejects without the URL. */
export async function reportFailure(webhook: string, run: RunSummary, stop: AbortSignal): Promise<void> {
  const url = new URL(webhook);
  const text = escapeText(`DataPortal: "${run.definition}" failed in run ${run.id}. ${run.failure?.message}`);
  const pauses = [...PAUSES_MS];
  for (;;) {
    const answer = await post(url, JSON.stringify({ text, run }));
    if (typeof answer === 'number' && answer < 300) return;
    const pause = typeof answer === 'string' || answer === 429 || answer >= 500 ? pauses.shift() : undefined;
    if (pause === undefined || !(await setTimeout(pause, true, { signal: stop }).catch(() => false)))
      throw new Error(`The webhook at ${url.host} was not told of run ${run.id} (${answer}).`);
  }
}
