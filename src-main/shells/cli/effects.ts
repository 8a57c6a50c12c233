import { describeEffect, type Effect } from '../../../src-shared/effects.ts';
import { flagOf } from './remedies.ts';

/** The list of what a run destroys, as a dry run, a refusal and a result print it. The `refused` ones name their option. */
export function effectLines(heading: string, effects: Effect[] = [], refused: Effect[] = []): string[] {
  const stopping = new Set(refused);
  const line = (effect: Effect): string => {
    const remedy = effect.needs && stopping.has(effect) ? ` It needs ${flagOf({ option: effect.needs })}.` : '';
    return `  - ${describeEffect(effect)}${remedy}`;
  };
  return effects.length > 0 ? [heading, ...effects.map(line)] : [];
}
