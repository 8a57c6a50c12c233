import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readParameters, refuseUnknown } from './parameters.ts';

const FORM = 'application/x-www-form-urlencoded';
const read = async (query: string, body = '', type = FORM) =>
  Object.fromEntries(await readParameters(query, Buffer.from(body), type));

test('any values arrive the same by query, form and JSON', async () => {
  const value = fc.string({ unit: 'binary' }).filter((text) => !/[\0\ufffd]/.test(text));
  const request = fc.dictionary(fc.constantFrom('DSName', 'DestPassword', 'Since', 'constructor'), value);
  await fc.assert(
    fc.asyncProperty(request, fc.constantFrom(0, 2), async (sent, indent) => {
      const encoded = new URLSearchParams(sent).toString();
      expect(await read(encoded)).toEqual(sent);
      expect(await read('', encoded)).toEqual(sent);
      expect(await read('', JSON.stringify(sent, null, indent), 'application/json; charset=utf-8')).toEqual(sent);
    }),
    { seed: 5 },
  );
});

test("the protocol's names go in any letter case, in the query and the body together", async () => {
  expect(await read('transferdef=A', 'WAIT=false&since=1\r\n')).toEqual({
    TransferDef: 'A',
    Wait: 'false',
    since: '1',
  });
});

test('JSON numbers keep every digit, and a byte order mark is skipped', async () => {
  const body = '\ufeff{"Id": 12345678901234567890.10, "Wait": false, "DSUser": null}';
  expect(await read('', body, 'application/json')).toEqual({
    Id: '12345678901234567890.10',
    Wait: 'false',
    DSUser: '',
  });
});

test.each([
  ['DSName=a&dsname=a', '', FORM, '"DSName" is given more than once'],
  ['DSName=a', 'DSName=b', FORM, '"DSName" is given more than once'],
  ['', '{"DSName":"a","DSName":"b"}', 'application/json', '"DSName" is given more than once'],
  ['', '{"DSName":["a"]}', 'application/json', '"DSName" is not text'],
  ['', '["a"]', 'application/json', 'must be an object'],
  ['DestDB=caf%E9', '', FORM, '"DestDB" is not text in UTF-8'],
  ['DestDB=a%00', '', FORM, '"DestDB" is not text in UTF-8'],
  ['', 'a', 'text/plain', 'Send the body as'],
  ['', '{"Password":"hunter2"', 'application/json', 'not valid JSON'],
  ['', '{"Password":"hunter2"}', FORM, 'Content-Type: application/json'],
  ['DSName%3Da%26Password%3Dhunter2', '', FORM, '"DSName" is followed by an encoded "="'],
])('%s %s is refused, and no password is repeated', async (query, body, type, message) => {
  const refusal = String(await read(query, body, type).catch((error: unknown) => error));
  expect(refusal).toContain(message);
  expect(refusal).not.toContain('hunter2');
});

test('the rest of a password with an unencoded "&" is not named', async () => {
  const parameters = await readParameters('DestPassword=a&hunter2', Buffer.alloc(0));
  expect(() => refuseUnknown(parameters, () => false)).toThrow(
    /^An unknown parameter follows "DestPassword"[^2]*%26.$/,
  );
});
