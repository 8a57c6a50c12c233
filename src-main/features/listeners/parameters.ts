import type { z } from 'zod';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { problemOf } from '../../../src-shared/issues.ts';
import { nameList, shortened } from '../../../src-shared/wording.ts';
import { isJson, membersOf, plainText } from '../../connectors/kit/json/text.ts';
import { HttpError } from '../../platform/http/status.ts';
import { allParametersSchema, describeParameters } from './protocol.ts';

/** A request's values, in their order. The protocol's own names are in its spelling, and others as they were sent. */
export type Parameters = ReadonlyMap<string, string>;

type Pair = [name: string, value: string];

const known = new Map(describeParameters(allParametersSchema).map((info) => [info.name.toLowerCase(), info]));

export function isSecret(name: string): boolean {
  return known.get(name.toLowerCase())?.format === 'password';
}

export function withoutSecrets(parameters: Parameters): Parameters {
  return new Map([...parameters].filter(([name]) => !isSecret(name)));
}

/** `The parameter "A" is missing.` or `The parameters "A" and "B" are missing.` */
function sentenceAbout(names: string[], state: string): string {
  const list = nameList(names.map((name) => shortened(name, 60)));
  return names.length === 1 ? `The parameter ${list} is ${state}.` : `The parameters ${list} are ${state}.`;
}

export function wrongParameters(names: string[], state: string): DataPortalError {
  return new DataPortalError('usage', sentenceAbout(names, state));
}

function jsonPairs(text: string): Pair[] {
  if (!isJson(text)) throw new DataPortalError('usage', 'The body is not valid JSON.');
  if (!text.trimStart().startsWith('{')) throw new DataPortalError('usage', 'The JSON body must be an object.');
  return membersOf(text).map(([name, value]): Pair => {
    if (/^[[{]/.test(value)) throw wrongParameters([name], 'not text, a number, true or false');
    return [name, plainText(value) ?? ''];
  });
}

function formPairs(text: string): Pair[] {
  // Such a body would be read as one long name, which a refusal would repeat with its passwords.
  if (text.trimStart().startsWith('{'))
    throw new DataPortalError('usage', 'JSON must be sent as the body, with "Content-Type: application/json".');
  return [...new URLSearchParams(text)];
}

async function multipartPairs(body: Buffer, contentType: string): Promise<Pair[]> {
  const form = await new Response(new Uint8Array(body), { headers: { 'content-type': contentType } })
    .formData()
    .catch(() => Promise.reject(new DataPortalError('usage', 'The body is not a valid multipart form.')));
  return Array.from(form, ([name, value]): Pair => {
    if (typeof value !== 'string') throw wrongParameters([name], 'a file, and must be text');
    return [name, value];
  });
}

async function bodyPairs(body: Buffer, contentType: string): Promise<Pair[]> {
  if (body.length === 0) return [];
  const text = new TextDecoder().decode(body);
  switch (contentType.split(';')[0]?.trim().toLowerCase()) {
    case 'application/x-www-form-urlencoded':
      // A body that comes from a file ends with the file's line break.
      return formPairs(text.replace(/\r?\n$/, ''));
    case 'application/json':
      return jsonPairs(text);
    case 'multipart/form-data':
      return multipartPairs(body, contentType);
    default:
      throw new HttpError(415, 'usage', 'Send the body as application/x-www-form-urlencoded or application/json.');
  }
}

/** The parameters of a query string and a body together. A name may come once, in any letter case. */
export async function readParameters(query: string, body: Buffer, contentType = ''): Promise<Parameters> {
  const parameters = new Map<string, string>();
  const seen = new Set<string>();
  for (const [given, value] of [...formPairs(query), ...(await bodyPairs(body, contentType))]) {
    // A query that was percent-encoded as a whole arrives as one name, passwords and all.
    if (given.includes('='))
      throw wrongParameters([given.slice(0, given.indexOf('='))], 'followed by an encoded "=". Encode only the values');
    const key = given.toLowerCase();
    const name = known.get(key)?.name ?? given;
    if (seen.has(key)) throw wrongParameters([name], 'given more than once');
    if (/[\0\ufffd\p{Cs}]/u.test(value)) throw wrongParameters([name], 'not text in UTF-8');
    seen.add(key);
    parameters.set(name, value);
  }
  return parameters;
}

/** Picks a schema's parameters out of a request. An empty one counts as omitted. No error repeats a value. */
export function parseParameters<Schema extends z.ZodObject>(schema: Schema, parameters: Parameters): z.output<Schema> {
  const parsed = schema.safeParse(Object.fromEntries([...parameters].filter(([, value]) => value !== '')));
  if (parsed.success) return parsed.data;
  throw refusalOf(
    parsed.error.issues.map((issue) => [String(issue.path[0]), problemOf(issue)]),
    parameters,
  );
}

/** Names each parameter that a schema found fault with. */
export function refusalOf(faults: [name: string, message: string][], parameters: Parameters): DataPortalError {
  const missing = faults.map(([name]) => name).filter((name) => !parameters.get(name));
  const sentences = faults
    .filter(([name]) => !missing.includes(name))
    .map(([name, message]) => sentenceAbout([name], `wrong: ${message}`));
  if (missing.length > 0) sentences.unshift(sentenceAbout(missing, 'missing'));
  return new DataPortalError('usage', sentences.join(' '));
}

/** Refuses the parameters that are neither the protocol's nor `allowed`. */
export function refuseUnknown(parameters: Parameters, allowed: (name: string) => boolean): void {
  const names = [...parameters.keys()];
  const unknown = names.filter((name) => !known.has(name.toLowerCase()) && !allowed(name));
  if (unknown.length === 0) return;
  const [first = ''] = unknown;
  const before = names[names.indexOf(first) - 1] ?? '';
  // An unencoded "&" cuts a password in two, and its second part must not be repeated.
  if (isSecret(before) && parameters.get(first) === '')
    throw new DataPortalError('usage', `An unknown parameter follows "${before}". Write an "&" in a password as %26.`);
  throw wrongParameters(unknown, 'unknown');
}
