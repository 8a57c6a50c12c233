import type { Note } from '../../../../src-shared/report.ts';
import { type Column, type LogicalType, type Table, tableLabel } from '../../../../src-shared/schema.ts';
import type { Capabilities, ColumnFacts } from '../../../engine/destination.ts';
import { listed, partOf } from '../../../engine/notes.ts';
import type { Converter } from '../../../engine/values/convert.ts';
import { toSingleKeys } from '../../../engine/values/json.ts';
import { parseClock } from '../../../engine/values/times.ts';
import { digitsOf } from '../../../engine/values/types.ts';
import { withRenamedColumns } from '../../kit/sql/renamed-columns.ts';
import type { SettingsRow } from './catalog-queries.ts';
import { NAME_LIMIT, syntax } from './dialect.ts';
import { catalogSpelling } from './keywords.ts';
import { needPostGis, toPostGis } from './postgis.ts';
import { withMovedObjects } from './qualified-names.ts';
import type { SchemaRules } from './search-path.ts';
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

/** What each last field of an interval type drops from `hh:mm:ss.f`, without an error. */
const DROPPED: Record<string, RegExp> = {
  minute: /^[^:]*:\d\d:.*[1-9]/,
  hour: /:.*[1-9]/,
  day: /[1-9]/,
  month: /[1-9]/,
  year: /[1-9]/,
};

function intervalLimit(native: string, needsUnit: boolean): Converter {
  const digits = /\((\d)\)/.exec(native)?.[1] ?? 6;
  const dropped = DROPPED[/\w*$/.exec(native)?.[0] ?? ''] ?? new RegExp(String.raw`\.\d{${digits}}\d*[1-9]`);
  return (value) => {
    if (parseClock(value) && dropped.test(value)) return { cause: 'is finer than the interval type' };
    return needsUnit ? withUnit(value) : value;
  };
}

function limitOf({ native, interprets }: Column, from: Column): Converter | undefined {
  const type = native.trim().toLowerCase();
  const isWhole = type === 'interval' && from.type.kind === 'duration' && from.type.precision <= 6;
  if (/^interval\b[^[]*$/.test(type) && !isWhole) return intervalLimit(type, Boolean(interprets));
  return type === 'jsonb' ? toSingleKeys : undefined;
}

export function capabilitiesOf(
  schemas: SchemaRules,

  settings: SettingsRow,
  majorVersion: number,
): Capabilities {
  return {
    names: {
      ...NAME_LIMIT,
      ...schemas,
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
      converterOf: toPostGis,
      limitOf,
    },
    decimalDigits: Infinity,
    respelling: {
      columns: (table, renamed) => withRenamedColumns(table, renamed, { syntax, name: catalogSpelling }, true),
      schemas: withMovedObjects,
    },
    suggestedTypes: { json: 'jsonb', shape: 'geometry', address: 'inet' },
    typeFor,
    logicalType,
    fit: (tables, facts) =>
      tables.flatMap((table) => {
        needPostGis(table, schemas.defaultSchema);
        return [
          ...table.columns.flatMap((column) => fitColumn(table, column, facts, settings)),
          ...fitVersion(table, majorVersion),
        ];
      }),
  };
}
