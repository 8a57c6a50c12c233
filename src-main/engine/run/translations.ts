import { objectLabel } from '../../../src-shared/database-objects.ts';
import type { LeftOut } from '../../../src-shared/left-out.ts';
import type { Note, TransferResult } from '../../../src-shared/report.ts';
import { gather } from '../notes.ts';
import { objectEffects } from '../plan/objects.ts';
import type { Plan } from '../plan/types.ts';
import { cautionNotes, leftOutPart, partLabel } from '../translation/types.ts';
import type { ProvedViews } from '../translator/prove-views.ts';
import type { Loaded } from './loading.ts';

type Told = Pick<TransferResult, 'notes' | 'effects' | 'translated' | 'leftOut'>;

/** Adds to a result what was translated, and what was left out. `commitNotes` name the objects that the destination refused. */
export function withTranslations<Result extends Told>(
  result: Result,
  plan: Plan,
  loaded: Loaded[],
  views: ProvedViews,
  commitNotes: Note[] = [],
): Result {
  const parts = loaded.flatMap((each) => (each.staged && each.plan.translations) || []);
  const causes = new Map(
    commitNotes.map(({ object, cause = '' }) => [object, cause.replace(/^Not carried, because /, '')]),
  );
  const unmade = (views.objects?.changes.planned ?? []).flatMap(({ object }): LeftOut[] => {
    const reason = causes.get(objectLabel(object));
    const view = plan.objects?.views?.find(
      ({ target }) => objectLabel({ kind: 'view', ...target }) === objectLabel(object),
    );
    const label = objectLabel(view ? { kind: 'view', ...view.source } : object);
    return reason === undefined ? [] : [{ label, reason, sql: (view ?? object).sql }];
  });
  const leftOut = [
    ...plan.leftOut,
    ...loaded.flatMap(({ refused }) => refused.map(leftOutPart)),
    ...views.leftOut,
    ...unmade,
  ];
  const translated = [
    ...parts.map(({ part }) => partLabel(part)),
    ...views.translated.filter((label) => !unmade.some((each) => each.label === label)),
  ];
  const notes = [...parts.flatMap((each) => cautionNotes(each, partLabel(each.part))), ...views.notes];
  return {
    ...result,
    // An earlier copy of a view goes when the view fails its proof.
    effects: [...result.effects.filter(({ object }) => object === undefined), ...objectEffects(views.objects)],
    notes: [...result.notes, ...gather(notes)],
    ...(translated.length > 0 && { translated }),
    ...(leftOut.length > 0 && { leftOut }),
  };
}
