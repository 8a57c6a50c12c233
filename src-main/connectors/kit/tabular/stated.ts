// Tables of files that state their columns and types themselves, so that nothing is guessed.
import { sameName } from '../../../../src-shared/names.ts';
import type { Column, LogicalType } from '../../../../src-shared/schema.ts';
import { encodeField } from '../../../engine/rows/codec.ts';
import { ANY_VALUE, type Converter, converter } from '../../../engine/values/convert.ts';
import { parseDateFormats } from '../../../engine/values/date-formats.ts';
import { familyOf, hasClock, holds } from '../../../engine/values/types.ts';
import { type Declaration, dateConverter } from './columns.ts';
import { type Block, type Grid, blockAround } from './grid.ts';
import type { TableSettings } from './settings.ts';
import type { FileTable } from './source.ts';
import { type Declare, type Survey, type SurveyedColumn, declarationsOf } from './survey.ts';

export interface StatedTable extends FileTable, Pick<Grid, 'label' | 'unit'> {
  rows: number;
  /** The file leaves out a column that has no values. */
  omitsEmptyColumns?: boolean;
}

/** Gives the encoded field of a declared type. Undefined where that type holds the column's values as they are. */
function converterFor(from: LogicalType, declared: Declaration): Converter | undefined {
  const to = declared.type;
  if (holds(to, from)) return undefined;
  if (from.kind === 'text' && (to.kind === 'date' || hasClock(to))) return dateConverter(declared);
  const areMoments = [from, to].every((type) => familyOf(type) === 'moment');
  if (areMoments && (from.kind === 'instant') !== (to.kind === 'instant'))
    return () => ({ cause: to.kind === 'instant' ? 'has no time zone' : 'has a time zone' });
  const convert = converter(from, to, ANY_VALUE);
  return (value) => {
    const result = convert(value);
    return typeof result === 'string' ? encodeField(result) : result;
  };
}

/** The table as a feed takes it, with the types that its schema or a column's date format declares. */
export function statedSurvey(table: StatedTable, settings: TableSettings, declare?: Declare): Survey {
  const { label, unit, rows, omitsEmptyColumns } = table;
  const names = table.columns.map(({ name }) => name);
  const declarations = declarationsOf(names, parseDateFormats(settings.dateFormats), declare);
  const columns = table.columns.map(({ name, type, nullable, untyped }, position): SurveyedColumn => {
    const declared = declarations[position];
    const convert = declared && converterFor(type, declared);
    const nulls = untyped ? rows : nullable ? Math.min(rows, 1) : 0;
    return { type, ...declared, name, position, nulls, untyped, convert, unproven: convert !== undefined };
  });
  async function* blocks(): AsyncGenerator<Block> {
    let before = 0;
    for await (const batch of table.read(names)) {
      const lines = Float64Array.from({ length: batch.rows }, (_, row) => before + row + 1);
      before += batch.rows;
      yield blockAround(batch, lines, names.length);
    }
  }
  const remarks = table.notes.map(({ message }) => message);
  const grid: Grid = { label, unit, remarks: () => remarks, blocks };
  return { grid, columns, width: names.length, rows, remarks, changes: [], blocks, stated: { omitsEmptyColumns } };
}

/** The columns that hold those of all the tables, in the order in which they first appear. */
export function unitedColumns<Each extends Pick<Column, 'name' | 'type' | 'untyped'>>(
  tables: Each[][],
  unite: (a: Each, b: Each) => Each,
): Each[] {
  const united: Each[] = [];
  for (const columns of tables) {
    const earlier = [...united];
    for (const column of columns) {
      const exact = earlier.findIndex(({ name }) => name === column.name);
      const at = exact >= 0 ? exact : earlier.findIndex(({ name }) => sameName(name, column.name));
      const known = united[at];
      if (!known) united.push(column);
      else if (!column.untyped) united[at] = known.untyped ? { ...column, name: known.name } : unite(known, column);
    }
  }
  return united;
}
