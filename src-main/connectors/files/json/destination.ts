import type { LogicalType } from '../../../../src-shared/schema.ts';
import type { TypeChoice } from '../../../engine/destination.ts';
import { isGzipped } from '../../kit/files/connector.ts';
import type { FileFormat } from '../../kit/files/format.ts';
import { textTypes } from '../../kit/files/text-format.ts';
import { pin } from '../../kit/tabular/files.ts';
import { JSON_ENDINGS } from './file.ts';
import type { Settings, Style } from './index.ts';
import { readJson, writeJson } from './writing.ts';

export const jsonFiles = {
  lines: { id: 'jsonl', label: 'JSON Lines', inFolder: /\.(jsonl|ndjson)(\.gz)?$/i, header: (): string => '' },
  array: { id: 'json', label: 'JSON', inFolder: /\.json(\.gz)?$/i },
};

/** A document loses its line ends, so it is not of the very type that it had. */
const typeFor = (type: LogicalType): TypeChoice =>
  type.kind === 'json' ? { native: 'nested JSON', type } : textTypes.typeFor(type);

export function jsonFormat(style: Style, settings: Settings): FileFormat {
  const gzip = isGzipped(settings) || undefined;
  return {
    ...jsonFiles[style],
    ending: `.${jsonFiles[style].id}${gzip ? '.gz' : ''}`,
    endings: JSON_ENDINGS,
    options: { gzip },
    types: { ...textTypes, typeFor },
    write: (file, batches, table) => writeJson(style, file, batches, table),
    async *read(file, names, signal) {
      yield* readJson(style, await pin(file.path), file, names, signal);
    },
  };
}
