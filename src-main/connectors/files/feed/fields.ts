import { basename, resolve } from 'node:path';
import { z } from 'zod';
import type { FieldMeta } from '../../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { parseMoment } from '../../../engine/values/times.ts';
import { recordsField } from '../../kit/json/fields.ts';
import { option, wholeNumber } from '../../kit/options.ts';
import { field, hostSchema } from '../../kit/server-fields.ts';
import { tableFields, textFields } from '../../kit/tabular/settings.ts';

const text = z.string().optional();
const plain = (meta: FieldMeta): typeof text => option(text, { ...meta, advanced: false });
const secret = (label: string, advanced?: boolean): typeof text => field(text, { label, secret: true, advanced });

const inFeedTab: typeof option = (schema, meta) => option(schema, { ...meta, hidden: true, advanced: false });

export const logLevels = ['error', 'warning', 'info', 'debug'] as const;

export const feedFields = z.object({
  folder: option(z.string(), { label: 'Drop Folder', file: true, folder: 'only', advanced: false }),
  table: plain({ label: 'Table', placeholder: "the folder's name" }),
  pattern: plain({
    label: 'File Name Pattern',
    placeholder: 'all data files',
    help: 'Such as *orders*.csv, in any letter case. Put ";" between several.',
  }),
  watch: inFeedTab(z.boolean().default(false), {
    label: 'Watch the Drop Folder',
    help: 'While DataPortal runs, a new file starts the stored definition.',
  }),
  primaryKey: inFeedTab(text, {
    label: 'Primary Key Fields',
    placeholder: 'generated: file and line',
    help: 'Column names, with commas between them. A later row replaces an earlier one with the same key.',
  }),
  dateController: inFeedTab(text, {
    label: 'Date Controller Field',
    placeholder: 'generated: time of loading',
    help: 'A column, or "Column|yyyy-MM-dd". With a key, the later date wins. Without one, later files add only rows from its highest value on.',
  }),
  startDate: inFeedTab(z.string().trim().refine(parseMoment, 'write it as 2025-01-31').optional(), {
    label: 'Start Date',
    placeholder: 'none, or such as 2025-01-31',
    help: 'Rows with an earlier date controller are skipped. Without that field, older files are.',
  }),
  quietSeconds: inFeedTab(wholeNumber(0, 3600).optional(), {
    label: 'Quiet Seconds',
    placeholder: '5 when watching, else 1',
    help: 'A file is loaded once it has not changed for this long.',
  }),
  archive: inFeedTab(z.boolean().default(true), {
    label: 'Archive After Loading',
    help: 'Moves each loaded file into the folder "archive".',
  }),
  loadCopies: inFeedTab(z.boolean().default(false), {
    label: 'Load Repeated Rows',
    help: 'Without a key: also loads a copy of a loaded file, and all of a file that has grown.',
  }),
  archiveDays: inFeedTab(wholeNumber(0, 36_500).default('14'), {
    label: 'Days to Keep Archives',
    placeholder: '14',
    help: '0 keeps them for ever. The feed deletes only what it archived itself.',
  }),
  logLevel: inFeedTab(z.enum(logLevels).default('info'), { label: 'Log Level' }),
  sheet: option(text, {
    label: 'Sheet',
    placeholder: 'every sheet',
    help: 'The sheet of each workbook that is loaded.',
  }),
  records: recordsField,
  ...textFields.shape,
  ...tableFields.shape,
  schema: inFeedTab(text, { label: 'Schema' }),
});
export type FeedSettings = z.output<typeof feedFields>;

export function tableOf({ table, folder }: FeedSettings): string {
  return table ?? basename(resolve(folder));
}

/** With the folder's whole path, and with a date controller's pattern, as in `DOB|yyyy-MM-dd`, among the date formats. */
export function resolved<Settings extends FeedSettings>(given: Settings): Settings {
  const settings = { ...given, folder: resolve(given.folder) };
  const [both, column] = /^(.+)\|[^|]*yy[^|]*$/.exec(given.dateController ?? '') ?? [];
  if (column === undefined) return settings;
  return { ...settings, dateController: column.trim(), dateFormats: `${both};${given.dateFormats ?? ''}` };
}

export function quietMs({ quietSeconds, watch }: FeedSettings): number {
  return Number(quietSeconds ?? (watch ? 5 : 1)) * 1000;
}

