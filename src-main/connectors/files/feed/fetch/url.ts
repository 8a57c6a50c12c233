import { unescape } from 'node:querystring';
import { interceptors, request } from 'undici';
import { DataPortalError, type ErrorKind } from '../../../../../src-shared/errors.ts';
import { httpClient } from '../../../../platform/http/client.ts';
import { formatBasicAuth } from '../../../../platform/http/login.ts';
import { kindOfStatus } from '../../../../platform/http/status.ts';
import { connectError } from '../../../kit/network.ts';
import { type UrlSettings, wholeUrls } from '../fields.ts';
import { type Remote, type RemoteFile, SILENCE_MS } from './remote.ts';

const MOST_REDIRECTS = 10;
const endings: Record<string, string> = {
  csv: 'csv',
  tsv: 'tsv',
  xlsx: 'xlsx',
  xls: 'xls',
  excel: 'xlsx',
  parquet: 'parquet',
  json: 'json',
  jsonl: 'jsonl',
  ndjson: 'ndjson',
  gz: 'csv.gz',
  gzip: 'csv.gz',
};

interface Entry {
  url: URL;
  name: string;
  /** Without the query, which may hold a key. */
  label: string;
}

/** Reads `url, url|type|new name`. A URL may have commas of its own. */
function parseUrls(list: string, token = ''): Entry[] {
  return list.split(/[,\s]+(?=https?:\/\/)/i).map((entry, index) => {
    const [address = '', type = '', given = ''] = entry
      .replace(/,\s*$/, '')
      .split('|')
      .map((part) => part.trim());
    const [url, shown] = [address.replaceAll('{token}', encodeURIComponent(token)), address].map((each) =>
      URL.parse(each),
    );
    if (!url || !shown) throw new DataPortalError('usage', `URL ${index + 1} of the feed is malformed.`);
    const ending = endings[type.toLowerCase().replace(/^\./, '')];
    if (type !== '' && ending === undefined) {
      throw new DataPortalError('usage', `The file type "${type}" is unknown. Use ${Object.keys(endings).join(', ')}.`);
    }
    const name = given || unescape(shown.pathname.split('/').findLast(Boolean) ?? shown.hostname);
    const typed = ending === undefined || name.toLowerCase().endsWith(`.${ending}`) ? name : `${name}.${ending}`;
    return { url, name: typed, label: shown.origin + shown.pathname };
  });
}

function refusal(status: number): DataPortalError {
  const kind = kindOfStatus(status);
  const hint: Partial<Record<ErrorKind, string>> = {
    login: ': it wants a user name and password, or others',
    privilege: ': access is forbidden',
    'not-found': ': there is no such file',
  };
  return new DataPortalError(kind, `The server answered with status ${status}${hint[kind] ?? ''}.`);
}

export function openUrls(settings: UrlSettings, signal: AbortSignal): Remote {
  const { user, password = '', token } = settings;
  const entries = parseUrls(wholeUrls(settings), token);
  const agent = httpClient({ silenceMs: SILENCE_MS });
  // It drops the Authorization header where a redirect leads to another origin.
  const dispatcher = agent.compose(interceptors.redirect({ maxRedirections: MOST_REDIRECTS }));
  const login = user === undefined ? {} : { authorization: formatBasicAuth({ user, password }) };
  const headers = { 'user-agent': 'DataPortal', ...login };

  async function* read({ url, label }: Entry): AsyncGenerator<Buffer> {
    const { statusCode, body } = await request(url, { dispatcher, headers, signal }).catch((error: unknown) => {
      throw connectError(error, new URL(label).host);
    });
    try {
      if (statusCode !== 200) throw refusal(statusCode);
      yield* body;
    } catch (cause) {
      throw cause instanceof DataPortalError
        ? cause
        : new DataPortalError('interrupted', 'The download was cut short.', { cause });
    } finally {
      body.on('error', () => undefined).destroy();
    }
  }

  const files = entries.map((entry): RemoteFile => ({ name: entry.name, label: entry.label, read: () => read(entry) }));
  return {
    label: [...new Set(entries.map(({ label }) => new URL(label).host))].join(', '),
    list: () => Promise.resolve(files),
    async test() {
      for (const chunks of entries.map(read)) {
        await chunks.next();
        await chunks.return(undefined);
      }
    },
    close: () => agent.destroy(),
  };
}
