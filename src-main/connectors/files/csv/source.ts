import type { Source } from '../../../engine/source.ts';
import { sourceFiles } from '../../kit/files/listing.ts';
import type { Grid } from '../../kit/tabular/grid.ts';
import { gridSource } from '../../kit/tabular/source.ts';
import { csvFiles, writtenGrid } from './destination.ts';
import { CsvGrid } from './grid.ts';
import type { Settings } from './index.ts';

/** One file, or a folder with one file for each table. */
export async function openSource(settings: Settings, signal: AbortSignal): Promise<Source> {
  const grids = new Map<string, Grid>();
  for (const [table, each] of await sourceFiles(settings.path, { ...csvFiles, inFolder: /\.[ct]sv(\.gz)?$/i })) {
    const layout = await each.layout();
    const isCsv = layout?.delimiter !== undefined;
    grids.set(table, isCsv ? writtenGrid(each.file, layout, signal) : new CsvGrid(each.file, settings, signal));
  }
  return gridSource(settings.path, grids, settings);
}
