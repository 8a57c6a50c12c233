import { unescape } from 'node:querystring';
import { isKind } from '../../../../src-shared/errors.ts';
import type { Values } from '../../../engine/parameters.ts';
import type { Source } from '../../../engine/source.ts';
import { jsonSource } from '../../kit/json/source.ts';
import { Client } from './client.ts';
import type { Request, Settings } from './fields.ts';
import { pagesOf } from './paging.ts';
import { firstPage, hasPlaceholders, looksLikeJson, requestOf } from './request.ts';

/** The last part of the path that is no parameter, without its ending. */
function tableName(url: string): string {
  const parts = new URL(url).pathname.split('/').map((part) => unescape(part));
  const last = parts.findLast((part) => part !== '' && !hasPlaceholders(part));
  return last?.replace(/\.(nd)?jsonl?$/i, '') || 'records';
}

export function openSource(settings: Settings, signal: AbortSignal): Source {
  const client = new Client(settings, signal);

  function pages(request: Request, values: Values): AsyncGenerator<string[]> {
    const { url, body } = firstPage(request, settings.url, values);
    const type = body && {
      'content-type': looksLikeJson(body) ? 'application/json' : 'application/x-www-form-urlencoded',
    };
    const first = {
      url,
      body,
      method: request.method,
      headers: { accept: 'application/json', 'user-agent': 'DataPortal', ...type },
    };
    // Without a URL of its own, the source's credentials are for whichever allowed URL its owner's query names.
    const { origin } = new URL(settings.url ?? url);
    return pagesOf(request, first, (each) => client.fetch(each, origin));
  }

  /** The table's pages, of which the first was asked for to check the connection. */
  let begun: { first: Promise<IteratorResult<string[], unknown>>; rest: AsyncGenerator<string[]> } | undefined;

  async function check(url: string): Promise<void> {
    const rest = pages(settings, {});
    begun = { first: rest.next(), rest };
    // A URL that is only the base of queries need not have records of its own.
    const isBase = url.endsWith('/') || settings.allowedUrls !== undefined;
    await begun.first.catch((error: unknown) => {
      if (!isBase || !isKind(error, 'not-found', 'privilege', 'failed')) throw error;
    });
  }

  return jsonSource({
    id: 'rest',
    address: settings.url ?? '',
    async tables() {
      if (settings.url === undefined) return [];
      if (settings.method === 'GET' && !hasPlaceholders(settings.url)) await check(settings.url);
      return [tableName(settings.url)];
    },
    extract({ query }, values) {
      const request = query === undefined ? settings : requestOf(settings, query);
      async function* all(): AsyncGenerator<string[]> {
        if (query === undefined && begun) {
          const first = await begun.first;
          if (!first.done) yield first.value;
          yield* begun.rest;
        } else yield* pages(request, values);
      }
      return { columns: request.columns, pages: all() };
    },
    close: () => client.close(),
  });
}
