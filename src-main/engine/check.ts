/** Finds the mistakes in a transfer's options that no source or destination could make right. It connects to nothing. */
import { DataPortalError } from '../../src-shared/errors.ts';
import { sameName } from '../../src-shared/names.ts';
import { differ, present } from '../../src-shared/objects.ts';
import {
  type LoadOptions,
  modeOptions,
  type Parameter,
  QUERY_TABLE,
  type Transfer,
} from '../../src-shared/transfer.ts';
import { hasWildcard } from '../../src-shared/wildcards.ts';
import type { Connector } from './connector.ts';
import { checkLogOptions } from './log-reader.ts';
import { checkedValue, substitute, type Values } from './parameters.ts';
import { prepareTypeRules } from './plan/casts.ts';
import { allExcluded, checkQuery, lacksOption, noSchemas, reversedRange, sameDatabase } from './plan/options.ts';
import { parseDigits } from './values/numbers.ts';
import { formatMoment, goBack, now, parseMoment } from './values/times.ts';

function checkParameters({ parameters = [] }: Transfer): void {
  for (const parameter of parameters) {
    if (parameters.find(({ name }) => sameName(name, parameter.name)) !== parameter)
      throw new DataPortalError('usage', `The parameter "${parameter.name}" is declared twice.`);
    if (parameter.default !== undefined) checkedValue(parameter, parameter.default);
  }
}

function emptyValues(parameters: Parameter[]): Values {
  return Object.fromEntries(parameters.map(({ name, type }) => [name.toLowerCase(), { type, value: '' }]));
}

/** The setting's text, unless it depends on a parameter. That must be declared, if the transfer declares any. */
function constant(setting: string | undefined, { parameters = [] }: Transfer): string | undefined {
  if (setting === undefined || !/:[a-z_]|instance\(/i.test(setting)) return setting;
  if (parameters.length > 0) substitute(setting, emptyValues(parameters));
  return undefined;
}

/** `others` are the rules that may supply what `load` leaves out. */
function checkLoad(load: LoadOptions, others: LoadOptions[], transfer: Transfer, label?: string): void {
  const { mode = 'snapshot', lookBack } = load;
  const used = modeOptions[mode];
  for (const option of ['cursor', 'period'] as const)
    if (used.includes(option) && [load, ...others].every((each) => each[option] === undefined))
      throw lacksOption(option, mode, label);

  const [period, start, end] = (['period', 'start', 'end'] as const).map((option) =>
    used.includes(option) ? constant(load[option], transfer) : undefined,
  );
  if (period !== undefined) goBack(now('timestamp'), period);
  if (used.includes('lookBack') && lookBack !== undefined && parseDigits(lookBack)?.negative !== false)
    goBack(now('timestamp'), lookBack);
  const [first, last] = [start, end].map((bound) => parseMoment(bound?.trim() ?? ''));
  if (first && last && formatMoment(first, 'timestamp') > formatMoment(last, 'timestamp'))
    throw reversedRange(start ?? '', end ?? '', label);
}

/** A table that is left out keeps its settings, where they do nothing. */
function mayBeLeftOut(label: string, { exclude, tables }: Transfer): boolean {
  return Boolean(exclude?.length) || tables?.includes(label) === false;
}

async function checkSql(transfer: Transfer, source: Connector): Promise<void> {
  const { query, shapes = {}, parameters = [] } = transfer;
  const check = async (sql: string, what: 'query' | 'filter'): Promise<void> => {
    // A transfer that declares no parameters takes any.
    const words = (sql.match(/[\p{L}\w$]+/gu) ?? []).map((name): Parameter => ({ name, type: 'text' }));
    await source.checkSql?.(sql, what, emptyValues(parameters.length > 0 ? parameters : words));
  };
  if (query !== undefined) return check(query, 'query');
  for (const [label, { filter }] of Object.entries(shapes))
    if (filter !== undefined && !mayBeLeftOut(label, transfer)) await check(filter, 'filter');
}

/** Throws `usage` for options that do not suit the connectors of the two ends. */
export async function checkEnds(transfer: Transfer, from: Connector, to: Connector): Promise<void> {
  if (to.noSchemas && transfer.toSchema !== undefined) throw noSchemas(transfer.toSchema);
  if (!from.noSql && !differ(transfer.from, transfer.to)) throw sameDatabase();
  await checkSql(transfer, from);
}

/** Throws `usage` if every run of the transfer would. Where that depends on which tables there are, it passes. */
export async function checkOptions(transfer: Transfer): Promise<void> {
  const { load = {}, shapes = {}, tables = [], exclude = [] } = transfer;
  checkQuery(transfer, shapes[QUERY_TABLE]?.filter);
  if (tables.length > 0 && tables.every((table) => exclude.includes(table))) throw allExcluded();
  checkParameters(transfer);
  checkLogOptions(transfer);
  await prepareTypeRules(transfer);

  const rules = Object.entries(shapes).flatMap(([label, shape]) => (shape.load ? { label, own: shape.load } : []));
  const all = rules.map(({ own }) => own);
  if (all.every(({ mode }) => mode === undefined)) checkLoad(load, all, transfer);
  for (const { label, own } of rules) {
    if (mayBeLeftOut(label, transfer) || (own.mode === undefined && rules.some((each) => hasWildcard(each.label))))
      continue;
    const others = rules
      .filter((each) => hasWildcard(label + each.label) || sameName(label, each.label))
      .map((each) => each.own);
    checkLoad({ ...load, ...present(own) }, others, transfer, label);
  }
}
