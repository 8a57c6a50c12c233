/** The names that a query can use. */
import type { Column, Table } from '../../../../src-shared/schema.ts';
import { tableRef } from '../../../../src-shared/schema.ts';
import type { Relations } from '../../../engine/translation/contract.ts';
import { type Expression, type OutputColumn, type ValueType, refuse } from '../../../engine/translation/tree.ts';
import type { Grammar } from './grammar.ts';

/** What all parts of one statement share. */
export interface Statement {
  grammar: Grammar;
  operators?: Map<number, string>;
  relations: Relations;
  /** Every alias that has been given out, with its table if it stands for one. */
  aliases: Map<string, Table | undefined>;
}

export interface Named {
  name: string;
  value: Expression;
}

/** An item of a FROM clause, under the name that the query gives it. */
export interface Item {
  name: string;
  columns: Named[];
}

function plainType({ type, opaque }: Column): ValueType {
  // Other types that are opaque, such as a domain over an integer, compute as their base does.
  if (opaque && type.kind === 'text') return { kind: 'other' };
  switch (type.kind) {
    case 'integer':
      if (type.bytes === 8 && type.unsigned) return { kind: 'decimal', scale: 0 };
      return { kind: 'integer', scale: 0, isBig: type.bytes === 8 };
    case 'decimal':
      return { kind: 'decimal', scale: type.precision === undefined ? undefined : (type.scale ?? 0) };
    case 'text':
      return { kind: 'text', isPadded: type.padded };
    case 'date':
      return { kind: 'date', scale: 0 };
    case 'time':
    case 'timestamp':
    case 'instant':
      return { kind: type.kind, scale: type.precision };
    case 'binary':
    case 'duration':
    case 'variant':
      return { kind: 'other' };
    default:
      return { kind: type.kind };
  }
}

export function typeOf(grammar: Grammar, column: Column): ValueType {
  return grammar.columnType(column, plainType(column));
}

export function tableColumns(grammar: Grammar, table: Table): OutputColumn[] {
  return table.columns.map((column) => ({
    name: column.name,
    type: { ...typeOf(grammar, column), origin: { table: tableRef(table), column: column.name } },
  }));
}

export function valuesOf(relation: string, columns: OutputColumn[]): Named[] {
  return columns.map(({ name, type }, at) => ({ name, value: { node: 'column', relation, at, type, args: [] } }));
}

/** An alias that any vendor takes, and that the statement does not have yet. */
export function newAlias({ aliases }: Statement, wanted: string, table?: Table): string {
  const stem = wanted.toLowerCase().replace(/\W/g, '_').slice(0, 40) || 't';
  let alias = stem;
  for (let number = 2; aliases.has(alias); number++) alias = `${stem}_${number}`;
  aliases.set(alias, table);
  return alias;
}

export function findNamed(grammar: Grammar, columns: Named[], name: string): Expression | undefined {
  const [found, ...others] = columns.filter((each) => grammar.foldName(each.name) === grammar.foldName(name));
  return others.length > 0 ? refuse(`its name "${name}" is ambiguous`) : found?.value;
}

export class Scope {
  constructor(
    private readonly grammar: Grammar,
    readonly items: Item[],
    /** What a star gives, and what a bare name can mean. */
    readonly columns: Named[],
    private readonly outer?: Scope,
  ) {}

  item(name: string): Item | undefined {
    return this.items.find((item) => this.grammar.foldTableName(item.name) === this.grammar.foldTableName(name));
  }

  /** `names` end in the column's, after those of its table. */
  find(names: string[]): Expression | undefined {
    const [column = '', table] = names.toReversed();
    const columns = table === undefined ? this.columns : this.item(table)?.columns;
    return (columns && findNamed(this.grammar, columns, column)) ?? this.outer?.find(names);
  }
}

export function unknownColumn(names: string[]): never {
  return refuse(`it uses "${names.join('.')}", which is no column that is copied`);
}
