/** What a run leaves out of the source's own SQL, and the file that users save it as. */
import { z } from 'zod';

export const leftOutSchema = z.object({
  /** Such as `view "sales"`, or `check "positive" of "orders"`. */
  label: z.string(),
  /** Follows "Not carried, because". */
  reason: z.string(),
  /** As the source has it. Absent where the login could not read it. */
  sql: z.string().optional(),
});
export type LeftOut = z.infer<typeof leftOutSchema>;

/** A name or a server's message may hold a line break, which would end the comment. */
function comment(text: string): string {
  return `-- ${text.replace(/[\p{Cc}\u2028\u2029]+/gu, ' ')}`;
}

/** Each item's SQL under a comment that says what it is, and why it is left out. */
export function leftOutFile(items: LeftOut[] = []): string {
  const heading = items.length > 0 ? "What was not carried, in the source's own SQL." : 'No SQL was left out.';
  const entries = items.map(({ label, reason, sql }) =>
    [comment(label), comment(`Not carried, because ${reason.replace(/\.$/, '')}.`), sql?.trim()]
      .filter(Boolean)
      .join('\n'),
  );
  return `${[comment(heading), ...entries].join('\n\n')}\n`;
}
