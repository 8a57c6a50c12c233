// The workbooks that DataPortal writes. One more part records their columns' types, so that reading them guesses nothing.
import { json } from 'node:stream/consumers';
import { z } from 'zod';
import type { Batch } from '../../../engine/source.ts';
import { layoutSchema } from '../../kit/files/format.ts';
import { writtenTable } from '../../kit/files/listing.ts';
import { type PinnedFile, checkVersion, pin } from '../../kit/tabular/files.ts';
import { badFile } from '../../kit/tabular/grid.ts';
import type { StatedTable } from '../../kit/tabular/stated.ts';
import { WorkbookParts } from './parts.ts';
import { SPREADSHEET, XML_START, sheetRows, xmlText } from './sheet-xml.ts';
import { NUMBER_FORMATS, TEXT_STYLE } from './typed-cells.ts';
import { type Content, ZipWriter } from './zip.ts';

const [WORKBOOK, STYLES] = ['xl/workbook.xml', 'xl/styles.xml'];
/** Nothing refers to it, so a spreadsheet passes it over, and leaves it out when it saves. */
const CATALOG = 'dataportal/tables.json';
const MOST_CATALOG_BYTES = 2 ** 26;
const OFFICE = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';
const PACKAGE = 'http://schemas.openxmlformats.org/package/2006';
/** Lower ids are built in. */
const FIRST_OWN_FORMAT = 164;
const BUILT_IN: Record<string, number | undefined> = { General: 0, '@': 49 };

const sheetSchema = z.object({ name: z.string(), columns: layoutSchema.shape.columns, rows: z.int().nonnegative() });
export type OwnSheet = z.infer<typeof sheetSchema> & { part: string };

/** It is true while the parts that it lists have these checksums. */
const catalogSchema = z.object({
  format: z.literal(1),
  sheets: z.array(sheetSchema),
  parts: z.record(z.string(), z.number()),
});

const partOf = (position: number): string => `xl/worksheets/sheet${position + 1}.xml`;

function stylesXml(): string {
  const ids = NUMBER_FORMATS.map((format, at) => BUILT_IN[format] ?? FIRST_OWN_FORMAT + at);
  const own = NUMBER_FORMATS.flatMap((format, at) =>
    format in BUILT_IN ? [] : `<numFmt numFmtId="${ids[at]}" formatCode="${format}"/>`,
  );
  const style = (id = 0, font = 0): string =>
    `<xf numFmtId="${id}" fontId="${font}" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"/>`;
  const styles = [...ids.map((id) => style(id)), style(ids[TEXT_STYLE], 1)];
  const font = '<sz val="11"/><name val="Calibri"/>';
  return [
    `<styleSheet xmlns="${SPREADSHEET}"><numFmts count="${own.length}">${own.join('')}</numFmts>`,
    `<fonts count="2"><font>${font}</font><font><b/>${font}</font></fonts>`,
    '<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>',
    '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>',
    '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>',
    `<cellXfs count="${styles.length}">${styles.join('')}</cellXfs>`,
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>',
  ].join('');
}

/** By name: the XML of every part but the sheets. */
function frameOf(names: string[]): Record<string, string> {
  const relationships = (targets: [kind: string, target: string][]): string => {
    const each = targets.map(
      ([kind, target], at) => `<Relationship Id="rId${at + 1}" Type="${OFFICE}/${kind}" Target="${target}"/>`,
    );
    return `<Relationships xmlns="${PACKAGE}/relationships">${each.join('')}</Relationships>`;
  };
  const typed = (part: string, kind: string): string =>
    `<Override PartName="/${part}" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.${kind}+xml"/>`;
  const types = [
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>',
    '<Default Extension="xml" ContentType="application/xml"/><Default Extension="json" ContentType="application/json"/>',
    typed(WORKBOOK, 'sheet.main'),
    typed(STYLES, 'styles'),
    ...names.map((_, at) => typed(partOf(at), 'worksheet')),
  ];
  const sheets = names.map((name, at) => `<sheet name="${xmlText(name)}" sheetId="${at + 1}" r:id="rId${at + 1}"/>`);
  return {
    '[Content_Types].xml': `<Types xmlns="${PACKAGE}/content-types">${types.join('')}</Types>`,
    '_rels/.rels': relationships([['officeDocument', WORKBOOK]]),
    [WORKBOOK]: `<workbook xmlns="${SPREADSHEET}" xmlns:r="${OFFICE}"><bookViews><workbookView/></bookViews><sheets>${sheets.join('')}</sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': relationships([
      ...names.map((_, at): [string, string] => ['worksheet', partOf(at).slice('xl/'.length)]),
      ['styles', 'styles.xml'],
    ]),
    [STYLES]: stylesXml(),
  };
}

export interface NewSheet extends Pick<OwnSheet, 'name' | 'columns'> {
  /** Adds the sheet's XML to the archive. */
  add(zip: ZipWriter, part: string): Promise<Content & { rows: number }>;
}

export function writeBook(path: string, sheets: NewSheet[]): Promise<void> {
  return ZipWriter.write(path, async (zip) => {
    const catalog: z.infer<typeof catalogSchema> = { format: 1, sheets: [], parts: {} };
    for (const [part, xml] of Object.entries(frameOf(sheets.map(({ name }) => name))))
      catalog.parts[part] = (await zip.add(part, [XML_START + xml])).checksum;
    for (const [at, sheet] of sheets.entries()) {
      const { checksum, rows } = await sheet.add(zip, partOf(at));
      catalog.parts[partOf(at)] = checksum;
      catalog.sheets.push({ name: sheet.name, columns: sheet.columns, rows });
    }
    await zip.add(CATALOG, [JSON.stringify(catalog)]);
  });
}

/** The sheets of a workbook that DataPortal wrote and nobody has changed. Undefined for any other file. */
export async function ownSheets({ path, stats }: PinnedFile, signal: AbortSignal): Promise<OwnSheet[] | undefined> {
  if (!stats.isFile()) return undefined;
  const read = async (parts: WorkbookParts): Promise<OwnSheet[] | undefined> => {
    if (parts.bytes(CATALOG) > MOST_CATALOG_BYTES) return undefined;
    const catalog = catalogSchema.parse(await json(parts.chunks(CATALOG)));
    const sheets = catalog.sheets.map((sheet, at) => ({ ...sheet, part: partOf(at) }));
    const listed = [WORKBOOK, STYLES, ...sheets.map(({ part }) => part)];
    return listed.every((part) => parts.content(part).checksum === catalog.parts[part]) ? sheets : undefined;
  };
  // Whatever is wrong with the file is for the ordinary reader to say.
  return WorkbookParts.use(path, signal, read).catch(() => undefined);
}

export function ownTable(file: PinnedFile, sheet: OwnSheet, signal: AbortSignal): StatedTable {
  async function* read(names: string[]): AsyncGenerator<Batch> {
    let parts: WorkbookParts | undefined;
    try {
      parts = await WorkbookParts.open(file.path, signal);
      yield* sheetRows(sheet.columns, parts.chunks(sheet.part), names);
    } catch (cause) {
      signal.throwIfAborted();
      throw badFile(`${file.name} is damaged.`, cause);
    } finally {
      parts?.close();
      checkVersion(file, (await pin(file.path)).stats);
    }
  }
  return {
    ...writtenTable(sheet, read),
    label: `${file.name}, sheet "${sheet.name}"`,
    unit: 'record',
    rows: sheet.rows,
  };
}
