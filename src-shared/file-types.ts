import type { LogicalType } from './schema.ts';

/** The types that a file's column can have, as users write them. */
export const fileTypeExamples = [
  'text',
  'integer',
  'decimal(15,2)',
  'float',
  'boolean',
  'date',
  'time',
  'timestamp',
  'instant',
  'uuid',
  'json',
  'binary',
];

const PLAIN_KINDS = ['text', 'decimal', 'boolean', 'date', 'uuid', 'json', 'binary'] as const;

/** The fractional digits of a second that a type has unless it says otherwise. */
const MICROSECONDS = 6;

export function spellFileType(type: LogicalType): string {
  if (!('precision' in type) || type.precision === undefined) return type.kind;
  if (type.kind === 'decimal') return `decimal(${type.precision},${type.scale ?? 0})`;
  return type.precision === MICROSECONDS ? type.kind : `${type.kind}(${type.precision})`;
}

export function parseFileType(text: string): LogicalType | undefined {
  const [, kind, first, second] =
    /^([a-z]+)(?:\((\d{1,3})(?:,(\d{1,3}))?\))?$/.exec(text.replace(/\s/g, '').toLowerCase()) ?? [];
  const [precision, scale] = [Number(first ?? MICROSECONDS), Number(second ?? 0)];
  if (kind === 'time' || kind === 'timestamp' || kind === 'instant') {
    return second === undefined && precision <= 9 ? { kind, precision } : undefined;
  }
  if (first !== undefined)
    return kind === 'decimal' && precision > 0 && scale <= precision ? { kind, precision, scale } : undefined;
  if (kind === 'integer' || kind === 'float') return { kind, bytes: 8 };
  const plain = PLAIN_KINDS.find((each) => each === kind);
  return plain && { kind: plain };
}
