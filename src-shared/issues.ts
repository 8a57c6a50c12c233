/** Puts what zod finds wrong into users' words. Its own messages and paths are written for programmers. */
import type { z } from 'zod';
import { capitalised, counted, shortened } from './wording.ts';

type Issue = z.core.$ZodIssue;

/** What a user calls the field that has this key. */
export type FieldNames = (key: string) => string;

const MOST_ISSUES = 5;

/** How each of zod's messages starts. Any other was written for its schema, and stays. */
const ZOD_WORDING = /^(Invalid |Too (big|small)\b|Unrecognized key)/;

const types: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a group of settings',
  record: 'a group of settings',
};

const formats: Record<string, string> = {
  url: 'a URL',
  uuid: 'a UUID',
  guid: 'a GUID',
  datetime: 'a time such as 2024-03-10T14:30:00Z',
};

function either(choices: string[]): string {
  const distinct = [...new Set(choices)];
  return [distinct.slice(0, -1).join(', '), distinct.at(-1)].filter(Boolean).join(' or ');
}

/** What would have been accepted, if the value is of another kind altogether. */
function expected(issue: Issue): string[] {
  if (issue.code === 'invalid_type') return [types[issue.expected] ?? 'of another kind'];
  if (issue.code === 'invalid_value') return issue.values.map((value) => JSON.stringify(value));
  if (issue.code !== 'invalid_union') return [];
  const choices = 'options' in issue && Array.isArray(issue.options) ? issue.options : [];
  return [...choices.map((value) => JSON.stringify(value)), ...issue.errors.flat().flatMap(expected)];
}

function bound(issue: z.core.$ZodIssueTooBig | z.core.$ZodIssueTooSmall): string {
  const isBig = issue.code === 'too_big';
  const limit = Number(isBig ? issue.maximum : issue.minimum);
  const [inclusive, exclusive] = isBig ? ['at most', 'below'] : ['at least', 'above'];
  if (issue.origin !== 'string' && issue.origin !== 'array')
    return `it must be ${issue.inclusive ? inclusive : exclusive} ${limit}`;
  if (!isBig && limit === 1) return 'it cannot be empty';
  const size = issue.origin === 'string' ? counted(limit, 'character') : counted(limit, 'entry', 'entries');
  return `it must have ${inclusive} ${size}`;
}

/** What is wrong with a field, as a clause such as "it must be a number". It never repeats the value, which may be a secret. */
export function problemOf(issue: Issue): string {
  if (!ZOD_WORDING.test(issue.message)) return issue.message;
  if (issue.message.endsWith('received undefined')) return 'it is missing';
  switch (issue.code) {
    case 'too_big':
    case 'too_small':
      return bound(issue);
    case 'invalid_format':
      return issue.format in formats ? `it must be ${formats[issue.format]}` : 'it is not written as it should be';
    case 'unrecognized_keys':
      return `it has no setting ${either(issue.keys.slice(0, MOST_ISSUES).map(quoted))}`;
    case 'invalid_key':
      return 'it has an unfit name';
    default:
      return expected(issue).length > 0 ? `it must be ${either(expected(issue))}` : 'it is not allowed';
  }
}

/** A value that may take several forms is judged as the form that it resembles. */
function narrowed(issue: Issue): Issue[] {
  if (issue.code !== 'invalid_union' || !ZOD_WORDING.test(issue.message)) return [issue];
  const closest = issue.errors.find((form) => form.some((each) => each.path.length > 0 || expected(each).length === 0));
  return closest?.flatMap((each) => narrowed({ ...each, path: [...issue.path, ...each.path] })) ?? [issue];
}

/** The keys whose words would not tell a user which field is meant. */
const words = new Map([
  ['as', 'new name'],
  ['from', 'source'],
  ['to', 'destination'],
  ['toSchema', 'destination schema'],
  ['maxBytesPerSecond', 'limit of bytes per second'],
  ['maxLogGigabytes', 'limit of the log in gigabytes'],
  ['onMisfit', 'misfit rule'],
  ['streams', 'number of streams'],
  ['when', 'time to run'],
  ['url', 'URL'],
  ['key', 'key column'],
  ['exclude', 'excluded table'],
]);

/** The settings whose entries go by users' own names, and what each entry is. */
const namedEntries = new Map([
  ['shapes', 'table'],
  ['columns', 'column'],
  ['casts', 'cast'],
  ['values', 'parameter'],
]);

function spelledOut(key: string): string {
  const plain = key.replace(/(?<=[a-z])[A-Z]/g, ' $&').toLowerCase();
  return words.get(key) ?? plain.replace(/ seconds$/, ' in seconds');
}

const quoted = (name: string): string => `"${shortened(name, 80)}"`;

/** For a form, whose labels are these words. */
export const inWords: FieldNames = (key) => `the ${spelledOut(key)}`;

/** For a file or a program's options, where users write the keys themselves. */
export const asKeys: FieldNames = quoted;

/** The field at a path and what it belongs to, as in: the mode of the table "orders" of the definition "Nightly". */
function fieldAt(path: PropertyKey[], input: unknown, names: FieldNames): string | undefined {
  const parts: string[] = [];
  let value = input;
  // The key under which `value` stands, unless it is an entry.
  let key: string | undefined;
  for (const step of path) {
    value = (value as Record<PropertyKey, unknown> | null | undefined)?.[step];
    const noun = namedEntries.get(key ?? '');
    const isEntry = typeof step === 'number' || noun !== undefined;
    if (isEntry) {
      const name = typeof step === 'number' ? (value as { name?: unknown } | null | undefined)?.name : step;
      const kind = noun ?? spelledOut(key ?? 'entry').replace(/s$/, '');
      parts.unshift(name && typeof name === 'string' ? `the ${kind} ${quoted(name)}` : `${kind} ${Number(step) + 1}`);
    } else if (key === 'from' || key === 'to') parts.unshift(names(key));
    key = isEntry ? undefined : String(step);
  }
  if (key !== undefined) parts.unshift(names(key));
  return parts.length > 0 ? parts.join(' of ') : undefined;
}

/** A sentence for each wrong field. With the `input`, an entry of a list is called by its name. */
export function describeIssues(issues: Issue[], names: FieldNames = inWords, input?: unknown): string {
  const all = issues.flatMap(narrowed);
  const sentences = all.slice(0, MOST_ISSUES).map((issue) => {
    const [field, problem] = [fieldAt(issue.path, input, names), problemOf(issue)];
    const sentence = problem.startsWith('it ')
      ? (field ?? 'it') + problem.slice(2)
      : [field, problem].filter(Boolean).join(': ');
    return capitalised(sentence).replace(/\.?$/, '.');
  });
  if (all.length > MOST_ISSUES)
    sentences.push(
      `There ${all.length === MOST_ISSUES + 1 ? 'is' : 'are'} ${counted(all.length - MOST_ISSUES, 'more fault')}.`,
    );
  return sentences.join(' ');
}
