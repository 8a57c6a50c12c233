import type { LogicalType } from '../../../../src-shared/schema.ts';
import { shortestFloat32 } from '../../../engine/values/numbers.ts';

/** Turns a driver's value, which is not NULL, into a field of a row. */
export type Speller = (value: unknown) => string;

/** For the types that drivers give exactly, as a boolean, a number or a buffer. */
export function nativeSpeller(type: LogicalType): Speller | undefined {
  if (type.kind === 'boolean') return (value) => (value ? 't' : 'f');
  if (type.kind === 'binary') return (value) => `\\\\x${(value as Buffer).toString('hex')}`;
  if (type.kind !== 'float') return undefined;
  return (value) => (Object.is(value, -0) ? '-0' : type.bytes === 4 ? shortestFloat32(String(value)) : String(value));
}
