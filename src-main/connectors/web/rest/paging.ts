import { createHash } from 'node:crypto';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { counted } from '../../../../src-shared/wording.ts';
import { isJson, membersOf, plainText } from '../../kit/json/text.ts';
import { shownUrl, type WebRequest } from '../../kit/json/web.ts';
import type { Answer } from './client.ts';
import type { Request } from './fields.ts';
import { Page } from './page.ts';

/** Sets a member of a JSON body, or of its `variables`. Undefined when it has no such member. */
function withMember(json: string, name: string, value: string): string | undefined {
  if (!json.startsWith('{')) return undefined;
  const members = membersOf(json);
  const changed = members.map(([key, old]) =>
    key === name ? value : key === 'variables' ? withMember(old, name, value) : undefined,
  );
  if (changed.every((each) => each === undefined)) return undefined;
  return `{${members.map(([key, old], at) => `${JSON.stringify(key)}:${changed[at] ?? old}`).join()}}`;
}

/** The parameter goes where the request has it already, and otherwise into the query. `value` is JSON. */
function withParameter(request: WebRequest, name: string, value: string): WebRequest {
  const { url, body = '' } = request;
  const replaced = (form: string): string => {
    const others = form.split('&').filter((pair) => pair !== '' && !new URLSearchParams(pair).has(name));
    return [...others, `${encodeURIComponent(name)}=${encodeURIComponent(plainText(value) ?? '')}`].join('&');
  };
  const inBody = isJson(body)
    ? withMember(body.trim(), name, value)
    : new URLSearchParams(body).has(name) && replaced(body);
  if (inBody) return { ...request, body: inBody };
  return { ...request, url: Object.assign(new URL(url), { search: replaced(url.search.slice(1)) }) };
}

/** Every page's records, as JSON text. It ends only where nothing suggests that more exist. */
export async function* pagesOf(
  settings: Request,
  first: WebRequest,
  fetch: (request: WebRequest) => Promise<Answer>,
): AsyncGenerator<string[]> {
  const { paging, next, pageParameter = paging } = settings;
  const isCounted = paging === 'page' || paging === 'offset';
  const start = Number(settings.firstPage ?? (first.url.searchParams.get(pageParameter) || Number(paging === 'page')));
  const seen = new Set<string>();
  let [pages, records] = [0, 0];
  const numbered = (): WebRequest =>
    withParameter(first, pageParameter, String(start + (paging === 'page' ? pages : records)));

  function following(page: Page, answer: Answer): WebRequest | undefined {
    if (paging === 'none') return undefined;
    if (isCounted) return page.records.length === 0 || page.isLast(pages) ? undefined : numbered();
    if (page.hasMore() === false) return undefined;
    if (paging === 'cursor') {
      const cursor = next === undefined ? JSON.stringify(page.nextCursor() ?? '') : page.at(next);
      return cursor && plainText(cursor) ? withParameter(first, pageParameter, cursor) : undefined;
    }
    const link = next === undefined ? page.nextLink() : plainText(page.at(next));
    const url = link && URL.parse(link, answer.url);
    return url ? { ...first, url } : undefined;
  }

  for (let request: WebRequest | undefined = isCounted ? numbered() : first; request;) {
    const answer = await fetch(request);
    const page = new Page(answer, settings.records);
    const content = page.records.length > 0 ? page.records.join() : request.url.href + request.body;
    const digest = createHash('sha256').update(content).digest('base64');
    if (seen.has(digest)) {
      const advice = `Check the paging${paging === 'link' ? '' : `, and that the API takes the parameter "${pageParameter}"`}`;
      throw new DataPortalError('failed', `${shownUrl(answer.url)} gave the same page twice. ${advice}.`);
    }
    seen.add(digest);
    pages += 1;
    records += page.records.length;
    request = following(page, answer);
    const exhausted = paging === 'none' || (isCounted && page.records.length === 0);
    if (!request && !exhausted && (pages === 1 ? page.promisesMore(records, pages) : page.hasMore())) {
      throw new DataPortalError(
        'failed',
        `${shownUrl(answer.url)} seems to have more than the ${counted(records, 'record')} read, but paging by ${paging} finds no next page. Set the paging and its path or parameter, or "none" to take one page.`,
      );
    }
    yield page.records;
  }
}
