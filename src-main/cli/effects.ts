import { describeEffect, type Effect } from '../../src-shared/effects.ts';
import { permissionNames } from '../../src-shared/permissions.ts';

/** The list of what a run destroys, as a dry run, a refusal and a result print it. The `refused` ones name their option. */
export function effectLines(heading: string, effects: Effect[] = [], refused: Effect[] = []): string[] {
  const stopping = new Set(refused);
  const line = (effect: Effect): string => {
    const remedy = effect.needs && stopping.has(effect) ? ` It needs ${permissionNames[effect.needs].flag}.` : '';
    return `  - ${describeEffect(effect)}${remedy}`;
  };
  return effects.length > 0 ? [heading, ...effects.map(line)] : [];
}
