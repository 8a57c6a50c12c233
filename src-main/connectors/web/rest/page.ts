import LinkHeader from 'http-link-header';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { nameList } from '../../../../src-shared/wording.ts';
import { isJson, membersOf, partsOf, plainText } from '../../kit/json/text.ts';
import { shownUrl } from '../../kit/json/web.ts';
import type { Answer } from './client.ts';

/** Keys are compared in lower case, without "_" and "-". */
const NEXT_LINK = /(^|\.)(@odata\.nextlink|next(page|records)?(link|url|uri)?|next\.href)$/;
const NEXT_CURSOR = /(^|\.)(next|next(page)?(cursor|token)|continuation(token)?|endcursor)$/;
const HAS_MORE = /(^|\.)has(more|next)(page|results)?$/;
const TOTAL = /(^|\.)(total(count|results|items|records|elements|size)?|@odata\.count)$/;
const TOTAL_PAGES = /(^|\.)(totalpages|pagecount|lastpage)$/;
const NEXT_NUMBER = /(^|\.)next(page|offset)$/;
/** Lists that accompany the records. */
const ASIDE = /(^|\.)(errors|warnings|messages|links|included)$/;

const ENVELOPE_DEPTH = 4;
const ENVELOPE_MEMBERS = 2000;

const plainKey = (path: string): string => path.toLowerCase().replace(/[-_]/g, '');

/** The text at a path such as `data.items`, `$.data[0].items` or `@odata.nextLink`. */
function textAt(json: string, path: string): string | undefined {
  if (path === '') return json;
  const children = json.startsWith('[')
    ? partsOf(json).map((item, index) => [String(index), item])
    : json.startsWith('{')
      ? membersOf(json)
      : [];
  const [key, value] =
    children.find(([key]) => key === path) ?? children.find(([key]) => path.startsWith(`${key}.`)) ?? [];
  return key === undefined || value === undefined ? undefined : textAt(value, path.slice(key.length + 1));
}

/** One reply: its records, and what it says about the replies to come. */
export class Page {
  readonly records: string[];
  readonly #answer: Answer;
  readonly #json: string;
  /** The values that lie in no list, by path. */
  readonly #envelope: [path: string, json: string][] = [];

  constructor(answer: Answer, recordsPath: string | undefined) {
    this.#answer = answer;
    const text = answer.status === 204 ? '[]' : answer.text.trim();
    const isLines = /ndjson|jsonl/.test(answer.headers.get('content-type') ?? '');
    this.#json = isLines ? `[${text.split(/\s*\n\s*/).join()}]` : text;
    if (!isJson(this.#json))
      throw this.#fault(`is not JSON (${answer.headers.get('content-type') ?? 'no content type'})`);
    if (recordsPath !== '$') this.#gather(this.#json, '', 1);
    const errors = this.#envelope.find(
      ([path, json]) =>
        /^errors?$/.test(path) && path !== recordsPath && /^(\[\s*[^\s\]]|\{\s*"|"[^"]|true)/.test(json),
    );
    if (errors) throw this.#fault(`reports a failure under "${errors[0]}", so its records may not be whole`);
    const found = recordsPath === undefined || answer.status === 204 ? this.#onlyList() : this.at(recordsPath);
    if (found === undefined || !/^([[{]|null)/.test(found))
      throw this.#fault(`has no records at "${recordsPath}"${this.#lists()}`);
    this.records = found === 'null' ? [] : found.startsWith('[') ? partsOf(found) : [found];
  }

  at(path: string): string | undefined {
    return textAt(this.#json, path.replace(/\[(\d+)\]/g, '.$1').replace(/^\$?\.?|\[\*?\]$/g, ''));
  }

  /** From the Link header, or from a member with a usual name. */
  nextLink(): string | undefined {
    const header = this.#answer.headers.get('link');
    const linked = header ? LinkHeader.parse(header).rel('next')[0]?.uri : undefined;
    return linked ?? this.#values(NEXT_LINK).find((value) => /^(https?:\/\/|\/)|\?/i.test(value));
  }

  nextCursor(): string | undefined {
    return this.#values(NEXT_CURSOR).find((value) => !/^(true|false)$/.test(value));
  }

  /** What the reply says outright about a further page. */
  hasMore(): boolean | undefined {
    const [flag] = this.#values(HAS_MORE);
    return flag === 'true' ? true : flag === 'false' ? false : undefined;
  }

  /** Whether the reply is, by its own account, the last of `pages`. */
  isLast(pages: number): boolean {
    const noNext = this.#envelope.some(([path, json]) => NEXT_LINK.test(plainKey(path)) && json === 'null');
    return this.hasMore() === undefined ? noNext || Number(this.#values(TOTAL_PAGES)[0]) === pages : !this.hasMore();
  }

  /** Whether anything in it points past the `records` and `pages` read so far. */
  promisesMore(records: number, pages: number): boolean {
    const over = (pattern: RegExp, count: number): boolean =>
      this.#values(pattern).some((value) => /^\d+$/.test(value) && Number(value) > count);
    return (
      this.hasMore() ??
      (this.nextCursor() !== undefined || over(NEXT_NUMBER, 0) || over(TOTAL, records) || over(TOTAL_PAGES, pages))
    );
  }

  #gather(json: string, prefix: string, depth: number): void {
    if (!json.startsWith('{') || depth > ENVELOPE_DEPTH) return;
    for (const [key, value] of membersOf(json)) {
      if (this.#envelope.length >= ENVELOPE_MEMBERS) return;
      this.#envelope.push([prefix + key, value]);
      this.#gather(value, `${prefix}${key}.`, depth + 1);
    }
  }

  #values(pattern: RegExp): string[] {
    return this.#envelope.flatMap(
      ([path, json]) => (pattern.test(plainKey(path)) && !/^[[{]/.test(json) && plainText(json)) || [],
    );
  }

  #candidates(): [path: string, json: string][] {
    return this.#envelope.filter(([path, json]) => /^\[\s*[{\]]/.test(json) && !ASIDE.test(plainKey(path)));
  }

  #lists(): string {
    const paths = this.#candidates().map(([path]) => path);
    return paths.length > 0 ? `. It has lists at ${nameList(paths)}` : '';
  }

  #onlyList(): string {
    if (this.#json.startsWith('[')) return this.#json;
    const [only, ...others] = this.#candidates();
    if (only && others.length === 0) return only[1];
    throw this.#fault(
      `does not show which are its records. Give the path to them, or "$" for the reply itself${this.#lists()}`,
    );
  }

  #fault(what: string): DataPortalError {
    return new DataPortalError('failed', `The reply of ${shownUrl(this.#answer.url)} ${what}.`);
  }
}