/** A login in an address would be stored and shown in the clear. */
const webAddress = z
  .string()
  .trim()
  .refine((url) => !/:\/\/[^/\s]*@/.test(url), 'give the user name and password in their own fields');
const httpUrl = webAddress.refine((url) => /^https?:/i.test(url) && URL.canParse(url), 'write it as http://host:port');

export const urlFields = z.object({
  urls: field(webAddress.regex(/^https?:\/\//i, 'a URL starts with http:// or https://'), {
    label: 'URLs',
    placeholder: 'https://host/orders.csv',
    help: 'Each is a URL, or url|type|new name. Put commas between several.',
  }),
  ...feedFields.shape,
  user: field(text, { label: 'User Name', advanced: true }),
  password: secret('Password', true),
  token: field(text, {
    label: 'Token',
    help: 'Stands in for {token} in the URLs, so that it is stored encrypted.',
    secret: true,
    advanced: true,
  }),
  keyedUrls: field(text, { label: 'URLs with Their Keys', secret: true, hidden: true }),
});
export type UrlSettings = z.output<typeof urlFields>;

/** Signed and keyed URLs carry their secret in the query. */
const KEY_IN_QUERY = /([?&][\w-]{0,40}(?:sig|signature|token|key|secret|password|credential)=)(?!\{token\})[^&|,\s]+/gi;

export const withoutKeys = (urls: string): string => urls.replace(KEY_IN_QUERY, '$1…');

/** The URLs as they were given. The stored ones lack their keys. */
export function wholeUrls({ urls, keyedUrls = urls }: UrlSettings): string {
  const whole = withoutKeys(keyedUrls).trim() === urls ? keyedUrls.trim() : urls;
  if (!whole.includes('=…')) return whole;
  throw new DataPortalError('usage', 'A URL of the feed has "…" in place of its key. Give the URLs again, in full.');
}

export const s3Fields = z.object({
  bucket: option(z.string(), { label: 'Bucket', placeholder: 'bucket or bucket/subfolder', advanced: false }),
  region: field(
    z
      .string()
      .regex(/^[\w-]+$/, 'write it as eu-west-1')
      .default('us-east-1'),
    { label: 'Region', placeholder: 'us-east-1' },
  ),
  file: plain({ label: 'File', placeholder: 'all data files' }),
  accessKeyId: field(text, { label: 'Access Key ID' }),
  secretAccessKey: secret('Secret Access Key'),
  ...feedFields.shape,
  sessionToken: secret('Session Token', true),
  machineRole: field(z.boolean().default(false), {
    label: "Use This Machine's Role",
    help: "Instead of access keys: whatever AWS's tools would use here, such as an instance's or a task's role.",
    advanced: true,
  }),
  roleArn: field(text, { label: 'Role to Assume', placeholder: 'arn:aws:iam::…:role/…', advanced: true }),
  externalId: secret('External ID', true),
  endpoint: field(httpUrl.optional(), { label: 'Endpoint', placeholder: "Amazon's own", advanced: true }),
  proxy: field(httpUrl.optional(), { label: 'HTTP Proxy', placeholder: 'http://host:port', advanced: true }),
  proxyUser: field(text, { label: 'Proxy User Name', advanced: true }),
  proxyPassword: secret('Proxy Password', true),
});
export type S3Settings = z.output<typeof s3Fields>;

export const sftpFields = z.object({
  host: field(hostSchema, { label: 'Host', placeholder: 'host or host:port' }),
  user: field(z.string(), { label: 'User Name' }),
  password: secret('Password'),
  file: option(z.string(), { label: 'Remote File or Pattern', placeholder: '/outbox/*.csv', advanced: false }),
  ...feedFields.shape,
  localName: option(
    z
      .string()
      .regex(/^[^/\\]*$/, 'give a file name without a folder')
      .optional(),
    { label: 'Local Name', placeholder: 'the remote name' },
  ),
  keyFile: field(text, { label: 'Private Key File', file: true, advanced: true }),
  passphrase: secret('Passphrase', true),
  hostKey: field(
    z
      .string()
      .regex(/^SHA256:[\w+/]{43}=?$/, 'write it as ssh-keygen -l does: SHA256:…')
      .optional(),
    {
      label: 'Host Key',
      placeholder: 'pinned at first use',
      help: "The server's fingerprint, as SHA256:…. Give it to accept a changed key.",
      advanced: true,
    },
  ),
});
export type SftpSettings = z.output<typeof sftpFields>;
