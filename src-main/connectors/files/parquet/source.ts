import { basename } from 'node:path';
import type { Source } from '../../../engine/source.ts';
import { sourceFiles } from '../../kit/files/listing.ts';
import { pin } from '../../kit/tabular/files.ts';
import { fileSource } from '../../kit/tabular/source.ts';
import { isFolderOfParts, PARQUET_ENDINGS, refuseLoggedTable, tableOfParts } from './parts.ts';
import { parquetTable } from './reading.ts';

/** One file, a folder of parts, or a folder with one of either for each table. */
export async function openSource(path: string, signal: AbortSignal): Promise<Source> {
  const chosen = await pin(path);
  if (chosen.stats.isDirectory()) await refuseLoggedTable(path);
  const files =
    chosen.stats.isDirectory() && (await isFolderOfParts(path))
      ? new Map([[basename(path).replace(PARQUET_ENDINGS, ''), { file: chosen }]])
      : await sourceFiles(path, { label: 'Parquet', endings: PARQUET_ENDINGS, isTable: isFolderOfParts });
  return fileSource(path, files, async ({ file }) =>
    file.stats.isDirectory() ? tableOfParts(file.path, signal) : parquetTable(file, signal),
  );
}
