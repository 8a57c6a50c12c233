/** The XML of an .xlsx file, in the ways that programs other than Excel write it. */
import { CFB, utils, write } from '@e965/xlsx';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fileWith, readTables } from '../../../../test-support/files.ts';
import { failureOf } from '../../../../test-support/transfers.ts';

const archives = CFB as {
  utils: { cfb_new(): object; cfb_add(zip: object, path: string, content: Buffer): void };
  write(zip: object, options: object): Buffer;
};

const related = (...parts: [kind: string, target: string][]) =>
  `<Relationships>${parts.map(([kind, target], at) => `<Relationship Id="r${at}" Type="urn:x/${kind}" Target="${target}"/>`).join('')}</Relationships>`;
const inline = (text: string) => `<c t="inlineStr"><is><t>${text}</t></is></c>`;

/** A workbook with one column, `a`, whose cells are these. */
function archive(cells: string[], parts: Record<string, string> = {}): Buffer {
  const rows = [inline('a'), ...cells].map((cell) => `<row>${cell}</row>`).join('\r\n');
  const all = {
    '_rels/.rels': related(['officeDocument', '/book/main.xml']),
    'book/main.xml': '<workbook><sheets><sheet name="c" n:id="r3"/><sheet name="s" n:id="r0"/></sheets></workbook>',
    'book/_rels/main.xml.rels': related(
      ['worksheet', '../Sheets/one.xml'],
      ['sharedStrings', 'texts.xml'],
      ['styles', '/book/styles.xml'],
      ['chartsheet', 'chart.xml'],
    ),
    'book/texts.xml': '<sst/>',
    'book/styles.xml': '<styleSheet/>',
    'sheets/one.xml': `\ufeff<?xml version="1.0"?><worksheet><sheetData>${rows}</sheetData></worksheet>`,
    ...parts,
  };
  const zip = archives.utils.cfb_new();
  for (const [path, xml] of Object.entries(all)) archives.utils.cfb_add(zip, path, Buffer.from(xml));
  return archives.write(zip, { fileType: 'zip', type: 'buffer' });
}

async function valuesOf(bytes: Buffer) {
  const [table, ...others] = await readTables(fileWith(bytes, 'book.xlsx'));
  expect(others).toEqual([]);
  return table!.values.flat();
}

test('any text arrives as it was written, shared or not, wherever a piece of the file ends', async () => {
  const text = fc.string({
    unit: fc.constantFrom(...'aé伟😀 \t\n\\<>&"\'\u0001\u0096', '&amp;', ']]>'),
    maxLength: 60,
  });
  const texts = fc.sample(text, { seed: 1, numRuns: 5000 }).map((each, at) => `x${at}${each}`);
  const book = utils.book_new(utils.aoa_to_sheet([['a'], ...texts.map((each) => [each])]), 's');
  for (const bookSST of [true, false])
    expect(await valuesOf(write(book, { type: 'buffer', bookSST, compression: true }) as Buffer)).toEqual(texts);
});

test('texts have their runs and escapes, and not their phonetic guides', async () => {
  const texts = `<x:sst><x:si><x:r><x:rPr><x:b/></x:rPr><x:t>東</x:t></x:r> <x:r><x:t xml:space="preserve">京 </x:t></x:r>
    <x:rPh><x:t>とうきょう</x:t></x:rPh></x:si><x:si/><x:si><x:t>last</x:t></x:si></x:sst>`;
  const cells = [
    ...[0, 1, 2].map((index) => `<c t="s"><v>${index}</v></c>`),
    inline('a\r\nb_x000D_\nc_x005F_x000D_'),
    inline('&#128512;&#150;<![CDATA[<&amp;]]><!-- no -->'),
    "<c t='str'><f>A1</f><v>a_x0009_b</v></c>",
    '<c t="e"><v>#SPILL!</v></c>',
  ];
  expect(await valuesOf(archive(cells, { 'book/texts.xml': texts }))).toEqual([
    '東京 ',
    'last',
    'a\nb\r\nc_x000D_',
    '😀\u0096<&amp;',
    'a\tb',
    '#SPILL!',
  ]);
});

