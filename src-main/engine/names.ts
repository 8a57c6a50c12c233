/** Names that a vendor accepts, and when two of them are the same. */
import { createHash } from 'node:crypto';
import { type TableRef, tableKey } from '../../src-shared/schema.ts';
import type { NameRules } from './destination.ts';

type Limit = Pick<NameRules, 'length' | 'unit' | 'mend'>;

/** A name that the vendor accepts. One that is too long ends in a hash, so that it stays apart from its like. */
export function legalName(wanted: string, rules: Limit): string {
  const name = (rules.mend?.(wanted) ?? wanted).replaceAll('\0', '_') || '_';
  const size = (text: string): number => (rules.unit === 'bytes' ? Buffer.byteLength(text) : Array.from(text).length);
  if (size(name) <= rules.length) return name;
  const ending = `_${createHash('sha256').update(wanted).digest('hex').slice(0, 6)}`;
  const characters = Array.from(name).slice(0, rules.length);
  while (size(characters.join('') + ending) > rules.length) characters.pop();
  return characters.join('') + ending;
}

/** Hands out legal names, each once. */
export class NameSpace {
  private readonly taken = new Set<string>();

  constructor(
    private readonly rules: Limit,
    private readonly caseSensitive: boolean,
  ) {}

  /** Whether the name was free. */
  reserve(name: string): boolean {
    const folded = this.caseSensitive ? name : name.toLowerCase();
    return !this.taken.has(folded) && Boolean(this.taken.add(folded));
  }

  /** The first free one of the wanted name, the alternative, and the alternative with a number. */
  take(wanted: string, alternative = wanted): string {
    for (let attempt = 0; ; attempt++) {
      const name = legalName([wanted, alternative][attempt] ?? `${alternative}_${attempt}`, this.rules);
      if (this.reserve(name)) return name;
    }
  }

  /** Names that can stay as they are do so, before any other is given a new one. */
  takeAll(wanted: string[]): string[] {
    const stays = wanted.map((name) => legalName(name, this.rules) === name && this.reserve(name));
    return wanted.map((name, at) => (stays[at] ? name : this.take(name)));
  }
}

/** One name space for each schema, or for whatever else `scope` names. */
export function nameSpaces(rules: Limit, caseSensitive: boolean): (scope?: string) => NameSpace {
  const spaces = new Map<string | undefined, NameSpace>();
  return (scope) => {
    const space = spaces.get(scope) ?? new NameSpace(rules, caseSensitive);
    spaces.set(scope, space);
    return space;
  };
}

/** Equal for two references that the destination takes for one table. */
export function identity(table: TableRef, rules: Pick<NameRules, 'caseSensitiveTables'>): string {
  return rules.caseSensitiveTables ? tableKey(table) : tableKey(table).toLowerCase();
}

/** Finds a name in SQL, where a quote inside it may be doubled or escaped. Any sign in it stands for any character. */
export function mentionOf(name: string): RegExp {
  const spelt = name.replace(/\W/g, (sign) => ('"`'.includes(sign) ? '.+' : '.'));
  return new RegExp(`(?<!\\w)${spelt}(?!\\w)`, 'i');
}
