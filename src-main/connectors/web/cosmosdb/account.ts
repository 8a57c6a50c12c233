import { z } from 'zod';
import { columnsField } from '../../kit/json/fields.ts';
import { caFileField, field } from '../../kit/server-fields.ts';

export const fields = z.object({
  connectionString: field(z.string().optional(), {
    label: 'Connection String',
    help: 'AccountEndpoint=…;AccountKey=…; as the Azure portal shows it. A read-only key is enough.',
    secret: true,
  }),
  database: field(z.string().optional(), { label: 'Database', harmless: true }),
  container: field(z.string().optional(), {
    label: 'Container',
    help: 'A query needs one. Without it, each container is a table.',
  }),
  columns: columnsField,
  caFile: caFileField,
});
export type Settings = z.output<typeof fields>;

/** The database and the container, from their own fields or else from the connection string, with its other parts. */
export function accountOf(settings: Settings): Partial<Record<'endpoint' | 'key' | 'database' | 'container', string>> {
  const part = (name: string): string | undefined =>
    new RegExp(`(?:^|;)\\s*${name}\\s*=([^;]*)`, 'i').exec(settings.connectionString ?? '')?.[1]?.trim() || undefined;
  const { database = part('Database'), container = part('Container') } = settings;
  return { endpoint: part('AccountEndpoint'), key: part('AccountKey'), database, container };
}

/** A URL without the key. */
export function addressOf(settings: Settings): string {
  const { endpoint = '', database = '', container } = accountOf(settings);
  const path = [database, ...(container ? [container] : [])].map(encodeURIComponent).join('/');
  return `cosmosdb://${URL.parse(endpoint)?.host ?? ''}/${path}`;
}
