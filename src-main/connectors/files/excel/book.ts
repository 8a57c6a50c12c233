/** What the readers of .xlsx and .xls have in common. */
import type { CellObject, Range } from '@e965/xlsx';
import type { DataPortalError } from '../../../../src-shared/errors.ts';
import type { PinnedFile } from '../../kit/tabular/files.ts';
import { badFile } from '../../kit/tabular/grid.ts';

/** Of a file, of its texts, and of its rows while they wait packed. */
export const MOST_BYTES = 256 * 2 ** 20;

/** Takes a sheet's rows, in order. */
export interface SheetSink {
  /** `line` counts from 1. The array has holes. */
  addRow(line: number, cells: (CellObject | undefined)[]): void;
  addMerge(range: Range): void;
}

/** Reads every sheet of cells into the sink that `begin` gives for it. */
export type BookReader = (
  file: PinnedFile,
  begin: (sheet: string, from1904: boolean) => SheetSink,
  signal: AbortSignal,
) => Promise<void>;

export function tooLarge({ name }: PinnedFile): DataPortalError {
  return badFile(
    `${name} is too large for a workbook, which can have 256 MB, and 2 GB when unpacked. Save its sheets as CSV.`,
  );
}

/** The table's name, for a file that has no sheets. */
export const stemOf = ({ name }: PinnedFile): string => name.replace(/(?<=.)\.xls$/i, '').normalize();
