import { z } from 'zod';
import type { Connector } from '../../../engine/connector.ts';
import { canonicalHost, field, formatServerUrl, hostSchema, parseServerUrl } from '../../kit/server-fields.ts';

const DEFAULT_PORTS = { http: 80, https: 443 };

const fields = z.object({
  protocol: field(z.enum(['http', 'https']).default('http'), { label: 'Protocol' }),
  host: field(hostSchema, {
    label: 'Source Host',
    placeholder: 'host or host:port',
    help: 'Without a port: 80 for HTTP, 443 for HTTPS.',
  }),
  dataSource: field(z.string(), { label: 'DataSource', harmless: true }),
  user: field(z.string().optional(), { label: 'User Name' }),
  password: field(z.string().optional(), { label: 'Password', secret: true }),
  keystoreFile: field(z.string().optional(), {
    label: 'Keystore File',
    help: 'Server certificates to trust instead of the usual authorities: JKS, PKCS#12 or PEM.',
    file: true,
  }),
  keystorePassword: field(z.string().optional(), { label: 'Keystore Password', secret: true }),
});
export type Settings = z.output<typeof fields>;

/** Enough to reach a Portal and ask what it publishes. */
export const portalAddressSchema = fields.pick({
  protocol: true,
  host: true,
  keystoreFile: true,
  keystorePassword: true,
});
export type PortalAddress = z.output<typeof portalAddressSchema>;

export const portal: Connector<typeof fields> = {
  id: 'portal',
  label: 'Portal',
  aliases: [],
  schemes: ['portal', 'portals'],
  extensions: [],
  fields,
  noSql: true,
  notes: [
    "A Portal publishes named DataSources, so you never need the database's own login.",
    'A DataPortal installation serves its Portal on port 8280, or 8480 for HTTPS. A host without a port means 80 or 443.',
    "Over HTTPS the server's identity is always verified. For a self-signed certificate, give a Keystore File that holds it.",
    'A Portal runs no SQL from a client. A filter can compare columns with constants.',
  ],
  testedAgainst: 'A real Portal, over HTTP and HTTPS',
  parse: (location) => ({
    protocol: /^portals:/i.test(location) ? 'https' : 'http',
    ...parseServerUrl(location, fields.omit({ protocol: true }), 'dataSource'),
  }),
  format: ({ protocol, host, dataSource: database, user, keystoreFile }) =>
    formatServerUrl(protocol === 'https' ? 'portals' : 'portal', { host, user, database, keystoreFile }),
  address: ({ protocol, host, dataSource }) => `portal://${canonicalHost(host, DEFAULT_PORTS[protocol])}/${dataSource}`,
  openSource: async (settings, signal) => (await import('./source.ts')).openSource(settings, signal),
};
