/** The driver would make a Date of a timestamp, cut and in the local zone, so the server spells those as text. */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import { NULL_FIELD, batchOf, encodeField } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { trimZeros } from '../../../engine/values/numbers.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { nativeSpeller, type Speller } from '../../kit/sql/spellers.ts';
import { formats, isMoment } from './dialect.ts';
import { baseName } from './types.ts';

const isLob = ({ native }: Column): boolean => /^(N?CLOB|BLOB)$/.test(baseName(native));

function selected({ name, native, type, opaque }: Column, keepsOffsets: boolean): string {
  const [column, base] = [doubleQuoted(name), baseName(native)];
  if (type.kind === 'instant' && base.endsWith('ZONE'))
    return `TO_CHAR(${column}${keepsOffsets ? '' : " AT TIME ZONE '+00:00'"}, '${formats.instant}')`;
  if (isMoment(type.kind)) return `TO_CHAR(${column}, '${formats[base === 'DATE' ? 'date' : 'timestamp']}')`;
  if (base === 'JSON') return `JSON_SERIALIZE(${column} RETURNING CLOB)`;
  if (base === 'XMLTYPE') return `XMLSERIALIZE(CONTENT ${column} AS CLOB)`;
  if (base.startsWith('INTERVAL')) return `TO_CHAR(${column})`;
  if (!opaque || base.endsWith('ROWID')) return column;
  const advice = 'Leave the column out, or give a query that turns it into text';
  throw new DataPortalError(
    'usage',
    `Column "${name}" has the type ${native}, which has no spelling as text. ${advice}.`,
  );
}

function spellMoment(kind: string, text: string): string {
  const [, sign, date, time, digits = '', offset = ''] =
    /^ *(-?)(\S+) (\d\d:\d\d:\d\d)(?:\.(\d+))? ?(\S*)$/.exec(text) ?? [];
  const fraction = trimZeros(digits);
  const rest = kind === 'date' ? '' : ` ${time}${fraction && `.${fraction}`}${offset === '+00:00' ? '+00' : offset}`;
  return `${date}${rest}${sign && ' BC'}`;
}

function speller({ type }: Column): Speller {
  if (type.kind === 'boolean') return (value) => (value === true || value === '1' ? 't' : 'f');
  if (type.kind === 'integer' || type.kind === 'decimal')
    return (value) => (value as string).replace(/^(-?)\./, '$10.');
  if (isMoment(type.kind)) return (value) => spellMoment(type.kind, value as string);
  return nativeSpeller(type) ?? ((value) => encodeField(value as string));
}

/** What to select for some columns, and the way to spell what comes back. */
export class Selection {
  readonly sql: string;
  private readonly fields: ((row: unknown[]) => string)[];

  /** `keepsOffsets` spells instants with their own offsets, for a destination that stores them. */
  constructor(columns: Column[], keepsOffsets: boolean) {
    // The driver may give an empty large object as NULL. Its length tells the two apart.
    const lobs = columns.filter(isLob);
    const lengths = lobs.map(({ name }) => `LENGTH(${doubleQuoted(name)})`);
    this.sql = [...columns.map((column) => selected(column, keepsOffsets)), ...lengths].join(', ');
    this.fields = columns.map((column, at) => {
      const [spell, lengthAt] = [speller(column), isLob(column) ? columns.length + lobs.indexOf(column) : -1];
      const empty = column.type.kind === 'binary' ? '\\\\x' : '';
      return (row) => (row[at] !== null ? spell(row[at]) : lengthAt >= 0 && row[lengthAt] === '0' ? empty : NULL_FIELD);
    });
  }

  batchOf(rows: unknown[][]): Batch {
    return batchOf(rows.map((row) => this.fields.map((field) => field(row)).join('\t')));
  }
}
