import type { Endpoint } from '../../../../src-shared/endpoint.ts';
import { describeConnector, findConnector } from '../../../connectors/endpoints.ts';
import { splitLogin } from '../../../connectors/kit/reaching/fields.ts';
import { splitHost } from '../../../connectors/kit/server-fields.ts';

/** Takes an endpoint's host, user, secrets and paths out of a text, wherever they stand as words. */
export function redactor({ connector, settings }: Endpoint, others: string[] = []): (text: string) => string {
  const values = describeConnector(findConnector(connector)).fields.flatMap(({ name, secret, file }) => {
    const value = String(settings[name] ?? '');
    if (name === 'host') return [value, splitHost(value, 0).host];
    if (name === 'ssh') return [value, splitLogin(value).host];
    return secret || file || name === 'user' ? [value] : [];
  });
  const words = [...values, ...others]
    .filter(Boolean)
    .sort((a, b) => b.length - a.length)
    .map((word) => word.replace(/[^\w\s]/g, '\\$&'));
  if (words.length === 0) return (text) => text;
  const pattern = new RegExp(`(?<!\\w)(?:${words.join('|')})(?!\\w)`, 'g');
  return (text) => text.replace(pattern, '…');
}
