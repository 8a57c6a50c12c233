import type { BoundValue } from '../../../engine/source.ts';
import { parseDigits } from '../../../engine/values/numbers.ts';

/** A query's parameters as text for a driver. An empty number or date is NULL. */
export function parametersOf(values: BoundValue[]): (string | null)[] {
  return values.map(({ type, value }) => (type === 'text' ? value : value.replace('T', ' ') || null));
}

/** `text` is SQL for the parameter's text. */
export function typedParameter({ type, value }: BoundValue, text: string, digits: number): string {
  if (type === 'number') return `CAST(${text} AS DECIMAL(${digits},${parseDigits(value)?.fraction.length ?? 0}))`;
  return type === 'date' ? `CAST(${text} AS ${value.length > 10 ? 'TIMESTAMP' : 'DATE'})` : text;
}
