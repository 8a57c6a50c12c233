import { expect, test } from 'vitest';
import { type Asked, peek, startApi } from '../../../../test-support/api.ts';

const all = [1, 2, 3, 4, 5].map((id) => ({ id }));
const from = (at: number) => all.slice(at, at + 2);
const number = ({ url }: Asked, name: string) => Number(url.searchParams.get(name));
const ifMore = <T>(at: number, value: T) => (at + 2 < all.length ? value : null);

async function read(answer: (request: Asked) => unknown, settings = {}) {
  const { origin, asked } = await startApi(answer);
  const { rows } = await peek({ connector: 'rest', settings: { url: `${origin}/items?kind=a%20b`, ...settings } });
  return { rows: rows.join(), requests: asked.length };
}

const cases: [string, object, number, (request: Asked) => unknown][] = [
  [
    'a Link header',
    {},
    3,
    (request) => {
      const at = number(request, 'at');
      return Response.json(from(at), {
        headers: { link: `</items?a=1,2>; rel="first"${ifMore(at, `, </items?at=${at + 2}>; rel="next"`) ?? ''}` },
      });
    },
  ],
  [
    "OData's link",
    {},
    3,
    (request) => {
      const at = number(request, 'at');
      return { value: from(at), '@odata.nextLink': ifMore(at, `${request.url.origin}/items?at=${at + 2}`) };
    },
  ],
  [
    'a link at a path, past an empty page',
    { next: 'meta.on' },
    3,
    ({ url }) =>
      ({ '/items': { data: all.slice(0, 2), meta: { on: 'b' } }, '/b': { data: [], meta: { on: 'c' } } })[
        url.pathname
      ] ?? { data: all.slice(2) },
  ],
  [
    'a cursor with a usual name',
    { paging: 'cursor', pageParameter: 'pageToken' },
    3,
    (request) => {
      const at = request.url.searchParams.get('pageToken')?.length ?? 0;
      return { items: from(at), nextPageToken: ifMore(at, '+&'.repeat(at / 2 + 1)) };
    },
  ],
  [
    'a long numeric cursor in the body',
    { paging: 'cursor', next: 'after', method: 'POST', body: '{"variables": {"cursor": null}}' },
    3,
    ({ body }) => {
      const at = Number(/"cursor":9007199254740993(\d)}/.exec(body)?.[1] ?? 0);
      return `{"rows": ${JSON.stringify(from(at))}, "after": ${ifMore(at, `9007199254740993${at + 2}`)}}`;
    },
  ],
  ['pages, up to an empty one', { paging: 'page' }, 4, (request) => from((number(request, 'page') - 1) * 2)],
  [
    'pages from 0, up to the stated last',
    { paging: 'page', firstPage: '0' },
    3,
    (request) => ({ data: from(number(request, 'page') * 2), total_pages: 3 }),
  ],
  [
    'offsets, whatever size the server picks',
    { paging: 'offset', pageParameter: '$skip' },
    4,
    (request) => from(number(request, '$skip')),
  ],
];

test.each(cases)('paging by %s reads each record once', async (_, settings, requests, answer) => {
  expect(await read(answer, settings)).toEqual({ rows: '1,2,3,4,5', requests });
});

test.each([
  { has_more: true },
  { meta: { next_cursor: 'abc' } },
  { totalCount: 5 },
  { total_pages: 3 },
  { next_page: 2 },
])('a first page that says %j is not taken for the whole, unless paging is "none"', async (more) => {
  await expect(read(() => ({ data: from(0), ...more }))).rejects.toThrow('seems to have more than the 2 records');
  expect((await read(() => ({ data: from(0), ...more }), { paging: 'none' })).rows).toBe('1,2');
});

test('an API that ignores the parameter, or links in a circle, fails instead of doubling rows', async () => {
  await expect(read(() => from(0), { paging: 'page' })).rejects.toThrow('the same page twice');
  await expect(read(() => ({ data: [], next: '/again' }))).rejects.toThrow('the same page twice');
});

test('Retry-After is waited for, in seconds or as a date', async () => {
  const times: number[] = [];
  const date = 'Mon, 01 Jan 2024 10:00:00 GMT';
  const busy = (status: number, wait: string) => new Response('', { status, headers: { date, 'retry-after': wait } });
  const replies = [() => busy(429, '1'), () => busy(503, date.replace(':00 ', ':01 ')), () => all];
  expect((await read(() => replies[times.push(performance.now()) - 1]?.())).rows).toBe('1,2,3,4,5');
  // Only a least wait is checked, which a slow machine cannot break.
  expect(Math.min(times[1]! - times[0]!, times[2]! - times[1]!)).toBeGreaterThan(990);
  await expect(read(() => busy(429, '3600'))).rejects.toThrow('asks to wait 60 minutes');
  await expect(read(() => busy(429, '0'))).rejects.toThrow('answered 429');
});
