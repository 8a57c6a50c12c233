/** What the change logs of SQL sources share. */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { advised, remedy } from '../../../../src-shared/remedies.ts';
import { ITEM_LINE, LIST_ITEM } from '../../../../src-shared/wording.ts';
import type { Coverage, LoggedTable } from '../../../engine/change-log.ts';
import { type Syntax, tokenize } from './lexer.ts';

/** Words that may stand before a parenthesis in a condition on nothing but the row. */
const PURE =
  /^(and|or|not|in|any|all|between|like|ilike|when|then|else|case|is|from|cast|coalesce|nullif|lower|upper|length|char_length|trim|left|right|substr|substring|concat|abs|mod|round|floor|ceil|greatest|least|extract|date|year|month|day|date_trunc|numeric|decimal|char|varchar)$/i;
const IMPURE_WORD = /^(select|table|current_\w+|local(time|timestamp)|utc_\w+|session_user|user)$/i;
const IMPURE_TEXT = /^'\s*(now|today|tomorrow|yesterday)\b/i;

/** Whether a row can start or stop meeting a filter only by changing. False in any doubt. */
function dependsOnRowAlone(filter: string, syntax: Syntax): boolean {
  const tokens = tokenize(filter, syntax).filter(({ kind }) => kind !== 'space' && kind !== 'comment');
  return tokens.every(({ kind, text }, at) => {
    if (kind === 'string') return !IMPURE_TEXT.test(text);
    if (kind === 'symbol') return true;
    return tokens[at + 1]?.text === '(' ? PURE.test(text) : !IMPURE_WORD.test(text);
  });
}

/** The least that any of the limits allows. */
export function narrowest(...limits: (Coverage | false | undefined)[]): Coverage {
  const details = ['nothing', 'touches', 'keys'];
  const found = details.flatMap((detail) => limits.filter((limit) => limit && limit.detail === detail));
  return found[0] || { detail: 'rows' };
}

/** What the transfer's own choices, and the table's key, leave of the log's detail in every vendor. */
export function commonCoverage({ table, key, filter }: LoggedTable, syntax: Syntax): Coverage {
  const unique = table.indexes.filter((index) => index.unique && index.columns.length > 0);
  const isUnique = [
    table.primaryKey,
    ...unique.map((each) => ({ ...each, columns: each.columns.map(({ name }) => name) })),
  ].some((each) => each && !each.extras?.length && each.columns.every((name) => key?.includes(name)));
  const isInexact = table.columns.some(({ name, type }) => key?.includes(name) && type.kind === 'float');
  return narrowest(
    filter !== undefined &&
      (dependsOnRowAlone(filter, syntax)
        ? { detail: 'keys', reason: 'it has a filter' }
        : { detail: 'nothing', reason: 'its filter may depend on other tables or on the time' }),
    !key && { detail: 'touches', reason: 'it has no key' },
    isInexact && { detail: 'touches', reason: 'its key is a floating-point number' },
    // Within a transaction, two rows may have the same value of any other key.
    !isUnique && { detail: 'keys', reason: 'its key need not be unique at every moment' },
  );
}

/** Something that the source lacks, and the statements or settings that supply it. */
export interface Lack {
  what: string;
  fix: string[];
}

export function refuseLacks(server: string, lacks: (Lack | false)[]): void {
  const found = lacks.filter((lack) => lack !== false);
  if (found.length === 0) return;
  const list = found.map(({ what, fix }) => [what, ...fix].join(ITEM_LINE)).join(LIST_ITEM);
  const otherwise = remedy('sync by comparison', { option: 'fromLog', value: false });
  throw new DataPortalError(
    'privilege',
    advised`The log of ${server} cannot be read yet, and nothing was changed. Have an administrator do the following, or ${otherwise}.${LIST_ITEM}${list}`,
  );
}
