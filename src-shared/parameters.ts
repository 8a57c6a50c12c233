import { type Advised, advised, remedy } from './remedies.ts';
import type { Parameter, Transfer } from './transfer.ts';

/** The parts of a transfer that declare or use parameters. */
export type ParameterUses = Partial<Pick<Transfer, 'from' | 'query' | 'load' | 'shapes' | 'parameters'>>;

/** `'Instance(Name)'` is how a query takes a value that may be empty. */
function isUsedAsInstance(name: string, { from, query, load, shapes }: ParameterUses): boolean {
  return JSON.stringify([from?.settings, query, load, shapes])
    .toLowerCase()
    .includes(`instance(${name.toLowerCase()})`);
}

/**
 * The value that a run uses for a parameter, or undefined if the value is missing. An empty value counts as omitted,
 * since it would match no row and so empty the copy. The exception is a parameter that is used as `Instance(Name)`.
 */
export function effectiveValue(
  parameter: Parameter,
  given: string | undefined,
  transfer: ParameterUses,
): string | undefined {
  const value = parameter.type === 'text' ? given : given?.trim();
  if (value === '' && isUsedAsInstance(parameter.name, transfer)) return value;
  return value || parameter.default;
}

export function describeMissing({ name, type }: Parameter): Advised {
  return advised`The parameter "${name}" needs a value. To let it be empty, ${remedy('give it an empty default', { option: 'parameters', parameter: { name, type } })}.`;
}
