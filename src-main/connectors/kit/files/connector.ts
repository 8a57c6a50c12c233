// What the connectors of single files and folders declare alike.
import { resolve } from 'node:path';
import { z } from 'zod';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Connector } from '../../../engine/connector.ts';
import type { Source } from '../../../engine/source.ts';
import { formatSettings, namesStream, option, parseFileLocation, STANDARD_STREAM } from '../options.ts';
import { field } from '../server-fields.ts';
import type { FileFormat } from './format.ts';

export const pathField = (placeholder: string): z.ZodString =>
  field(z.string(), {
    label: 'File or Folder',
    placeholder,
    help: 'A folder has one file for each table.',
    file: true,
    folder: 'too',
  });

export const gzipField = option(z.boolean().default(false), {
  label: 'Compress with Gzip',
  help: 'A file whose name ends in .gz is compressed in any case.',
  role: 'destination',
});

export const isGzipped = ({ path, gzip }: { path: string; gzip: boolean }): boolean => gzip || /\.gz$/i.test(path);

export const SWAP_NOTE =
  'Each file is replaced in one step. Should a run die between two files, the next run first finishes its swap.';

/** The names under which a system shows a process its own streams. */
const OWN_STREAM = /^\/(dev\/(std(in|out|err)$|fd\/)|proc\/[^/]+\/fd\/)/;

/** The command line puts a file in the place of a standard stream. No connector ever touches the process's own. */
export function refuseStream(path: unknown): void {
  if (typeof path !== 'string' || (path !== STANDARD_STREAM && !OWN_STREAM.test(resolve(path)))) return;
  const only = 'Standard input and output can be used only as "-" in the command "dataportal transfer"';
  throw new DataPortalError('usage', `${only}. Give the path of a file.`);
}

function located<Settings extends { path: string }>(settings: Settings): Settings {
  refuseStream(settings.path);
  return { ...settings, path: resolve(settings.path) };
}

type Fields = z.ZodObject & z.ZodType<{ path: string }>;
type Derived = 'parse' | 'format' | 'address' | 'openSource' | 'openDestination';

interface Declaration<Own extends Fields> extends Omit<Connector<Own>, Derived> {
  /** Both load their code on first use, and get an absolute path. */
  source: (settings: z.output<Own>, signal: AbortSignal) => Promise<Source>;
  fileFormat: (settings: z.output<Own>) => Promise<FileFormat>;
}

export function fileConnector<Own extends Fields>({ source, fileFormat, ...own }: Declaration<Own>): Connector<Own> {
  const { fields, schemes, extensions } = own;
  const isKnown = (path: string): boolean => extensions.some((ending) => ending !== '.gz' && path.endsWith(ending));
  return {
    ...own,
    noSql: true,
    noSchemas: true,
    parse: (location) => ({
      ...parseFileLocation(location, fields),
      ...(namesStream(location) && { path: STANDARD_STREAM }),
    }),
    format: (settings) =>
      `${isKnown(settings.path) ? '' : `${schemes[0]}://`}${settings.path}${formatSettings(fields, settings, ['path'])}`,
    address: ({ path }) => (path === STANDARD_STREAM ? path : resolve(path)),
    openSource: async (settings, signal) => source(located(settings), signal),
    async openDestination(given, signal) {
      const settings = located(given);
      const [{ FileDestination }, format] = await Promise.all([import('./destination.ts'), fileFormat(settings)]);
      return new FileDestination(format, settings.path, signal);
    },
  };
}
