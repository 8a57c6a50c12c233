import { unescape } from 'node:querystring';
import type { Endpoint } from '../../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Connector } from '../../../engine/connector.ts';
import { JSON_NOTE } from '../../kit/json/fields.ts';
import { formatSettings, readSettings } from '../../kit/options.ts';
import { fields, SECRET_NAME } from './fields.ts';

/** `rest+https://user:password@host/path?query#setting=value`. The query is the API's, so the settings follow the "#". */
function parse(location: string): Endpoint['settings'] {
  const parsed = URL.parse(location.replace(/^rest\+/i, '').replace(/^rest:/i, 'https:'));
  // A "#" in a password ends the host early, and the password's rest would be named as an unknown setting.
  if (!parsed || /^[^=]*@/.test(parsed.hash))
    throw new DataPortalError('usage', 'The URL is malformed. Write rest+https://host/path#setting=value.');
  const pairs = parsed.search.slice(1).split('&');
  const isSecret = (pair: string): boolean => SECRET_NAME.test(pair.replace(/=.*/, ''));
  const query = pairs.filter((pair) => !isSecret(pair)).join('&');
  const settings = {
    url: parsed.origin + parsed.pathname + (query && `?${query}`),
    user: unescape(parsed.username),
    password: unescape(parsed.password),
    secretParameters: pairs.filter(isSecret).join('&'),
    ...readSettings(fields, parsed.hash.slice(1)),
  };
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== ''));
}

export const rest: Connector<typeof fields> = {
  id: 'rest',
  label: 'REST API',
  aliases: ['DATALOADREST'],
  schemes: ['rest+https', 'rest+http', 'rest'],
  extensions: [],
  fields,
  notes: [
    "The records of a JSON API, over all its pages, become one table, named after the URL's last part.",
    JSON_NOTE,
    "Credentials go only to the URL's own origin, never along a redirect or a link to another.",
    'A query is a request instead of SQL: a URL, or POST and a URL with the body on the next line.',
  ],
  testedAgainst: 'Real HTTP and HTTPS servers',
  parse,
  format: (settings) =>
    `rest+${settings.url ?? 'https://'}${formatSettings(fields, settings, ['url']).replace('?', '#')}`,
  address: ({ url = '' }) => `rest+${url}`,
  openSource: async (settings, signal) => (await import('./source.ts')).openSource(settings, signal),
};
