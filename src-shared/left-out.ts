/** What a run leaves out of the source's own SQL, and the file that users save it as. */
import { counted } from './wording.ts';

export interface LeftOut {
  /** Such as `view "sales"`, or `check "positive" of "orders"`. */
  label: string;
  /** Follows "Not carried, because". */
  reason: string;
  /** As the source has it. Absent where the login could not read it. */
  sql?: string;
}

export const LEFT_OUT_HEADING = "-- What DataPortal did not carry, in the source's own SQL";

/** A name or a server's message may hold a line break, which would end the comment. */
function comment(text: string): string {
  return `-- ${text.replace(/[\p{Cc}\u2028\u2029]+/gu, ' ')}`;
}

/** Each item's SQL under a comment that says what it is, and why it is left out. */
export function leftOutFile(items: LeftOut[] = []): string {
  const entries = items.map(({ label, reason, sql }) =>
    [comment(label), comment(`Not carried, because ${reason.replace(/\.$/, '')}.`), sql?.trim()]
      .filter(Boolean)
      .join('\n'),
  );
  return `${[`${LEFT_OUT_HEADING}${items.length > 0 ? '.' : ': nothing.'}`, ...entries].join('\n\n')}\n`;
}

/** Such as "Translated and proved: 7 views, 2 checks." A label starts with its kind. */
export function describeTranslated(labels: string[]): string {
  const kinds = labels.map((label) => /^[^"]*?(?=( of)? ")/.exec(label)?.[0]?.replace('unique ', '') ?? '');
  const counts = [...new Set(kinds)].map((kind) =>
    counted(kinds.filter((each) => each === kind).length, kind, kind === 'index' ? 'indexes' : undefined),
  );
  return `Translated and proved: ${counts.join(', ')}.`;
}
