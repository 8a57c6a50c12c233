import type { IncomingHttpHeaders } from 'node:http';

/**
 * Every browser names Gecko in its User-Agent, and no page can change that on a request to another site. Scripting
 * hosts such as PowerShell say only "Mozilla".
 */
function isBrowser(headers: IncomingHttpHeaders): boolean {
  return /\bGecko\b/.test(headers['user-agent'] ?? '');
}

/** Whether to answer with a page rather than JSON. Java's URLConnection asks for HTML by default, and is a program. */
export function wantsPage(headers: IncomingHttpHeaders): boolean {
  return /^\s*text\/html\b/i.test(headers.accept ?? '') && !/\bJava\//.test(headers['user-agent'] ?? '');
}

/** A browser is loading the URL in case the user will want it. */
export function isPrefetch(headers: IncomingHttpHeaders): boolean {
  return ['sec-purpose', 'purpose', 'x-purpose', 'x-moz'].some((name) =>
    /prefetch|prerender|preview/i.test(String(headers[name])),
  );
}

/**
 * Who made the request: the `user` (a program, the address bar, a bookmark or our own form), or `another-site`.
 * Browsers send Sec-Fetch-Site only over HTTPS and to localhost. Elsewhere a page can hide its Referer, and its
 * request then looks just like a typed URL, so it is `unknown`.
 */
export function initiator(headers: IncomingHttpHeaders): 'user' | 'another-site' | 'unknown' {
  const site = headers['sec-fetch-site'];
  if (site === 'same-origin') return 'user';
  if (site !== undefined && site !== 'none') return 'another-site';
  const page = headers.origin ?? headers.referer;
  if (page !== undefined) return URL.parse(page)?.host === headers.host?.toLowerCase() ? 'user' : 'another-site';
  return site === undefined && isBrowser(headers) ? 'unknown' : 'user';
}
