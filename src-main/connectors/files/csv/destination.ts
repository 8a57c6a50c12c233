import { isGzipped } from '../../kit/files/connector.ts';
import type { FileFormat } from '../../kit/files/format.ts';
import { textTypes } from '../../kit/files/text-format.ts';
import { delimiterOf } from '../../kit/tabular/settings.ts';
import type { Settings } from './index.ts';
import { csvFiles, readBack, writeFile } from './writing.ts';

function delimiterFor(path: string): string {
  if (/\.(tsv|tab)(\.gz)?$/i.test(path)) return '\t';
  return /\.psv(\.gz)?$/i.test(path) ? '|' : ',';
}

export function csvFormat(settings: Settings): FileFormat {
  const gzip = isGzipped(settings) || undefined;
  return {
    ...csvFiles,
    id: 'csv',
    ending: gzip ? '.csv.gz' : '.csv',
    options: {
      delimiter: delimiterOf(settings) ?? delimiterFor(settings.path),
      raw: !settings.formulaGuard || undefined,
      gzip,
    },
    types: textTypes,
    write: writeFile,
    read: readBack,
  };
}
