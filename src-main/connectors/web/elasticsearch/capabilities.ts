import type { Capabilities } from '../../../engine/destination.ts';
import { logicalType, typeFor } from './documents.ts';
import type { Settings } from './index.ts';

/** A dot would make an object of a field, and these names are a document's own. */
const RESERVED =
  /^_(id|index|source|type|routing|version|seq_no|primary_term|field_names|ignored|doc_count|tier|size)$/;

export function capabilitiesOf({ index = '{table}' }: Settings): Capabilities {
  const alias = (table: string): string => table.toLowerCase().replace(/[\s\p{Cc}\\/*?"<>|,#:]/gu, '_');
  return {
    names: {
      length: 200,
      unit: 'bytes',
      caseSensitiveTables: false,
      caseSensitiveColumns: true,
      indexScope: 'table',
      foreignKeyScope: 'table',
      mend: (name) => name.replaceAll('.', '_').replace(RESERVED, '$&_'),
      tableName: (name) => index.replaceAll('{table}', () => alias(name)).replace(/^[-_+.]/, 't$&'),
    },
    values: { nulInText: true, nonFiniteNumbers: false, farDates: false },
    isOwnColumn: () => true,
    decimalDigits: Infinity,
    typeFor,
    logicalType,
    fit: (tables) =>
      tables.some(({ indexes, foreignKeys }) => indexes.some(({ unique }) => unique) || foreignKeys.length > 0)
        ? [{ kind: 'not-carried', message: 'An index has no foreign keys, unique keys or defaults.' }]
        : [],
  };
}
