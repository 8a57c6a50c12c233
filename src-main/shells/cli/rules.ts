import type { Permissions } from '../../../src-shared/effects.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { describeMissing, effectiveValue, type ParameterUses } from '../../../src-shared/parameters.ts';
import {
  type ColumnShape,
  ONLY_TABLE,
  type Parameter,
  QUERY_TABLE,
  type TableShape,
  type Transfer,
} from '../../../src-shared/transfer.ts';
import { findConnector } from '../../connectors/endpoints.ts';
import type { TransferOptions } from './options.ts';

/* Values are checked afterwards, by the transfer's schema. */

const tableRule = /^(.+?):(as|filter|mode|key|cursor|look-back|period|start|end)=(.*)$/s;
const columnRule = /^(.+?):(?:(as|name|type|default|on-misfit)=(.*)|(nullable|ignore)(?:=(true|false))?)$/s;
/** The column is what follows the last dot, or the quoted name at the end. */
const columnPath = /^(?:(.+?)\.)?(?:"((?:[^"]|"")+)"|([^.]+))$/s;

function wrong(option: string, given: string, form: string): DataPortalError {
  return new DataPortalError('usage', `${option} ${JSON.stringify(given)} is not understood. Write ${form}.`);
}

const camelCase = (rule: string): string => rule.replace(/-(.)/, (_, letter: string) => letter.toUpperCase());

/** The tables that options without a table's name are about. */
function namedTables(option: string, { from, tables = [], query }: Partial<Transfer>, most: number): string[] {
  // A file or a feed mostly has one table.
  if (query === undefined && tables.length === 0 && from && findConnector(from.connector).noSql) return [ONLY_TABLE];
  const named = query === undefined ? tables : [QUERY_TABLE];
  if (named.length > 0 && named.length <= most && !named.some((name) => /[*?]/.test(name))) return named;
  const count = most === 1 ? 'exactly one --table' : '--table';
  throw new DataPortalError('usage', `${option} needs --query, or ${count} without wildcards.`);
}

/** The transfer's shapes, with the options' rules laid over them. */
export function readShapes(options: TransferOptions, transfer: Partial<Transfer>): Transfer['shapes'] {
  const shapes = new Map(Object.entries(transfer.shapes ?? {}));
  const change = (table: string, changes: TableShape): void =>
    void shapes.set(table, { ...shapes.get(table), ...changes });
  const { as, filter } = options;
  if (as !== undefined) for (const table of namedTables('--as', transfer, 1)) change(table, { as });
  if (filter !== undefined) for (const table of namedTables('--filter', transfer, Infinity)) change(table, { filter });

  const keys = new Map<string, string[]>();
  for (const given of options.shape ?? []) {
    const [, table, rule = '', value = ''] = tableRule.exec(given) ?? [];
    if (table === undefined) throw wrong('--shape', given, 'TABLE:RULE=VALUE, with a rule that --help lists');
    if (rule === 'key') keys.set(table, [...(keys.get(table) ?? []), value]);
    const load = { ...shapes.get(table)?.load, [camelCase(rule)]: rule === 'key' ? keys.get(table) : value };
    change(table, rule === 'as' || rule === 'filter' ? { [rule]: value } : { load });
  }

  for (const given of options.column ?? []) {
    const [, path = '', rule = '', value, flag, state] = columnRule.exec(given) ?? [];
    const [, qualifier, quoted, plain] = columnPath.exec(path) ?? [];
    const column = quoted?.replaceAll('""', '"') ?? plain;
    if (column === undefined) throw wrong('--column', given, 'TABLE.COLUMN:RULE, with a rule that --help lists');
    const table = qualifier ?? namedTables('--column without a table', transfer, 1).join();
    const columns = new Map(Object.entries(shapes.get(table)?.columns ?? {}));
    const shape: ColumnShape = flag
      ? { [flag]: state !== 'false' }
      : { [rule === 'name' ? 'as' : camelCase(rule)]: value };
    change(table, { columns: Object.fromEntries(columns.set(column, { ...columns.get(column), ...shape })) });
  }
  return shapes.size > 0 ? Object.fromEntries(shapes) : undefined;
}

/** The transfer's casts, with those of the options laid over them. An enum's label may hold an equals sign. */
export function readCasts({ cast = [] }: TransferOptions, earlier: Transfer['casts']): Transfer['casts'] {
  if (cast === false) return undefined;
  const given = cast.map((text): [string, string] => {
    const [, from = '', to = ''] = /^((?:[^=']|'[^']*')*)=(.*)$/s.exec(text) ?? [];
    if (!from.trim() || !to.trim()) throw wrong('--cast', text, 'SOURCE TYPE=DESTINATION TYPE');
    return [from.trim(), to.trim()];
  });
  return given.length > 0 ? { ...earlier, ...Object.fromEntries(given) } : earlier;
}

/** Those that the options give or take back. Removing other tables includes replacing, so it is taken back with that. */
export function readPermissions({ replaceExisting, removeOthers, dropColumns, allowEmpty }: Permissions): Permissions {
  if (replaceExisting !== false) return { replaceExisting, removeOthers, dropColumns, allowEmpty };
  if (removeOthers) throw new DataPortalError('usage', '--remove-others includes replacing existing tables.');
  return { replaceExisting, removeOthers: false, dropColumns, allowEmpty };
}

export function readValues({ param = [] }: TransferOptions): Record<string, string> {
  const seen = new Set<string>();
  return Object.fromEntries(
    param.map((given) => {
      const [, name, value = ''] = /^([^=]+)=(.*)$/s.exec(given) ?? [];
      if (name === undefined) throw wrong('--param', given, 'NAME=VALUE');
      if (seen.has(name.toLowerCase())) throw new DataPortalError('usage', `--param gives "${name}" twice.`);
      seen.add(name.toLowerCase());
      return [name, value];
    }),
  );
}

/** Those declared before and now. One that only `--param` names is text. Each `--param` becomes a default. */
export function readParameters(options: TransferOptions, transfer: ParameterUses): Parameter[] | undefined {
  const declared = transfer.parameters ?? [];
  const parameters = new Map(declared.map((parameter) => [parameter.name.toLowerCase(), parameter]));
  for (const given of options.declare ?? []) {
    const [, name, type, value] = /^([^:=]+):(text|number|date)(?:=(.*))?$/s.exec(given) ?? [];
    if (name === undefined)
      throw wrong('--declare', given, 'NAME:text, NAME:number or NAME:date, then =DEFAULT if any');
    parameters.set(name.toLowerCase(), { name, type: type as Parameter['type'], default: value });
  }
  for (const [name, given] of Object.entries(readValues(options))) {
    const parameter: Parameter = parameters.get(name.toLowerCase()) ?? { name, type: 'text' };
    const value = effectiveValue(parameter, given, transfer);
    if (value === undefined) throw new DataPortalError('usage', describeMissing(parameter));
    parameters.set(name.toLowerCase(), { ...parameter, default: value });
  }
  return parameters.size > 0 ? [...parameters.values()] : undefined;
}
