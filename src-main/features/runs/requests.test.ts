import { expect, test } from 'vitest';
import { parseEndpoint } from '../../connectors/endpoints.ts';
import { namesLocalFile } from './requests.ts';

test.each([
  ['shop.db', true],
  ['feed://drop', true],
  ['s3://bucket?folder=drop', true],
  ['mysql://db/shop?caFile=ca.pem', false],
])('a run from %s is bound to its machine: %s', (from, bound) => {
  expect(namesLocalFile({ from: parseEndpoint(from), to: parseEndpoint('postgres://db/copy') })).toBe(bound);
});