test("only a cell's own format makes a date, and a date may come as text", async () => {
  const styles = `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="d\\.m\\.yy"/></numFmts>
    <cellStyleXfs><xf numFmtId="14"/></cellStyleXfs><cellXfs><xf/><xf numFmtId="164"><alignment/></xf></cellXfs>
    <dxfs><dxf><numFmt numFmtId="164" formatCode="0.0"/></dxf></dxfs></styleSheet>`;
  const read = (...cells: string[]) => valuesOf(archive(cells, { 'book/styles.xml': styles }));
  expect(await read('<c><v>45361</v></c>', '<c s="0" t="n"><v>1.5E+1</v></c>')).toEqual(['45361', '15']);
  expect(await read('<c s="1"><v>45361</v></c>', '<c t="d"><v>2024-03-11T00:00:00Z</v></c>')).toEqual([
    '2024-03-10',
    '2024-03-11',
  ]);
});

test('the forms that spreadsheets write read as they do with a space in each tag, which only the parser takes', async () => {
  const text = fc.string({ unit: fc.constantFrom(...'a1é \t\\!>"', '\r\n', '_x000D_', '&lt;'), maxLength: 5 });
  const number = fc.double({ noNaN: true, noDefaultInfinity: true });
  const cell = fc.oneof(
    fc.constantFrom('/>', ' s="1"/>', '></c>', ' t="b"><v>1</v></c>', ' t="s"><v>1</v></c>', ' t="s"><v>2</v></c>'),
    fc.constantFrom(' s="1" t="n"><v>45361</v></c>', ' t="n" s="1"><f t="shared" si="0"/><v>7</v></c>'),
    number.map((each) => `><f>A1&amp;"</f><v>${each}</v></c>`),
    text.map((each) => ` t="str"><v>${each}</v></c>`),
    text.map((each) => ` t="inlineStr"><is><t xml:space="preserve">${each}</t></is></c>`),
  );
  const rows = fc.sample(fc.tuple(cell, cell, cell), { seed: 1, numRuns: 3000 }).map((cells, at) => {
    const inner = cells.map((each, column) => `<c r="${'ACD'[column]}${at + 1}"${each}`).join('');
    const hidden = at % 500 === 9 ? '<!-- </row><row r="9999"><c r="A9999"><v>1</v></c></row> -->' : '';
    return `<row r="${at + 1}" spans="1:4">${inner}</row>${hidden}`;
  });
  const read = (respell: (xml: string) => string) =>
    valuesOf(
      archive([], {
        'sheets/one.xml': respell(`<worksheet><sheetData>${rows.join('\n')}</sheetData></worksheet>`),
        'book/texts.xml': respell('<sst><si><t>a</t></si><si><t>b_x0009_</t></si><si><t>&amp;</t></si></sst>'),
        'book/styles.xml': '<styleSheet><cellXfs><xf/><xf numFmtId="14"/></cellXfs></styleSheet>',
      }),
    );
  const values = await read((xml) => xml);
  expect(values).toEqual(expect.arrayContaining(['b\t', '&', '2024-03-10', null]));
  expect(values).toEqual(await read((xml) => xml.replace(/<(row|si)\b/g, '<$1  ')));
});

test('a formula with an empty value has none', async () => {
  expect((await failureOf(valuesOf(archive(['<c><f>1+1</f><v/></c>'])))).message).toContain('row 2 has a formula');
});

test.each<[string, () => Buffer]>([
  ['a text that is not there', () => archive(['<c t="s"><v>7</v></c>'])],
  ['a number that is none', () => archive(['<c><v>1,5</v></c>'])],
  ['a column past the last', () => archive(['<c r="XFE2"><v>1</v></c>'])],
  ['a row that comes twice', () => archive(['</row><row r="2">'])],
  ['endless nesting', () => archive(['<b>'.repeat(100_000)])],
  [
    'a sheet that breaks off',
    () => archive([], { 'sheets/one.xml': `<worksheet><sheetData><row>${inline('a')}</row>` }),
  ],
  ['no workbook', () => archive([], { '_rels/.rels': related() })],
  [
    'a changed byte',
    () =>
      Buffer.from(
        archive([inline('right')])
          .toString('latin1')
          .replace('right', 'wrong'),
        'latin1',
      ),
  ],
])('a file with %s is damaged', async (_, bytes) => {
  expect((await failureOf(valuesOf(bytes()))).message).toBe('book.xlsx is damaged, or not an Excel workbook.');
});
