import type { Note } from '../../../../src-shared/report.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import { batchOf } from '../../../engine/rows/codec.ts';
import { type JsonValues, RecordColumns } from '../../kit/json/records.ts';
import { isJson, JSON_NUMBER, membersOf, outsideStrings } from '../../kit/json/text.ts';
import type { StatedTable } from '../../kit/tabular/stated.ts';
import type { JsonFile } from './file.ts';

/** Any value but an array, an object, or a string with a `\u` escape. */
const SCALAR = String.raw`"[^"\\\0-\x1f]*(?:\\["\\/bfnrt][^"\\\0-\x1f]*)*"|${JSON_NUMBER}|true|false|NaN|-?Infinity`;
const BLANK = String.raw`[ \t\r\n]*`;
/** Past these, making or running a pattern costs more than it saves. */
const [MOST_PATTERNS, MOST_KEYS, LONGEST_RECORD] = [8, 200, 20_000];

/** Python writes NaN and the infinities as words, which JSON lacks. They are taken as a record's own values. */
const withoutNonFinite = (json: string): string =>
  outsideStrings(json, (text) => text.replace(/(?<=[:,[\s])(NaN|-?Infinity)(?=[,}\]\s])/g, '0'));

/** Most files repeat a few lists of keys. One pattern for each list checks a flat record and takes it apart at once. */
class RecordParser {
  readonly #shapes: { pattern: RegExp; positions: number[] }[] = [];

  constructor(
    private readonly file: JsonFile,
    private readonly columns: RecordColumns,
  ) {}

  valuesOf(record: string, row: number, line: number): JsonValues {
    const isShort = record.length <= LONGEST_RECORD;
    for (const { pattern, positions } of isShort ? this.#shapes : []) {
      const match = pattern.exec(record);
      if (!match) continue;
      const values: JsonValues = [];
      for (let at = 0; at < positions.length; at++) values[positions[at]!] = match[at + 1];
      return values;
    }
    const isStrict = isJson(record);
    if (!isStrict && !isJson(withoutNonFinite(record))) throw this.file.invalid(line, record);
    const values = this.columns.valuesOf(record, row);
    const nested = isStrict ? undefined : values.find((json) => json && /^[[{]/.test(json) && !isJson(json));
    if (nested) throw this.file.invalid(line, nested);
    const isFlat = (): boolean => record.startsWith('{') && !values.some((json) => json && /^[[{]|\\u/.test(json));
    if (isShort && this.#shapes.length < MOST_PATTERNS && isFlat()) this.#learn(record);
    return values;
  }

  #learn(record: string): void {
    const keys = membersOf(record).map(([key]) => key);
    if (keys.length > MOST_KEYS) return;
    const literal = (key: string): string => JSON.stringify(key).replace(/[^\w"]/g, '\\$&');
    const members = keys.map((key) => `${BLANK}${literal(key)}${BLANK}:${BLANK}(?:(${SCALAR})|null)${BLANK}`);
    const pattern = new RegExp(`^\\{${members.join()}\\}$`);
    this.#shapes.push({ pattern, positions: keys.map((key) => this.columns.positionOf(key)) });
  }
}

function remarksOn(file: JsonFile, found: RecordColumns, rows: number, list?: string): string[] {
  const mixed = found.all.filter(({ isMixed }) => isMixed);
  const remarks = mixed.map(
    ({ name }) => `${file.name}: the column "${name}" is text, because it mixes strings, numbers or truth values.`,
  );
  if (rows === 1 && !file.hasArray && list !== undefined)
    remarks.push(`${file.name} is one record. For a row for each item of "${list}", set records to ${list}.`);
  return [...file.remarks(), ...remarks];
}

/** A first reading finds the columns and their types. `isJsonColumn` names those that stay JSON whatever they hold. */
export async function jsonTable(
  file: JsonFile,
  expected?: string,
  isJsonColumn?: (name: string) => boolean,
): Promise<StatedTable> {
  const found = new RecordColumns(file.name, expected);
  const parser = new RecordParser(file, found);
  async function* parsed(): AsyncGenerator<JsonValues[]> {
    let row = 0;
    for await (const { texts, lines } of file.records())
      yield texts.map((text, at) => parser.valuesOf(text, ++row, lines[at]!));
  }
  let [rows, first] = [0, undefined as JsonValues | undefined];
  for await (const records of parsed()) {
    for (const values of records) found.observe(values);
    first ??= records[0];
    rows += records.length;
  }
  const columns = found.describe().map((column, position): Column => {
    if (isJsonColumn?.(column.name)) return { ...column, type: { kind: 'json' }, native: 'json' };
    return { ...column, untyped: found.all[position]!.isEmpty || undefined };
  });
  const list = columns.find((_, position) => first?.[position]?.startsWith('[{'))?.name;
  return {
    label: file.name,
    unit: 'record',
    omitsEmptyColumns: true,
    columns,
    rows,
    notes: remarksOn(file, found, rows, list).map((message): Note => ({ kind: 'caution', message })),
    async *read(names) {
      const spell = found.rowSpeller(names.map((name) => columns.find((column) => column.name === name)!));
      for await (const records of parsed()) yield batchOf(records.map(spell));
    },
  };
}
