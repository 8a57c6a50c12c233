import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { FeedColumn } from '../../../../src-shared/feeds.ts';
import { parseFileType } from '../../../../src-shared/file-types.ts';
import { sameName } from '../../../../src-shared/names.ts';
import type { Table } from '../../../../src-shared/schema.ts';
import { nameList } from '../../../../src-shared/wording.ts';
import { familyOf } from '../../../engine/values/types.ts';
import type { Declaration } from '../../kit/tabular/columns.ts';
import { type DateFormat, parseDateFormats } from '../../../engine/values/date-formats.ts';
import { columnNames } from '../../kit/tabular/layout.ts';
import { fileColumn, fileTable } from '../../kit/tabular/source.ts';
import { type FeedSettings, tableOf } from './fields.ts';

/** Short enough to be a key in every vendor. */
export const GENERATED_KEY_LENGTH = 128;

export interface Field extends Declaration {
  name: string;
  required: boolean;
}

/** A feed's table: the files' columns, then the generated ones. */
export interface Layout {
  fields: Field[];
  /** Positions among the fields. Without a key or a controller, one is generated. */
  key: number[];
  controller?: number;
  table: Table;
}

const isFirstOfPattern = ({ pattern }: DateFormat, at: number, all: DateFormat[]): boolean =>
  all.findIndex((each) => each.pattern === pattern) === at;

export function layoutOf(columns: FeedColumn[], settings: FeedSettings): Layout {
  const names = columns.map(({ name }) => name);
  const positionOf = (name: string, setting: string): number => {
    const position = names.findIndex((each) => sameName(each, name.trim()));
    if (position >= 0) return position;
    throw new DataPortalError('usage', `The ${setting} "${name.trim()}" is none of the columns ${nameList(names)}.`);
  };
  const key = [...new Set(settings.primaryKey?.split(',').map((name) => positionOf(name, 'primary key field')))];
  const controller =
    settings.dateController === undefined ? undefined : positionOf(settings.dateController, 'date controller');
  const general = parseDateFormats(settings.dateFormats);
  const fields = columns.map(({ type, format, required = false, ...rest }, position): Field => ({
    ...rest,
    type: parseFileType(type) ?? { kind: 'text' },
    formats: [
      ...parseDateFormats(format),
      ...general.filter(({ column }) => column && sameName(column, rest.name)),
    ].filter(isFirstOfPattern),
    required: required || key.includes(position),
  }));
  const dates = fields[controller ?? -1];
  if (dates && familyOf(dates.type) !== 'moment') {
    throw new DataPortalError('usage', `The date controller "${dates.name}" is ${dates.type.kind}, not a date.`);
  }

  const [keyName = '', controllerName = ''] = columnNames([...names, 'PrimaryKey', 'DateController']).slice(-2);
  const table = fileTable(tableOf(settings), [
    ...fields.map((field) => fileColumn(field, !field.required)),
    ...(key.length > 0
      ? []
      : [fileColumn({ name: keyName, type: { kind: 'text', length: GENERATED_KEY_LENGTH } }, false)]),
    ...(dates ? [] : [fileColumn({ name: controllerName, type: { kind: 'instant', precision: 3 } }, false)]),
  ]);
  table.primaryKey = { columns: key.length > 0 ? key.map((position) => names[position] ?? '') : [keyName] };
  if (key.length > 0) table.versionColumn = dates?.name;
  return { fields, key, controller, table };
}
