import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import { counted, shown } from '../../../../src-shared/wording.ts';
import { NULL_FIELD } from '../../../engine/rows/codec.ts';
import { fileColumn } from '../tabular/source.ts';
import { JsonColumn, speller } from './column.ts';
import { membersOf, outsideStrings, unquoted } from './text.ts';

const MAX_COLUMNS = 2000;

/** For each column: its value's JSON. NULL is empty or absent. */
export type JsonValues = (string | undefined)[];

/** Sorts the values of JSON records into columns, and finds the columns' types. */
export class RecordColumns {
  readonly all: JsonColumn[] = [];
  readonly #name: string;
  readonly #positions = new Map<string, number>();

  /** `expected` is the setting `columns`: those that exist even when no record has them. */
  constructor(name: string, expected: string = '') {
    this.#name = name;
    for (const column of expected.trim().split(/\s*,\s*/)) if (column !== '') this.positionOf(column);
  }

  positionOf(key: string): number {
    const known = this.#positions.get(key);
    if (known !== undefined) return known;
    if (this.all.length === MAX_COLUMNS) {
      const problem = `The records of "${this.#name}" have more than ${counted(MAX_COLUMNS, 'column')}`;
      throw new DataPortalError('failed', `${problem}. Check that they are records, and not a map of them.`);
    }
    this.#positions.set(key, this.all.length);
    return this.all.push(new JsonColumn(key || '_')) - 1;
  }

  /** `record` is valid JSON. One that is no object fills the column `value`. */
  valuesOf(record: string, row: number): JsonValues {
    const values: JsonValues = [];
    for (const [key, json] of record.startsWith('{') ? membersOf(record) : [['value', record] as const]) {
      const position = this.positionOf(key);
      if (values[position] !== undefined)
        throw new DataPortalError('value', `Record ${row} has ${shown(key)} twice, in "${this.#name}".`);
      if (json.startsWith('"') && json.includes('\\u') && /\p{Cs}/u.test(unquoted(json)))
        throw new DataPortalError(
          'value',
          `${shown(key)} of record ${row} in "${this.#name}" holds half of a character.`,
        );
      const isNested = json.startsWith('{') || json.startsWith('[');
      values[position] =
        json === 'null' ? '' : isNested ? outsideStrings(json, (text) => text.replace(/\s+/g, '')) : json;
    }
    return values;
  }

  /** Widens the columns' types to hold a record's values. */
  observe(values: JsonValues): void {
    for (let position = 0; position < values.length; position++) {
      const json = values[position];
      if (json) this.all[position]!.add(json);
    }
  }

  describe(): Column[] {
    return this.all.map((column) => fileColumn({ name: column.name, type: column.type() }));
  }

  /** Gives a record's encoded row, of these columns. */
  rowSpeller(columns: Pick<Column, 'name' | 'type'>[]): (values: JsonValues) => string {
    const positions = columns.map(({ name }) => this.all.findIndex((column) => column.name === name));
    const spellers = columns.map(({ type }) => speller(type));
    return (values) => {
      let row = '';
      for (let at = 0; at < positions.length; at++) {
        const json = values[positions[at]!];
        row += (at > 0 ? '\t' : '') + (json ? spellers[at]!(json) : NULL_FIELD);
      }
      return row;
    };
  }
}

export function withoutColumns(name: string): DataPortalError {
  const problem = `"${name}" has no values, so its columns are unknown and nothing was changed`;
  return new DataPortalError('not-found', `${problem}. To load an empty result, name them in the setting "Columns".`);
}
