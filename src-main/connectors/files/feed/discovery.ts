import { DataPortalError, isKind } from '../../../../src-shared/errors.ts';
import type { Discovery, FeedColumn } from '../../../../src-shared/feeds.ts';
import { spellFileType } from '../../../../src-shared/file-types.ts';
import type { LogicalType } from '../../../../src-shared/schema.ts';
import { shortened } from '../../../../src-shared/wording.ts';
import { decodeRows, encodeField } from '../../../engine/rows/codec.ts';
import { widest } from '../../../engine/values/types.ts';
import type { PinnedFile } from '../../kit/tabular/files.ts';
import { type Block, blockOf, type Grid, sliceBlock } from '../../kit/tabular/grid.ts';
import { checkFormatColumns, remarksOn } from '../../kit/tabular/source.ts';
import { unitedColumns } from '../../kit/tabular/stated.ts';
import { type Survey, survey, type SurveyedColumn } from '../../kit/tabular/survey.ts';
import type { FeedSettings } from './fields.ts';
import { surveysOf } from './fit.ts';

/** Discovery reads the newest files. Loading checks every one. */
export const DISCOVERY_FILES = 20;
const SAMPLE_ROWS = 20;

const headerOf = ({ columns, width }: Survey): string[] =>
  Array.from({ length: width }, (_, at) => columns.find(({ position }) => position === at)?.name ?? '');

/** The rows of several tables under one header, so that one file settles what another leaves in doubt. */
function together(tables: [Survey, ...Survey[]]): Grid {
  const [first] = tables;
  async function* blocks(): AsyncGenerator<Block> {
    const names = headerOf(first).map((name) => encodeField(name || null));
    yield blockOf([names.join('\t')], [1], first.width);
    for (const table of tables) yield* table.blocks(true);
  }
  const numberColumns = new Set(tables.flatMap(({ grid }) => [...(grid.numberColumns ?? [])]));

  return { label: 'In the files', unit: first.grid.unit, numberColumns, remarks: () => [], blocks };
}

/** Equal for tables that can be loaded by one schema. JSON files differ in the keys that happen to have values. */
function likenessOf(table: Survey): string {
  if (table.stated?.omitsEmptyColumns) return '\0records';
  return (table.stated ? '\0' : '') + headerOf(table).join('\0').toLowerCase();
}

/** A feed's integers are signed, and have 64 bits. */
function feedType(type: LogicalType): LogicalType {
  return type.kind === 'integer' ? widest({ kind: 'integer', bytes: 8 }, type) : type;
}

/** Tables that state their types need no second reading. The first gives the sample rows. */
function unitedSurvey(tables: [Survey, ...Survey[]]): Survey {
  const unite = (a: SurveyedColumn, b: SurveyedColumn): SurveyedColumn => {
    const types = [a.type, b.type].map(({ kind }) => kind);
    // Only these hold the others' values, though in another spelling.
    const other = [a, b].find(({ type }) => type.kind === 'json' || (type.kind === 'float' && !types.includes('text')));
    return other ?? { ...a, type: widest(a.type, b.type) };
  };
  const [first] = tables;
  const columns = unitedColumns(
    tables.map((table) => table.columns),
    unite,
  );
  return { ...first, columns: columns.map((column, position) => ({ ...column, position })) };
}

function feedColumn({ name, type, formats, decimalMark, dateOrder }: SurveyedColumn): FeedColumn {
  return {
    name,
    type: spellFileType(feedType(type)),
    format: formats?.map(({ pattern }) => pattern).join('; '),
    decimalMark,
    dateOrder,
  };
}

async function sampleOf(table: Survey): Promise<Discovery['rows']> {
  const rows: Discovery['rows'] = [];
  for await (const block of table.blocks()) {
    for (const cells of decodeRows(sliceBlock(block, 0, Math.min(block.rows, SAMPLE_ROWS - rows.length)))) {
      rows.push(
        table.columns.map(({ position }) => cells[position] ?? null).map((cell) => cell && shortened(cell, 200)),
      );
    }
    if (rows.length >= SAMPLE_ROWS) break;
  }
  return rows;
}

/** The schema of the header that most of the files have. `files` are oldest first. */
export async function discover(files: PinnedFile[], settings: FeedSettings, signal: AbortSignal): Promise<Discovery> {
  const byHeader = new Map<string, [Survey, ...Survey[]]>();
  const problems: string[] = [];
  for (const file of files.slice(-DISCOVERY_FILES)) {
    try {
      for await (const { label, table } of surveysOf(file, settings, signal)) {
        const header = table && likenessOf(table);
        if (table && header) byHeader.set(header, [...(byHeader.get(header) ?? []), table] as [Survey, ...Survey[]]);
        else problems.push(`${label} is empty.`);
      }
    } catch (error) {
      if (!isKind(error, 'value', 'interrupted', 'privilege')) throw error;
      problems.push(error.message);
    }
  }
  const [tables, ...others] = [...byHeader.values()].sort((a, b) => b.length - a.length);
  const rest = { ...settings, header: true, headerRows: '1', firstLine: '1', footerRows: '0', allRows: true };
  const unite = async (some: [Survey, ...Survey[]]): Promise<Survey | undefined> =>
    some[0].stated ? unitedSurvey(some) : survey(together(some), rest);
  const all = tables && (tables.length === 1 ? tables[0] : await unite(tables));
  if (!all) {
    const none = `There is no file in ${settings.folder}${settings.pattern ? ` that matches ${settings.pattern}` : ''}.`;
    throw new DataPortalError(
      problems.length > 0 ? 'value' : 'not-found',
      `No schema can be discovered. ${problems.join(' ') || none}`,
    );
  }
  checkFormatColumns(settings, [all]);
  const remarks = [
    ...tables.flatMap((table) => table.remarks),
    ...remarksOn({ ...all, remarks: [] }),
    ...others.flat().map(({ grid }) => `${grid.label} has other columns, so it would be refused.`),
    ...problems,
  ];
  return {
    files: tables.map(({ grid }) => grid.label),
    columns: all.columns.map(feedColumn),
    rows: await sampleOf(all),
    remarks,
  };
}
