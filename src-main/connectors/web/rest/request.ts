import { z } from 'zod';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { asKeys } from '../../../../src-shared/issues.ts';
import { validate } from '../../../../src-shared/validate.ts';
import { type Values, valueOf } from '../../../engine/parameters.ts';
import { plainNumber } from '../../../engine/values/numbers.ts';
import { isJson, membersOf, plainText } from '../../kit/json/text.ts';
import { type Request, requestFields } from './fields.ts';

const querySchema = requestFields.extend({ url: z.string().optional() }).strict();

export const looksLikeJson = (body: string): boolean => /^\s*[[{]/.test(body);

function changesOf(query: string): Record<string, string | undefined> {
  if (query.startsWith('{') && isJson(query))
    return Object.fromEntries(membersOf(query).map(([name, value]) => [name, plainText(value)]));
  const [, method, url, body] = /^(?:(GET|POST) +)?([^\s{]\S*)[ \t]*(?:\r?\n(.*))?$/is.exec(query) ?? [];
  if (url !== undefined) return { url, method: method ?? (body ? 'POST' : 'GET'), body: body?.trim() };
  throw new DataPortalError(
    'usage',
    'A query of a REST source is no SQL. Give a URL, or POST and a URL with the body on the next line, or a JSON object of settings.',
  );
}

/** The source's own request, with what a query changes. Its URL may be relative. */
export function requestOf(settings: Request, query: string): Request {
  const changes = changesOf(query.trim());
  const own = requestFields.parse(settings);
  return validate(
    querySchema,
    { ...own, ...changes, method: changes.method?.toUpperCase() ?? own.method },
    'The query',
    asKeys,
  );
}

/** `:Name` counts only where a value can start, so that `project:Sales` stays as it is. */
const PLACEHOLDER = /(?<!\w):([A-Za-z_]\w*)|Instance\((\w+)\)/g;

export function hasPlaceholders(url: string): boolean {
  return url.search(PLACEHOLDER) >= 0;
}

function bind(text: string, values: Values, spell: (value: Values[string]) => string): string {
  return text.replace(PLACEHOLDER, (whole, ...names: string[]) => {
    const name = names[0] ?? names[1] ?? '';
    return Object.hasOwn(values, name.toLowerCase()) ? spell(valueOf(name, values)) : whole;
  });
}

function inUrl({ value }: Values[string]): string {
  // However they are encoded, these would lead to another path.
  if (/^\.\.?$/.test(value)) throw new DataPortalError('usage', `A parameter in a URL cannot be "${value}".`);
  return encodeURIComponent(value);
}

function asJson({ type, value }: Values[string]): string {
  if (value === '' && type !== 'text') return 'null';
  return type === 'number' ? plainNumber(value) : JSON.stringify(value);
}

function bindJson(body: string, values: Values): string {
  return body.replace(/"((?:[^"\\]|\\.)*)"(\s*:)?|[^"]+/gs, (piece, inside?: string, colon: string = '') =>
    inside === undefined
      ? bind(piece, values, asJson)
      : `"${bind(inside, values, ({ value }) => JSON.stringify(value).slice(1, -1))}"${colon}`,
  );
}

/** The first page's URL and body. A parameter's value stays one value in both. */
export function firstPage(
  { url, body, method }: Request,
  base: string | undefined,
  values: Values,
): { url: URL; body?: string } {
  if (url === undefined) throw new DataPortalError('usage', 'The REST source needs a URL, or a query that gives one.');
  const parsed = URL.parse(bind(url, values, inUrl), base);
  if (!parsed) throw new DataPortalError('usage', "The query's URL must be a whole one, since the source has none.");
  if (body && method === 'GET') throw new DataPortalError('usage', 'A request with a body needs the method POST.');
  if (!body) return { url: parsed };
  return { url: parsed, body: looksLikeJson(body) ? bindJson(body, values) : bind(body, values, inUrl) };
}
