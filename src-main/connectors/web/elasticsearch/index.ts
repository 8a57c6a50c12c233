import { z } from 'zod';
import type { Connector } from '../../../engine/connector.ts';
import { formatSettings, wholeNumber } from '../../kit/options.ts';
import { caFileField, canonicalHost, field, parseServerUrl } from '../../kit/server-fields.ts';

const PORT = 9200;
const text = z.string().optional();
const indexName = z
  .string()
  .regex(
    /^[^-_+.A-Z\s\\/*?"<>|,#:][^A-Z\s\\/*?"<>|,#:]{0,149}$/,
    'use lower case letters, digits, - and _, starting with a letter or digit',
  );

const fields = z.object({
  url: field(
    z
      .string()
      .refine(
        (url) => /^https?:\/\/[^@?#]+$/i.test(url) && URL.canParse(url),
        'write it as https://host:9200, without a login',
      ),
    { label: 'URL', placeholder: 'https://host:9200' },
  ),
  user: field(text, { label: 'User Name' }),
  password: field(text, { label: 'Password', secret: true }),
  index: field(indexName.optional(), {
    label: 'Index Name',
    placeholder: "each table's name",
    help: "{table} stands for the table's name, as in shop-{table}.",
    harmless: true,
  }),
  group: field(indexName.optional(), {
    label: 'Index Group',
    help: 'An alias that the indexes join. It is created when missing.',
    harmless: true,
  }),
  apiKey: field(text, {
    label: 'API Key',
    help: 'The encoded key, instead of a user and password.',
    secret: true,
    advanced: true,
  }),
  caFile: caFileField,
  bulkSize: field(wholeNumber(1, 100_000).default('5000'), {
    label: 'Bulk Size',
    placeholder: '5000',
    help: 'Documents in one request. A request also ends at 10 MB.',
    advanced: true,
    harmless: true,
  }),
  parallel: field(wholeNumber(1, 16).default('2'), {
    label: 'Parallel Requests',
    placeholder: '2',
    advanced: true,
    harmless: true,
  }),
});
export type Settings = z.output<typeof fields>;

export const elasticsearch: Connector<typeof fields> = {
  id: 'elasticsearch',
  label: 'Elasticsearch / OpenSearch',
  aliases: ['opensearch', 'elastic'],
  schemes: ['elasticsearch', 'elasticsearch+https', 'opensearch', 'opensearch+https'],
  extensions: [],
  defaultPort: PORT,
  fields,
  notes: [
    "A table's name is an alias. Each run fills a new index named dataportal-…, and moves all the aliases in one step.",
    "The mappings come from the schema, and a row's key is its document's id.",
    'The login needs the index privileges manage, read and write on dataportal-* and on the aliases, and no cluster privilege. Other indexes are never changed.',
  ],
  untried: { system: 'Elasticsearch', roles: ['destination'] },
  testedAgainst: 'A real OpenSearch 2.19; not Elasticsearch itself',
  parse(location) {
    const { host = '', basePath = '', ...rest } = parseServerUrl(location, fields.extend({ basePath: text }), 'index');
    const https = /^\w+\+https:/i.test(location);
    const port = /:\d+$/.test(String(host)) ? '' : `:${PORT}`;
    return { url: `${https ? 'https' : 'http'}://${String(host)}${port}${String(basePath)}`, ...rest };
  },
  format(settings) {
    const { protocol, hostname, port, pathname } = new URL(settings.url);
    const https = protocol === 'https:';
    const login = settings.user === undefined ? '' : `${encodeURIComponent(settings.user)}@`;
    const all = { ...settings, basePath: pathname === '/' ? undefined : pathname };
    const query = formatSettings(fields.extend({ basePath: text }), all, ['url', 'user', 'index']);
    return `elasticsearch${https ? '+https' : ''}://${login}${hostname}:${port || (https ? 443 : 80)}/${settings.index ?? ''}${query}`;
  },
  address({ url }) {
    const { protocol, host, pathname } = new URL(url);
    return `elasticsearch://${canonicalHost(host, protocol === 'https:' ? 443 : 80)}${pathname.replace(/\/$/, '')}`;
  },
  openDestination: async (settings, signal) => (await import('./destination.ts')).openDestination(settings, signal),
};
