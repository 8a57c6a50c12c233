import { effectiveValue } from '../../../src-shared/parameters.ts';
import type { Parameter, Transfer } from '../../../src-shared/transfer.ts';
import { bindParameters } from '../../engine/parameters.ts';
import type { Definitions } from '../definitions/index.ts';
import { type Parameters, refuseUnknown, wrongParameters } from './parameters.ts';
import { adHocSchema, commonSchema, storedSchema } from './protocol.ts';

const reserved = Object.keys({ ...commonSchema.shape, ...storedSchema.shape }).map((name) => name.toLowerCase());

/** Those that a request can set. The others have a name of the listener's own, and a login must not reach a query. */
export function settable(declared: Parameter[] = []): Parameter[] {
  return declared.filter(({ name }) => !reserved.includes(name.toLowerCase()));
}

/** The values for a definition's declared parameters. An empty one means the default, where there is one. */
export async function readValues(
  parameters: Parameters,
  transfer: Transfer,
  definitions: Definitions,
): Promise<Record<string, string>> {
  const declared = transfer.parameters ?? [];
  const own = new Set(settable(declared).map(({ name }) => name.toLowerCase()));
  const others = [...parameters].filter(([name]) => ![...reserved, ...own].includes(name.toLowerCase()));
  const overrides = others.filter(([name, value]) => value !== '' && Object.hasOwn(adHocSchema.shape, name));
  if (overrides.length > 0) {
    const names = overrides.map(([name]) => name);
    throw wrongParameters(names, 'not allowed with "TransferDef", since a stored definition cannot be overridden');
  }
  // Without JavaScript the form sends every definition's parameters, the unneeded ones empty.
  const all = others.length > 0 ? (await definitions.list()).flatMap((each) => each.parameters) : [];
  const onForm = new Set(all.map(({ name }) => name.toLowerCase()));
  const isSpare = (name: string): boolean => parameters.get(name) === '' && onForm.has(name.toLowerCase());
  refuseUnknown(parameters, (name) => own.has(name.toLowerCase()) || isSpare(name));

  const given = new Map([...parameters].map(([name, value]) => [name.toLowerCase(), value]));
  const values = declared.map((parameter): [string, string | undefined] => {
    const { name } = parameter;
    const value = own.has(name.toLowerCase()) ? given.get(name.toLowerCase()) : undefined;
    return [name, effectiveValue(parameter, value || (parameter.default ?? value), transfer)];
  });
  const missing = values.filter(([, value]) => value === undefined).map(([name]) => name);
  const clashing = missing.filter((name) => !own.has(name.toLowerCase()));
  if (clashing.length > 0) throw wrongParameters(clashing, "the listener's own, so the definition needs another name");
  if (missing.length > 0) throw wrongParameters(missing, 'missing');
  const named = Object.fromEntries(values) as Record<string, string>;
  // A value of the wrong type is refused here, rather than as a failed run.
  bindParameters(transfer, named);
  return named;
}
