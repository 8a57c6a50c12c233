import type { LogicalType } from '../../../src-shared/schema.ts';

export type IntegerType = Extract<LogicalType, { kind: 'integer' }>;

export function integerRange({ bytes, unsigned }: IntegerType): [bigint, bigint] {
  const span = 1n << BigInt(bytes * 8);
  return unsigned ? [0n, span - 1n] : [-span / 2n, span / 2n - 1n];
}

/** The most digits that an exact number has before and after its point. */
export function digitsOf(type: LogicalType): { whole: number; scale: number } | undefined {
  if (type.kind === 'integer') return { whole: String(integerRange(type)[1]).length, scale: 0 };
  if (type.kind !== 'decimal') return undefined;
  if (type.precision === undefined) return { whole: Infinity, scale: Infinity };
  return { whole: type.precision - (type.scale ?? 0), scale: type.scale ?? 0 };
}

export function familyOf({ kind }: LogicalType): string {
  if (['boolean', 'integer', 'decimal', 'float'].includes(kind)) return 'number';
  if (['date', 'timestamp', 'instant'].includes(kind)) return 'moment';
  return kind === 'duration' ? 'time' : kind;
}

/** Whether its values have a time of day or a span, and so may have a fraction of a second. */
export function hasClock({ kind }: LogicalType): boolean {
  return ['time', 'duration', 'timestamp', 'instant'].includes(kind);
}

/** How a type spells the value that has no characters or bytes, if it has one. */
export function emptyOf({ kind }: LogicalType): string | undefined {
  return kind === 'binary' ? '\\x' : kind === 'text' ? '' : undefined;
}

/** Whether every value of `from`, spelt as it is, is the same value in `to`. */
export function holds(to: LogicalType, from: LogicalType): boolean {
  switch (to.kind) {
    case 'integer': {
      if (from.kind !== 'integer') return false;
      const [outer, inner] = [integerRange(to), integerRange(from)];
      return outer[0] <= inner[0] && outer[1] >= inner[1];
    }
    case 'decimal': {
      const [outer, inner] = [digitsOf(to), digitsOf(from)];
      return !!outer && !!inner && outer.whole >= inner.whole && outer.scale >= inner.scale;
    }
    case 'float':
      return from.kind === 'float' ? to.bytes === from.bytes : from.kind === 'integer' && from.bytes <= to.bytes / 2;
    case 'text':
      // A character outside the repertoire is left for the server to refuse.
      if (from.kind === 'text') return (to.length ?? Infinity) >= (from.length ?? Infinity);
      if (from.kind === 'uuid') return (to.length ?? Infinity) >= 36;
      return to.length === undefined && !['variant', 'binary', 'boolean', 'float'].includes(from.kind);
    case 'binary':
      return from.kind === 'binary' && (to.length ?? Infinity) >= (from.length ?? Infinity);
    case 'time':
    case 'duration':
    case 'timestamp':
    case 'instant':
      return (
        (from.kind === to.kind || (from.kind === 'time' && to.kind === 'duration')) && to.precision >= from.precision
      );
    default:
      return to.kind === from.kind;
  }
}

/** The narrowest type that holds both, text in the last resort. */
export function widest(a: LogicalType, b: LogicalType): LogicalType {
  const bigint: LogicalType = { kind: 'integer', bytes: 8 };
  const found = [a, b, bigint].find((type) => holds(type, a) && holds(type, b));
  if (found) return found;
  const [x, y] = [digitsOf(a), digitsOf(b)];
  if (x && y) {
    const scale = Math.max(x.scale, y.scale);
    return { kind: 'decimal', precision: Math.max(x.whole, y.whole) + scale, scale };
  }
  if (a.kind === 'float' && b.kind === 'float') return { kind: 'float', bytes: 8 };
  const timed = [a, b].find((type) => type.kind === 'timestamp' || type.kind === 'instant');
  return timed && (a.kind === 'date' || b.kind === 'date') ? timed : { kind: 'text' };
}
