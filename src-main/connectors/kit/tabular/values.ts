import { shown } from '../../../../src-shared/wording.ts';
import { decodeField, encodeField, linesOf, NULL_FIELD } from '../../../engine/rows/codec.ts';
import { badFile, type Block, blockOf, place } from './grid.ts';
import { isNullWord } from './profile.ts';
import type { Survey, SurveyedColumn } from './survey.ts';

/** An empty cell does not fit a `required` column. */
type Wanted = SurveyedColumn & { required?: boolean };
type OnMisfit = (column: SurveyedColumn, line: number, problem: string) => void;

/**
 * A table's rows with these columns, spelt as their types are; an undefined column is NULL. Where the file spells
 * them so already, its bytes pass untouched. By default a value that does not fit its column throws.
 */
export async function* typedBlocks(
  table: Survey,
  columns: (Wanted | undefined)[],
  onMisfit: OnMisfit = (_, line, problem) => {
    throw badFile(`${place(table.grid, line)}: ${problem}.`);
  },
): AsyncGenerator<Block> {
  if (
    columns.length === table.width &&
    columns.every((column, at) => column?.position === at && !column.convert && !column.unwrap && !column.required)
  ) {
    yield* table.blocks();
    return;
  }
  const typed = (column: Wanted | undefined, cells: string[], line: number): string => {
    let cell = (column && cells[column.position]) ?? NULL_FIELD;
    if (column?.unwrap && cell !== NULL_FIELD) cell = encodeField(column.unwrap(decodeField(cell) ?? ''));
    if (!column || (!column.convert && cell !== NULL_FIELD)) return cell;
    const trimmed = decodeField(cell)?.trim() ?? '';
    const text = isNullWord(trimmed) ? '' : trimmed;
    if (!text && column.required) onMisfit(column, line, `the column "${column.name}" needs a value`);
    const value = (text && column.convert?.(text)) || NULL_FIELD;
    if (typeof value === 'string') return value;
    onMisfit(column, line, `${shown(text)} in the column "${column.name}" ${value.cause}`);
    return NULL_FIELD;
  };
  for await (const block of table.blocks()) {
    const rows = linesOf(block).map((row, index) => {
      const cells = row.split('\t');
      return columns.map((column) => typed(column, cells, block.lines[index] ?? 0)).join('\t');
    });
    yield blockOf(rows, block.lines, columns.length);
  }
}
