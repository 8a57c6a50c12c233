/** Identity columns. A column's `counterSql` is ALWAYS, BY DEFAULT or BY DEFAULT ON NULL, and then any unusual options. */
import type { Column } from '../../../../src-shared/schema.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { fragment } from '../../kit/sql/guard.ts';
import { syntax } from './dialect.ts';

const OPTIONS = /MAX_VALUE: (-?\d+), MIN_VALUE: (-?\d+), CYCLE_FLAG: (\w), CACHE_SIZE: (\d+), ORDER_FLAG: (\w)/;
const USUAL_OPTIONS = ` MAXVALUE ${'9'.repeat(28)} MINVALUE 1 NOCYCLE CACHE 20 NOORDER`;

/** From the dictionary's IDENTITY_OPTIONS. Giving an identity a position resets the options that are not given too. */
export function optionsSql(described: string): string {
  const [, most, least, cycles, cache, isOrdered] = OPTIONS.exec(described) ?? [];
  const flag = (value: string | undefined, word: string): string => (value === 'Y' ? word : `NO${word}`);
  const caching = Number(cache) > 1 ? `CACHE ${cache}` : 'NOCACHE';
  const sql = ` MAXVALUE ${most} MINVALUE ${least} ${flag(cycles, 'CYCLE')} ${caching} ${flag(isOrdered, 'ORDER')}`;
  return most === undefined || sql === USUAL_OPTIONS ? '' : sql;
}

function partsOf(definition: string): { kind: string; options: string } {
  const [kind = '', options = ''] = fragment(definition, syntax).split(/(?= MAXVALUE )/);
  return { kind, options };
}

/** A sequence stays above zero, or below it, unless told otherwise. */
export function identitySql(definition: string, next: bigint, step: number): string {
  const { kind, options } = partsOf(definition);
  const bound = step > 0 ? (next < 1n ? ` MINVALUE ${next}` : '') : next > -1n ? ` MAXVALUE ${next}` : '';
  return `GENERATED ${kind} AS IDENTITY (START WITH ${next} INCREMENT BY ${step}${options || bound})`;
}

export function counterSql(table: string, column: Column, next: bigint): string[] {
  const { name, counter, counterSql: definition = 'BY DEFAULT' } = column;
  if (definition === 'BY DEFAULT' && String(next) === counter?.next) return [];
  return [`ALTER TABLE ${table} MODIFY (${doubleQuoted(name)} ${identitySql(definition, next, counter?.step ?? 1)})`];
}

/** Without START WITH, the sequence keeps its position. */
export function admitSql(table: string, column: Column): { open: string; close: string } | undefined {
  const { kind, options } = partsOf(column.counterSql ?? '');
  const identity = `AS IDENTITY (INCREMENT BY ${column.counter?.step ?? 1}${options})`;
  const as = (wanted: string): string =>
    `ALTER TABLE ${table} MODIFY (${doubleQuoted(column.name)} GENERATED ${wanted} ${identity})`;
  return kind === 'ALWAYS' ? { open: as('BY DEFAULT'), close: as(kind) } : undefined;
}
