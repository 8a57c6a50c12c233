/** Decides which of a staged table's translations stay. */
import { isKind } from '../../../src-shared/errors.ts';
import type { Note } from '../../../src-shared/report.ts';
import { tableLabel } from '../../../src-shared/schema.ts';
import { Downgrade } from '../destination.ts';
import { subjectOf } from '../parts.ts';
import { frozenCopy } from '../plan/frozen.ts';
import type { Running, TablePlan } from '../plan/types.ts';
import { type PartTranslation, type RefusedPart, undo } from '../translation/types.ts';
import { PlannedCopies } from './copies.ts';
import { DEFAULT_PROOF_SECONDS, disproof } from './proof.ts';

/** By the translation's position in its plan. */
export type Verdicts = Map<number, string>;

/** A proof reads the table at both ends, so a large table's gets this many times as long as its load took. */
const LOAD_TIMES = 10;

const refusedBy = (message = ''): string => `the destination refuses its translation. ${message}`;

export function withoutTranslations(plan: TablePlan, verdicts: Verdicts): TablePlan {
  return frozenCopy(plan, (copy) => {
    for (const [at, each] of copy.translations?.entries() ?? []) if (verdicts.has(at)) undo(each, copy.target);
    copy.translations = copy.translations?.filter((_, at) => !verdicts.has(at));
  });
}

export function refusedParts({ translations = [] }: TablePlan, verdicts: Verdicts): RefusedPart[] {
  return [...verdicts].map(([at, reason]) => ({ part: (translations[at] as PartTranslation).part, reason }));
}

export async function proveParts(plan: TablePlan, running: Running, loadSeconds: number): Promise<Verdicts> {
  const seconds = running.transfer.proofTimeoutSeconds ?? Math.max(DEFAULT_PROOF_SECONDS, LOAD_TIMES * loadSeconds);
  const [verdicts, copies] = [new Map<number, string>(), new PlannedCopies([plan])];
  for (const [at, translation] of plan.translations?.entries() ?? []) {
    const reason = await disproof(translation, copies, running, seconds);
    if (reason !== undefined) verdicts.set(at, reason);
  }
  return verdicts;
}

/**
 * Finds the translations for which a destination may have refused a table, by staging it empty with one at a time. If
 * it takes each of them, a formula may have failed on a row.
 */
export async function blameParts(
  plan: TablePlan,
  error: unknown,
  stageEmpty: (plan: TablePlan) => Promise<unknown>,
): Promise<Verdicts> {
  const isRefusal = (each: unknown): each is Error =>
    each instanceof Downgrade || isKind(each, 'failed', 'value', 'constraint', 'usage', 'not-found');
  const { translations = [] } = plan;
  const verdicts: Verdicts = new Map();
  if (translations.length === 0 || !isRefusal(error)) return verdicts;
  const refusalOf = async (kept?: number): Promise<Error | undefined> => {
    const others = new Map(translations.flatMap((_, at) => (at === kept ? [] : [[at, ''] as const])));
    const outcome = await stageEmpty(withoutTranslations(plan, others)).catch((each: unknown) =>
      isRefusal(each) ? each : Promise.reject(each as Error),
    );
    return outcome instanceof Error ? outcome : undefined;
  };
  const reasonOf = (refusal: Error): string =>
    refusedBy(refusal instanceof Downgrade ? refusal.notes[0]?.message.split(' is not carried. ')[1] : refusal.message);
  if (await refusalOf()) return verdicts;
  for (const at of translations.keys()) {
    const refusal = await refusalOf(at);
    if (refusal) verdicts.set(at, reasonOf(refusal));
  }
  if (verdicts.size > 0) return verdicts;
  for (const [at, { part, made }] of translations.entries())
    if (part.kind === 'formula' || made.helpers?.length) verdicts.set(at, reasonOf(error));
  return verdicts;
}

/** The translated checks, indexes and defaults that the destination's own notes say it has left out. */
export function partsLeftOut({ target, translations = [] }: TablePlan, notes: Note[]): Verdicts {
  const verdicts: Verdicts = new Map();
  for (const [at, { part, made }] of translations.entries()) {
    const name =
      part.kind === 'default' ? made.column?.to.name : part.kind === 'check' ? made.check?.name : made.index?.name;
    if (name === undefined) continue;
    const start = `${subjectOf({ kind: made.index ? 'index' : made.check ? 'check' : 'default', name })} of "${tableLabel(target)}" is not carried. `;
    const note = notes.find(({ message }) => message.startsWith(start));
    if (note) verdicts.set(at, refusedBy(note.message.slice(start.length)));
  }
  return verdicts;
}
