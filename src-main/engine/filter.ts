import { DataPortalError } from '../../src-shared/errors.ts';
import type { Table } from '../../src-shared/schema.ts';
import { findColumn } from './lookup.ts';
import { type Values, substitute } from './parameters.ts';
import type { Condition } from './source.ts';

const NAME = String.raw`"((?:[^"]|"")+)"|([\p{L}_][\p{L}\d_]*)`;
const CONSTANT = String.raw`'((?:[^']|'')*)'|([+-]?\d+(?:\.\d+)?|true|false|:\w+)`;
const COMPARISON = new RegExp(
  String.raw`\s*(?:${NAME})\s*(?:(IS\s+(?:NOT\s+)?NULL)|(<=|>=|<>|!=|=|<|>)\s*(?:${CONSTANT}))\s*(?:AND\b(?!\s*$)|$)`,
  'iuy',
);

function constant(quoted: string | undefined, bare: string, values: Values): string {
  if (quoted === undefined)
    return /^(true|false)$/i.test(bare) ? bare.charAt(0).toLowerCase() : substitute(bare, values);
  return /^Instance\(\w+\)$/i.test(quoted) ? substitute(quoted, values) : quoted.replaceAll("''", "'");
}

/** Reads a filter for a source that runs no SQL: comparisons of a column with a constant, joined by AND. */
export function parseFilter(filter: string, table: Table, values: Values): Condition[] {
  const conditions: Condition[] = [];
  for (let at = 0; at < filter.length; at = COMPARISON.lastIndex) {
    COMPARISON.lastIndex = at;
    const match = COMPARISON.exec(filter);
    if (!match) {
      throw new DataPortalError(
        'usage',
        `This source runs no SQL, so the filter of "${table.name}" can only compare columns with constants, as in: total >= 100 AND region = 'EU'.`,
      );
    }
    const [, quotedName, name = '', nullTest, operator = '', quoted, bare = ''] = match;
    const column = findColumn(table, quotedName?.replaceAll('""', '"') ?? name).name;
    if (nullTest) conditions.push({ column, operator: /NOT/i.test(nullTest) ? 'IS NOT NULL' : 'IS NULL' });
    else {
      const spelt = operator.replace('!=', '<>') as Condition['operator'];
      conditions.push({ column, operator: spelt, value: constant(quoted, bare, values) });
    }
  }
  return conditions;
}
