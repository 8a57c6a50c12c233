import type { Source } from '../../../engine/source.ts';
import { pin } from '../../kit/tabular/files.ts';
import { gridSource } from '../../kit/tabular/source.ts';
import type { Settings } from './index.ts';
import { sheetGrids } from './sheets.ts';

export async function openSource(path: string, settings: Settings, signal: AbortSignal): Promise<Source> {
  return gridSource(path, await sheetGrids(await pin(path), settings, signal), settings);
}
