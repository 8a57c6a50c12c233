import type { LogicalType } from '../../../../src-shared/schema.ts';
import { encodeField } from '../../../engine/rows/codec.ts';
import { isNonFinite, parseDigits, plainNumber } from '../../../engine/values/numbers.ts';
import { unquoted } from './text.ts';

/** The most digits of a decimal in most vendors. */
const DECIMAL_DIGITS = 38;
/** Past this, a number is kept as it was written rather than with all its zeros. */
const MOST_DIGITS = 1000;

type Kind = 'boolean' | 'number' | 'string' | 'nested';

function kindOf(json: string): Kind {
  const first = json[0];
  if (first === '"') return 'string';
  return first === '{' || first === '[' ? 'nested' : first === 't' || first === 'f' ? 'boolean' : 'number';
}

const isBigint = (json: string): boolean =>
  /^-?\d{1,19}$/.test(json) && (json.length < 19 || BigInt.asIntN(64, BigInt(json)) === BigInt(json));

/** Finds the type that holds all of a column's values exactly. JSON says what each is, so no string is second-guessed. */
export class JsonColumn {
  readonly #kinds = new Set<Kind>();
  #allBigints = true;
  #allDoubles = true;
  #allFinite = true;
  #whole = 0;
  #scale = 0;

  constructor(readonly name: string) {}

  get isEmpty(): boolean {
    return this.#kinds.size === 0;
  }

  /** Whether it is text for holding several kinds of value. */
  get isMixed(): boolean {
    return this.#kinds.size > 1 && !this.#kinds.has('nested');
  }

  /** `json` is a value's text, and not null. */
  add(json: string): void {
    const kind = kindOf(json);
    this.#kinds.add(kind);
    if (kind !== 'number') return;
    this.#allBigints &&= isBigint(json);
    this.#allFinite &&= !isNonFinite(json);
    // A double holds any 15 digits, and a bigint's do not make a decimal too wide.
    if (json.length <= 15 && !/e/i.test(json)) return;
    const digits = parseDigits(json);
    this.#whole = Math.max(this.#whole, digits?.whole.length ?? Infinity);
    this.#scale = Math.max(this.#scale, digits?.fraction.length ?? 0);
    this.#allDoubles &&= plainNumber(String(Number(json))) === plainNumber(json);
  }

  /** As wide as its kind goes, so that a later run's values fit the same table. */
  type(): LogicalType {
    if (this.#kinds.has('nested')) return { kind: 'json' };
    const [only] = this.#kinds.size === 1 ? this.#kinds : [];
    if (only !== 'number') return { kind: only === 'boolean' ? 'boolean' : 'text' };
    if (this.#allBigints) return { kind: 'integer', bytes: 8 };
    const digits = this.#whole + this.#scale;
    if ((digits > DECIMAL_DIGITS || !this.#allFinite) && this.#allDoubles) return { kind: 'float', bytes: 8 };
    return { kind: digits > MOST_DIGITS ? 'text' : 'decimal' };
  }
}

/** Turns a value's JSON into its encoded field in a row. */
export function speller({ kind }: LogicalType): (json: string) => string {
  if (kind === 'boolean') return (json) => json.charAt(0);
  if (kind === 'json') return encodeField;
  if (kind === 'text') return (json) => (json.startsWith('"') ? encodeField(unquoted(json)) : json);
  if (kind === 'float') return (json) => json.replace('E', 'e');
  return (json) => (/e|^-0$/i.test(json) ? plainNumber(json) : json);
}
