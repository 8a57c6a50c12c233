import type { CosmosClientOptions, SqlQuerySpec } from '@azure/cosmos';
import { DataPortalError, type ErrorKind } from '../../../../src-shared/errors.ts';
import { shortened } from '../../../../src-shared/wording.ts';
import type { Source } from '../../../engine/source.ts';
import { jsonSource } from '../../kit/json/source.ts';
import { isJson } from '../../kit/json/text.ts';
import { Web } from '../../kit/json/web.ts';
import { optionalPackage } from '../../kit/optional-package.ts';
import { accountOf, addressOf, type Settings } from './account.ts';
import { documentText, markLongNumbers } from './long-numbers.ts';
import { bindQuery } from './query.ts';

const PAGE_DOCUMENTS = 1000;
/** A long read outlasts the container's request units many times, and the SDK would give up after 30 s. */
const retryOptions = { maxRetryAttemptCount: 100, maxWaitTimeInSeconds: 600 };

type HttpClient = NonNullable<CosmosClientOptions['httpClient']>;

const loadSdk = (): Promise<typeof import('@azure/cosmos')> =>
  optionalPackage(() => import('@azure/cosmos'), 'Cosmos DB needs its SDK', 'npm install @azure/cosmos@4.9');

/** The SDK's transport, so that its requests follow our proxy, trust and size rules, and its numbers stay whole. */
function transport(web: Web): HttpClient {
  return {
    async sendRequest(request) {
      const { url, method } = request;
      const body = typeof request.body === 'string' ? request.body : undefined;
      const { status, headers, text } = await web.send({
        url: new URL(url),
        method,
        headers: request.headers.toJSON(),
        body,
      });
      if (text !== '' && !isJson(text))
        throw new DataPortalError(
          'unreachable',
          `What answers at ${new URL(url).host} is not Cosmos DB (HTTP ${status}).`,
        );
      // Of a reply's headers the SDK calls only `toJSON`.
      const all = { toJSON: () => Object.fromEntries(headers) } as typeof request.headers;
      return { request, status, headers: all, bodyAsText: markLongNumbers(text, body ?? '') };
    },
  };
}

function explain(error: unknown, place: string): unknown {
  const { code, message } = error as { code?: unknown; message: string };
  if (typeof code !== 'number') return error;
  const known: Record<number, [ErrorKind, string]> = {
    400: ['usage', `refused the query: ${shortened(message.replace(/\s+/g, ' ').replace(/,? ActivityId.*/, ''), 400)}`],
    401: ['login', 'refused the key. Check the connection string'],
    403: ['privilege', "refused access. Check the account's firewall"],
    404: ['not-found', 'has no such database or container'],
    429: ['failed', 'has too few request units to spare. Try again later'],
  };
  const [kind, what] = known[code] ?? [code >= 500 || code === 408 ? 'interrupted' : 'failed', `answered ${code}`];
  return new DataPortalError(kind, `Cosmos DB at ${place} ${what.replace(/\.$/, '')}.`, { cause: error });
}

export async function openSource(settings: Settings, signal: AbortSignal): Promise<Source> {
  const { endpoint = '', key, database: databaseName, container: only } = accountOf(settings);
  if (!/^https?:\/\//i.test(endpoint) || !URL.canParse(endpoint) || !key)
    throw new DataPortalError(
      'usage',
      'Cosmos DB needs a connection string with AccountEndpoint=https://…;AccountKey=….',
    );
  if (!databaseName) throw new DataPortalError('usage', 'Cosmos DB needs the name of a Database.');
  const { CosmosClient } = await loadSdk();
  const web = new Web(settings.caFile, signal);
  // Without discovery the key goes to the named endpoint alone, and no timer outlives the source.
  const connectionPolicy = { enableEndpointDiscovery: false, enableBackgroundEndpointRefreshing: false, retryOptions };
  const client = new CosmosClient({ endpoint, key, connectionPolicy, httpClient: transport(web) });
  const database = client.database(databaseName);
  const address = addressOf(settings);
  const fail = (error: unknown): never => {
    throw explain(error, address);
  };

  async function* pages(container: string, query: SqlQuerySpec): AsyncGenerator<string[]> {
    const results = database.container(container).items.query<unknown>(query, { maxItemCount: PAGE_DOCUMENTS });
    while (results.hasMoreResults()) {
      // A page of a query across partitions can be absent, with more to come.
      const { resources = [] }: { resources?: unknown[] } = await results.fetchNext().catch(fail);
      yield resources.filter((document) => document !== undefined).map(documentText);
    }
  }

  return jsonSource({
    id: 'cosmosdb',
    address,
    async tables() {
      if (only === undefined)
        return (await database.containers.readAll().fetchAll().catch(fail)).resources.map(({ id }) => id);
      await database.container(only).read().catch(fail);
      return [only];
    },
    extract({ table, query }, values) {
      const container = query === undefined ? table : only;
      if (container === undefined)
        throw new DataPortalError('usage', 'A query of Cosmos DB needs the name of a Container.');
      return { columns: settings.columns, pages: pages(container, bindQuery(query ?? 'SELECT * FROM c', values)) };
    },
    close() {
      client.dispose();
      return web.close();
    },
  });
}
