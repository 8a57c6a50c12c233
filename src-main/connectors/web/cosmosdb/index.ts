import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Connector } from '../../../engine/connector.ts';
import { JSON_NOTE } from '../../kit/json/fields.ts';
import { parseServerUrl } from '../../kit/server-fields.ts';
import { addressOf, fields } from './account.ts';

export const cosmosdb: Connector<typeof fields> = {
  id: 'cosmosdb',
  label: 'Azure Cosmos DB',
  aliases: ['cosmos'],
  schemes: ['cosmosdb'],
  extensions: [],
  fields,
  notes: [
    'The API for NoSQL. It needs a package that is installed separately: npm install @azure/cosmos@4.9',
    JSON_NOTE,
    'Cosmos DB has no snapshot across pages, so a document that changes during a run arrives as it was or as it is.',
  ],
  untried: { system: 'Cosmos DB', roles: ['source'] },
  testedAgainst: 'An emulator (@vercel/cosmosdb-server)',
  /** `cosmosdb://:key@host/database/container`. Without the key, the connection string comes from elsewhere. */
  parse(location) {
    // An agent's file holds the connection string itself.
    if (!/^cosmosdb:/i.test(location)) return { connectionString: location };
    const {
      host,
      user,
      password,
      path = '',
      ...options
    } = parseServerUrl(location, fields.pick({ columns: true, caFile: true }), 'path');
    const [database = '', container = '', ...more] = String(path).split('/');
    if (more.join('')) throw new DataPortalError('usage', 'Write the URL as cosmosdb://:key@host/database/container.');
    const key = password ?? user;
    const connectionString = key && host ? `AccountEndpoint=https://${String(host)}/;AccountKey=${String(key)};` : '';
    return Object.fromEntries(
      Object.entries({ connectionString, database, container, ...options }).filter(([, value]) => value),
    );
  },
  format: addressOf,
  address: addressOf,
  openSource: async (settings, signal) => (await import('./source.ts')).openSource(settings, signal),
};
