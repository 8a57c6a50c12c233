/** Turns one table's row events into the engine's. */
import { inflateSync } from 'node:zlib';
import type { Column } from '../../../../../src-shared/schema.ts';
import type { Coverage, LoggedTable, RowEvent } from '../../../../engine/change-log.ts';
import { NULL_FIELD } from '../../../../engine/rows/codec.ts';
import { type Field, type WireType, fieldOf } from './fields.ts';

/** The layout of one of the types of row event. */
export interface RowsFormat {
  action: 'insert' | 'update' | 'delete';
  hasExtraData: boolean;
  isCompressed: boolean;
}

const actions = ['insert', 'update', 'delete'] as const;
const formatsFrom = (first: number, hasExtraData: boolean, isCompressed: boolean): [number, RowsFormat][] =>
  actions.map((action, at) => [first + at, { action, hasExtraData, isCompressed }]);

/** By event type. */
export const ROWS_FORMATS = new Map([
  ...formatsFrom(23, false, false),
  ...formatsFrom(30, true, false),
  ...formatsFrom(166, false, true),
  ...formatsFrom(169, true, true),
]);

/** A table's id and the event's flags. */
const POST_HEADER_BYTES = 8;

/** The server adds columns of its own to a row, such as the hash of a long unique key. They come last. */
const HIDDEN: Column = { name: '', native: '', type: { kind: 'binary' }, nullable: true };

/** Why an event's rows cannot be given, as a clause. */
export class Unreadable extends Error {}

export class RowsReader {
  private readonly fields: Field[];
  private readonly key: number[];
  /** Absent where only keys are wanted. */
  private readonly columns?: number[];
  private readonly inKey: boolean[];
  private readonly inRow: boolean[];
  /** Those of the row that was read last. */
  private readonly values: (string | undefined)[];
  private offset = 0;

  constructor(
    private readonly table: number,
    { table: { columns: all }, columns, asBytes = [], key = [] }: LoggedTable,
    { detail, reason }: Coverage,
    types: WireType[],
  ) {
    if (detail === 'touches' || detail === 'nothing') throw new Unreadable(reason);
    if (types.length < all.length) throw new Unreadable('its structure changed');
    this.fields = types.map((type, at) => {
      const column = all[at] ?? HIDDEN;
      const field = fieldOf(type, column, asBytes.includes(column.name));
      if (!field) throw new Unreadable(`its column "${column.name}" is stored in an old format`);
      return field;
    });
    const placeOf = (name: string): number => all.findIndex((column) => column.name === name);
    this.key = key.map(placeOf);
    this.columns = detail === 'rows' ? columns.map(placeOf) : undefined;
    this.inKey = types.map((_, at) => this.key.includes(at));
    this.inRow = types.map((_, at) => (this.columns ?? this.key).includes(at));
    this.values = types.map(() => undefined);
  }

  /** Reads the event whose body lies between `start` and `end`. */
  read(format: RowsFormat, event: Buffer, start: number, end: number, emit: (event: RowEvent) => void): void {
    const { action } = format;
    const count = this.fields.length;
    let at = start + POST_HEADER_BYTES;
    if (format.hasExtraData) at += event.readUInt16LE(at);
    at += count < 251 ? 1 : 3;
    for (let images = action === 'update' ? 2 : 1; images > 0; images--, at += (count + 7) >> 3) {
      for (let column = 0; column < count; column++)
        if (!((event[at + (column >> 3)] as number) & (1 << (column & 7))))
          throw new Unreadable('a session logged only some of its columns');
    }
    // The low bits of the first byte say how many bytes give the length when inflated.
    const bytes = format.isCompressed ? inflateSync(event.subarray(at + 1 + ((event[at] as number) & 7), end)) : event;
    const last = format.isCompressed ? bytes.length : end;
    for (this.offset = format.isCompressed ? 0 : at; this.offset < last;) {
      const before = action === 'insert' ? undefined : this.readImage(bytes, this.inKey);
      const after = action === 'delete' ? undefined : this.readImage(bytes, this.inRow);
      const row = after === undefined ? undefined : this.columns && this.joined(this.columns);
      if (this.offset > last) throw new Unreadable('its structure changed');
      emit({ kind: 'row', table: this.table, before, after, row });
    }
  }

  /** Reads the wanted values of a row, and gives its key. */
  private readImage(bytes: Buffer, wanted: boolean[]): string {
    const { fields, values, offset: nulls } = this;
    let at = nulls + ((fields.length + 7) >> 3);
    for (let column = 0; column < fields.length; column++) {
      if ((bytes[nulls + (column >> 3)] as number) & (1 << (column & 7))) {
        values[column] = NULL_FIELD;
        continue;
      }
      const { size, prefix, spell } = fields[column] as Field;
      const end = prefix === 0 ? at + size : at + prefix + bytes.readUIntLE(at, prefix);
      if (wanted[column]) values[column] = spell(bytes, at + prefix, end);
      at = end;
    }
    this.offset = at;
    const key = this.joined(this.key);
    if (key === undefined) throw new Unreadable('the log does not give its key exactly');
    return key;
  }

  private joined(places: number[]): string | undefined {
    if (places.length === 1) return this.values[places[0] as number];
    const picked = places.map((at) => this.values[at]);
    return picked.includes(undefined) ? undefined : picked.join('\t');
  }
}
