/**
 * A message says what to do in plain words, and its remedies say which option does that. Each shell has one table that
 * names the options in its own terms: a flag, a control or a URL parameter.
 */
import type { Permission } from './effects.ts';
import type { LoadOptions, Parameter } from './transfer.ts';

/** The library's names, but for the last two, which are about storing a definition. */
export type RemedyOption =
  | Permission
  | keyof LoadOptions
  | 'tables'
  | 'query'
  | 'toSchema'
  | 'casts'
  | 'restructure'
  | 'fromLog'
  | 'follow'
  | 'fireTriggers'
  | 'withCode'
  | 'verify'
  | 'lockTimeoutSeconds'
  | 'resetWatermarks'
  | 'parameters'
  | 'values'
  | 'allowedColumns'
  | 'type'
  | 'ignore'
  | 'onMisfit'
  | 'editDefinition'
  | 'replaceDefinition';

/** One way past an error, or to change what a note reports. */
export interface Remedy {
  /** What to do, in the very words of the message. Remedies with the same action belong together. */
  action: string;
  option: RemedyOption;
  /** Absent where the user has to choose one. */
  value?: string | boolean;
  /** The source table's label, where the remedy is known to concern one table. */
  table?: string;
  /** The source column's name, for `type`, `ignore` and `onMisfit`. */
  column?: string;
  /** For `casts`. */
  sourceType?: string;
  /** For `values` and `parameters`. */
  parameter?: Pick<Parameter, 'name'> & Partial<Pick<Parameter, 'type'>>;
}

/** What errors, failures and notes have in common. */
export interface Advised {
  message: string;
  remedies?: Remedy[];
}

/** A phrase for `advised`, with the option that does what the phrase says. Several settings give several remedies. */
export function remedy(action: string, ...settings: Omit<Remedy, 'action'>[]): Advised {
  return { message: action, remedies: settings.map((setting) => ({ action, ...setting })) };
}

/**
 * A template tag that builds a message, and collects the remedies of the phrases and errors in it.
 *
 * @example
 * advised`"${label}" has no primary key. ${remedy('Name the columns', { option: 'key' })}.`
 */
export function advised(texts: TemplateStringsArray, ...parts: (string | number | Advised)[]): Advised {
  const words = parts.map((part) => (typeof part === 'object' ? part.message : part));
  const message = texts.map((text, at) => `${text}${words[at] ?? ''}`).join('');
  const remedies = parts.flatMap((part) => (typeof part === 'object' ? (part.remedies ?? []) : []));
  return remedies.length > 0 ? { message, remedies } : { message };
}

/** The message as a shell shows it: each action is followed by what `name` calls its remedies, in parentheses. */
export function withRemedies({ message, remedies = [] }: Advised, name: (remedies: Remedy[]) => string): string {
  const insertions = [...new Set(remedies.map(({ action }) => action))]
    // Advice follows the names and values that a message quotes, so the last occurrence is the advice.
    .map((action) => ({ action, at: message.lastIndexOf(action) }))
    .filter(({ at }) => at >= 0)
    .map(({ action, at }) => ({ end: at + action.length, text: name(remedies.filter((r) => r.action === action)) }))
    .toSorted((a, b) => b.end - a.end);
  return insertions.reduce((whole, { end, text }) => `${whole.slice(0, end)} (${text})${whole.slice(end)}`, message);
}
