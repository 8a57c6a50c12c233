import { DataPortalError } from '../../src-shared/errors.ts';
import { sameName } from '../../src-shared/names.ts';
import type { Table } from '../../src-shared/schema.ts';
import { findColumn } from './lookup.ts';
import { type Values, substitute, valueOf } from './parameters.ts';
import type { Condition } from './source.ts';

const NAME = String.raw`"((?:[^"]|"")+)"|([\p{L}_][\p{L}\d_]*)`;
const CONSTANT = String.raw`'((?:[^']|'')*)'|([+-]?\d+(?:\.\d+)?|true|false|:\w+)`;
const COMPARISON = new RegExp(
  String.raw`\s*(?:${NAME})\s*(?:(IS\s+(?:NOT\s+)?NULL)|(<=|>=|<>|!=|=|<|>)\s*(?:${CONSTANT}|${NAME}))\s*(?:AND\b(?!\s*$)|$)`,
  'iuy',
);

/** `COALESCE(NULLIF('Instance(Name)', ''), fallback)`, or else a string or a quoted name, which may look like it. */
const OR_ELSE = new RegExp(
  String.raw`\bCOALESCE\s*\(\s*NULLIF\s*\(\s*'Instance\((\w+)\)'\s*,\s*''\s*\)\s*,\s*(${CONSTANT}|${NAME})\s*\)|'[^']*'|"[^"]*"`,
  'giu',
);

/** Puts the parameter in place of that form, or its fallback if the parameter is empty. */
function withFallbacks(filter: string, values: Values): string {
  return filter.replace(OR_ELSE, (all, parameter: string | undefined, fallback: string) => {
    if (parameter === undefined) return all;
    return valueOf(parameter, values).value === '' ? fallback : `'Instance(${parameter})'`;
  });
}

function refuse({ name }: Table): never {
  throw new DataPortalError(
    'usage',
    `This source runs no SQL, so the filter of "${name}" can only compare columns with constants, as in: total >= 100 AND region = 'EU'.`,
  );
}

function constant(quoted: string | undefined, bare: string, values: Values): string {
  if (quoted === undefined)
    return /^(true|false)$/i.test(bare) ? bare.charAt(0).toLowerCase() : substitute(bare, values);
  return /^Instance\(\w+\)$/i.test(quoted) ? substitute(quoted, values) : quoted.replaceAll("''", "'");
}

/** Reads a filter for a source that runs no SQL: comparisons of a column with a constant, joined by AND. */
export function parseFilter(given: string, table: Table, values: Values): Condition[] {
  const filter = withFallbacks(given, values);
  const conditions: Condition[] = [];
  for (let at = 0; at < filter.length; at = COMPARISON.lastIndex) {
    COMPARISON.lastIndex = at;
    const match = COMPARISON.exec(filter) ?? refuse(table);
    const [, quotedName, name = '', nullTest, operator = '', quoted, bare = '', quotedOther, other] = match;
    const column = findColumn(table, quotedName?.replaceAll('""', '"') ?? name).name;
    const otherColumn = quotedOther?.replaceAll('""', '"') ?? other;
    if (nullTest) conditions.push({ column, operator: /NOT/i.test(nullTest) ? 'IS NOT NULL' : 'IS NULL' });
    else if (otherColumn !== undefined) {
      // A column is compared with itself where it is the fallback of an empty parameter.
      if (!sameName(otherColumn, column) || !['=', '<=', '>='].includes(operator)) refuse(table);
      conditions.push({ column, operator: 'IS NOT NULL' });
    } else {
      const spelt = operator.replace('!=', '<>') as Condition['operator'];
      conditions.push({ column, operator: spelt, value: constant(quoted, bare, values) });
    }
  }
  return conditions;
}
