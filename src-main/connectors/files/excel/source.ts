import type { Source } from '../../../engine/source.ts';
import { formatSettings } from '../../kit/options.ts';
import { pin } from '../../kit/tabular/files.ts';
import { tableFields } from '../../kit/tabular/settings.ts';
import { fileSource, gridSource } from '../../kit/tabular/source.ts';
import type { Settings } from './index.ts';
import { ownSheets, ownTable } from './own-book.ts';

export async function openSource(settings: Settings, signal: AbortSignal): Promise<Source> {
  const file = await pin(settings.path);
  // Whoever says how to read the cells gets that reading.
  const own = formatSettings(tableFields, settings, []) === '' && (await ownSheets(file, signal));
  if (own) {
    const sheets = new Map(own.map((sheet) => [sheet.name, sheet]));
    return fileSource(file.path, sheets, (sheet) => Promise.resolve(ownTable(file, sheet, signal)));
  }
  const { sheetGrids } = await import('./sheets.ts');
  return gridSource(file.path, await sheetGrids(file, settings, signal), settings);
}
