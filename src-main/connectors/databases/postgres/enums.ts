/**
 * A label that is added to an enum cannot be used before it is committed, and can never be taken away. So an enum that
 * needs more labels is made anew, and its successor takes the name in the swap.
 */
import { tokenize, unquoted } from '../../kit/sql/lexer.ts';
import { syntax, textLiteral } from './dialect.ts';
import { type QualifiedName, qualifiedSql } from './qualified-names.ts';

export interface GrownEnum extends QualifiedName {
  labels: string[];
  /** The labels that the destination's type lacks. */
  added: string[];
}

/** The present labels, with each missing one behind the label that it follows in `wanted`. */
export function mergeLabels(wanted: string[], present: string[]): string[] {
  const labels = [...present];
  for (const [at, label] of wanted.entries())
    if (!labels.includes(label)) labels.splice(at === 0 ? 0 : labels.indexOf(wanted[at - 1] ?? '') + 1, 0, label);
  return labels;
}

function labelsIn(sql: string): string[] {
  return tokenize(sql, syntax)
    .filter(({ kind }) => kind === 'string')
    .map(unquoted);
}

/** The destination's enum with the labels of the source's too. The list is empty if it has them all. */
export function grownEnum(
  { schema, name, sql }: QualifiedName & { sql: string },
  present: { sql: string },
): GrownEnum[] {
  const [wanted, had] = [labelsIn(sql), labelsIn(present.sql)];
  const added = wanted.filter((label) => !had.includes(label));
  return added.length > 0 ? [{ schema, name, labels: mergeLabels(wanted, had), added }] : [];
}

export function createEnumSql(grown: GrownEnum): string {
  return `CREATE TYPE ${qualifiedSql(grown)} AS ENUM (${grown.labels.map(textLiteral).join(', ')})`;
}

/** Gives the existing type its missing labels. Each statement must commit before its label can be used. */
export function addLabelsSql(grown: GrownEnum): string[] {
  const { labels, added } = grown;
  return labels.flatMap((label, at) => {
    if (!added.includes(label)) return [];
    const [before, first] = [labels[at - 1], labels.find((other) => !added.includes(other))];
    const place = before === undefined ? first && ` BEFORE ${textLiteral(first)}` : ` AFTER ${textLiteral(before)}`;
    return `ALTER TYPE ${qualifiedSql(grown)} ADD VALUE ${textLiteral(label)}${place ?? ''}`;
  });
}
