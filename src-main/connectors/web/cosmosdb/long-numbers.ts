import { randomUUID } from 'node:crypto';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { outsideStrings } from '../../kit/json/text.ts';

// The SDK reads replies with JSON.parse, which rounds 64-bit integers. They pass through it as marked strings.

const MARK = `number-${randomUUID()}:`;
const LONG_INTEGER = /(?<![\d.eE+-])-?\d{16,}(?![\d.eE])/g;
/** For these the SDK itself adds or compares what the partitions return. */
const COMPUTED = /\b(SUM|AVG|MIN|MAX)\s*\(|\b(TOP|LIMIT)\s+[\d@]/i;

export function markLongNumbers(reply: string, query: string): string {
  if (!/\d{16}/.test(reply)) return reply;
  const mark = (digits: string): string => {
    if (String(Number(digits)) === digits) return digits;
    if (!COMPUTED.test(query)) return `"${MARK}${digits}"`;
    const advice = 'Select it with ToString(), or without SUM, AVG, MIN, MAX, TOP and LIMIT';
    throw new DataPortalError('value', `The Cosmos DB SDK would round ${digits} in this query's result. ${advice}.`);
  };
  return outsideStrings(reply, (text) => text.replace(LONG_INTEGER, mark));
}

const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, 'g');

export function documentText(document: unknown): string {
  return JSON.stringify(document).replace(MARKED, '$1');
}
