import type { Note } from '../../../../src-shared/report.ts';
import { type Column, type LogicalType, type Table, tableLabel } from '../../../../src-shared/schema.ts';
import type { Capabilities, ColumnFacts } from '../../../engine/destination.ts';
import { listed, partOf } from '../../../engine/notes.ts';
import type { Converter } from '../../../engine/values/convert.ts';
import { toSingleKeys } from '../../../engine/values/json.ts';
import { digitsOf } from '../../../engine/values/types.ts';
import type { SettingsRow } from './catalog-queries.ts';
import { NAME_LIMIT } from './dialect.ts';
import { inEncoding, logicalType, typeFor } from './types.ts';
import { fitVersion } from './versions.ts';

/** Every table has these columns already. */
const SYSTEM_COLUMNS = ['tableoid', 'xmin', 'cmin', 'xmax', 'cmax', 'ctid'];

function fitColumn(table: Table, column: Column, facts: ColumnFacts, { encoding, moneyDigits }: SettingsRow): Note[] {
  const change = (type: LogicalType, heading: string): Note[] => {
    const choice = typeFor(type);
    Object.assign(column, { native: choice.native, type: choice.type, defaultSql: undefined });
    return [listed('type-changed', heading, partOf(tableLabel(table), column.name))];
  };
  const type = (column.type = inEncoding(column.type, encoding));
  // Rows load with two decimal places, which means another amount where a currency has more or fewer.
  if (column.native === 'money' && (moneyDigits !== 2 || digitsOf(type)?.scale !== 2)) {
    return change({ kind: 'decimal' }, "Columns of type money arrive as numeric, as one end's currency has no cents");
  }
  if (encoding === 'SQL_ASCII' && type.kind === 'text' && type.length && !facts.isFixed(column)) {
    return change({ kind: 'text' }, 'Columns with a length arrive as text, as a SQL_ASCII database counts bytes');
  }
  return [];
}

/** The server would take it for seconds, whatever it counts. */
const withUnit: Converter = (value) =>
  /^\s*[+-]?(?=[\d.]*[1-9])[\d.]+\s*$/.test(value) ? { cause: 'is a number without a unit' } : value;

function limitOf({ native, interprets }: Column): Converter | undefined {
  if (interprets && /^interval\b[^[]*$/.test(native)) return withUnit;
  return /^\s*jsonb\s*$/i.test(native) ? toSingleKeys : undefined;
}

export function capabilitiesOf(defaultSchema: string, settings: SettingsRow, majorVersion: number): Capabilities {
  return {
    names: {
      ...NAME_LIMIT,
      defaultSchema,
      caseSensitiveTables: true,
      caseSensitiveColumns: true,
      indexScope: 'schema',
      foreignKeyScope: 'table',
      mend: (name) => (SYSTEM_COLUMNS.includes(name) ? `${name}_` : name),
    },
    values: {
      nulInText: false,
      nonFiniteNumbers: true,
      farDates: true,
      limitOf,
    },
    decimalDigits: Infinity,
    typeFor,
    logicalType,
    fit: (tables, facts) =>
      tables.flatMap((table) => [
        ...table.columns.flatMap((column) => fitColumn(table, column, facts, settings)),
        ...fitVersion(table, majorVersion),
      ]),
  };
}
