import { resolve } from 'node:path';
import type { z } from 'zod';
import type { Endpoint } from '../../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Connector } from '../../../engine/connector.ts';
import { formatSettings, parseFileLocation, readSettings, splitSettings } from '../../kit/options.ts';
import { parseServerUrl } from '../../kit/server-fields.ts';
import type { Remote } from './fetch/remote.ts';
import { feedFields, type FeedSettings, s3Fields, sftpFields, tableOf, urlFields, withoutKeys } from './fields.ts';

export interface FeedConnector<Fields extends z.ZodObject = z.ZodObject> extends Connector<Fields> {
  /** Where files are fetched from, if they are. */
  openRemote?(settings: z.output<Fields>, signal: AbortSignal): Promise<Remote>;
}

type Own<Fields extends z.ZodObject> = Omit<FeedConnector<Fields>, 'aliases' | 'extensions' | 'address' | 'openSource'>;

/** Feeds differ only in how files get into the drop folder. */
function feedConnector<Fields extends z.ZodObject & z.ZodType<FeedSettings>>(own: Own<Fields>): FeedConnector<Fields> {
  return {
    ...own,
    feed: true,
    aliases: [],
    extensions: [],
    noSql: true,
    notes: [
      ...own.notes,
      "A feed's first run only discovers the schema. Once that is verified, each file is loaded exactly once.",
      'A file that does not fit is refused and left in place, and the others still load.',
    ],
    address: (settings) => `feed://${resolve(settings.folder)}#${tableOf(settings)}`,
    async openSource(settings, signal) {
      const remote = await own.openRemote?.(settings, signal);
      return (await import('./source.ts')).openFeed(settings, signal, remote);
    },
  };
}

const folderFeed = feedConnector({
  id: 'feed',
  label: 'Feed: Folder',
  schemes: ['feed'],
  fields: feedFields,
  notes: ['A feed adds the CSV, Excel, Parquet and JSON files of a drop folder to one table.'],
  testedAgainst: 'Real folders',
  parse: (location) => parseFileLocation(location, feedFields, 'folder'),
  format: (settings) => `feed://${settings.folder}${formatSettings(feedFields, settings, ['schema', 'folder'])}`,
});

const urlFeed = feedConnector({
  id: 'feed-url',
  label: 'Feed: URL',
  schemes: ['feed+https', 'feed+http'],
  fields: urlFields,
  notes: ['Each run downloads the URLs into the drop folder, and loads those whose content is new.'],
  testedAgainst: 'A real HTTP server',
  // A URL has its own query, so the feed's settings follow a "#".
  parse(location) {
    const [, urls = '', settings = ''] = /^feed\+([^#]*)#?(.*)$/is.exec(location) ?? [];
    return { ...readSettings(urlFields, settings), urls };
  },
  format: (settings) =>
    `feed+${withoutKeys(settings.urls)}#${formatSettings(urlFields, settings, ['schema', 'urls']).slice(1)}`,
  separateSecrets({ urls = '' }): Endpoint['settings'] {
    const shown = withoutKeys(String(urls));
    return shown === urls ? {} : { urls: shown, keyedUrls: urls };
  },
  openRemote: async (settings, signal) => (await import('./fetch/url.ts')).openUrls(settings, signal),
});

const s3Feed = feedConnector({
  id: 'feed-s3',
  label: 'Feed: S3',
  schemes: ['s3'],
  fields: s3Fields,
  notes: [
    "Each run downloads a bucket's new and changed files into the drop folder. It changes nothing in the bucket.",
    "It needs Amazon's SDK: npm install @aws-sdk/client-s3 @aws-sdk/credential-providers, where DataPortal is installed.",
  ],
  untried: { system: 'Amazon S3', roles: ['source'] },
  testedAgainst: 'moto, an emulator of S3 and STS',
  parse(location) {
    const [where, settings] = splitSettings(location, s3Fields);
    if (/^s3:\/\/[^/]*[:@]/i.test(where)) {
      throw new DataPortalError('usage', 'Write s3://bucket/subfolder, and give the keys as settings.');
    }
    return { ...settings, bucket: where.slice('s3://'.length) };
  },
  format: (settings) => `s3://${settings.bucket}${formatSettings(s3Fields, settings, ['schema', 'bucket'])}`,
  openRemote: async (settings, signal) => (await import('./fetch/s3.ts')).openBucket(settings, signal),
});

const sftpFeed = feedConnector({
  id: 'feed-sftp',
  label: 'Feed: SFTP',
  schemes: ['sftp'],
  fields: sftpFields,
  defaultPort: 22,
  notes: [
    "Each run downloads the server's new and changed files into the drop folder. It changes nothing on the server.",
    "The server's host key is pinned at first use, and a changed one is refused.",
  ],
  testedAgainst: 'A real OpenSSH server',
  // As in curl, a path is absolute unless it starts with /~/.
  parse(location) {
    const [where, settings] = splitSettings(location, sftpFields);
    const { file = '', ...login } = parseServerUrl(where, sftpFields, 'file');
    return { ...settings, ...login, file: `/${String(file)}`.replace(/^\/~\//, '') };
  },
  format(settings) {
    const { user, host, file } = settings;
    const path = (file.startsWith('/') ? file : `/~/${file}`).replace(/[%?#@]/g, encodeURIComponent);
    return `sftp://${encodeURIComponent(user)}@${host}${path}${formatSettings(sftpFields, settings, ['schema', 'user', 'host', 'file'])}`;
  },
  openRemote: async (settings, signal) => (await import('./fetch/sftp.ts')).openServer(settings, signal),
});

export const feeds: FeedConnector[] = [folderFeed, urlFeed, s3Feed, sftpFeed];
