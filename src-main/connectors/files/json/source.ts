import type { Source } from '../../../engine/source.ts';
import { sourceFiles, writtenTable } from '../../kit/files/listing.ts';
import { withoutColumns } from '../../kit/json/records.ts';
import { fileSource } from '../../kit/tabular/source.ts';
import { jsonFiles, readJson } from './destination.ts';
import { JSON_ENDINGS, JsonFile } from './file.ts';
import type { Settings, Style } from './index.ts';
import { jsonTable } from './table.ts';

/** One file, or a folder with one file for each table. */
export async function openSource(style: Style, settings: Settings, signal: AbortSignal): Promise<Source> {
  const files = await sourceFiles(settings.path, { ...jsonFiles[style], endings: JSON_ENDINGS });
  return fileSource(settings.path, files, async (each) => {
    const layout = await each.layout();
    // Either style of file is read as an array.
    if (layout?.format?.startsWith('json'))
      return writtenTable(layout, (names) => readJson('array', each.file, layout, names, signal));
    const table = await jsonTable(new JsonFile(each.file, style, settings, signal), settings.columns);
    if (table.columns.length === 0) throw withoutColumns(each.file.name);
    return table;
  });
}
