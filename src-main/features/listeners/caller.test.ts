import { expect, test } from 'vitest';
import { initiator, wantsPage } from './caller.ts';

const browser = { 'user-agent': 'Mozilla/5.0 (X11; Linux) Gecko/20100101 Firefox/140.0', host: 'etl:8281' };

test.each([
  [{ 'user-agent': 'curl/8.5.0' }, 'user'],
  [{ 'user-agent': 'Mozilla/5.0 (Windows NT 10.0) WindowsPowerShell/5.1' }, 'user'],
  [{ ...browser, 'sec-fetch-site': 'none' }, 'user'],
  [{ ...browser, 'sec-fetch-site': 'same-origin' }, 'user'],
  [{ ...browser, origin: 'http://etl:8281' }, 'user'],
  [{ ...browser, 'sec-fetch-site': 'same-site' }, 'another-site'],
  [{ ...browser, 'sec-fetch-site': 'cross-site' }, 'another-site'],
  [{ ...browser, origin: 'null' }, 'another-site'],
  [{ ...browser, origin: 'http://etl:8080' }, 'another-site'],
  [{ ...browser, referer: 'http://wiki.test/etl:8281' }, 'another-site'],
  [browser, 'unknown'],
])('%j comes from: %s', (headers, expected) => expect(initiator(headers)).toBe(expected));

test("Java's default Accept header does not make it a browser", () => {
  const accept = 'text/html, image/gif, image/jpeg, */*; q=0.2';
  expect([wantsPage({ accept, 'user-agent': 'Java/17.0.2' }), wantsPage({ accept, ...browser })]).toEqual([
    false,
    true,
  ]);
});
