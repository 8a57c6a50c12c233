import { describeEffect, type Effect, summariseEffects } from '../../../src-shared/effects.ts';
import { flagOf } from './remedies.ts';

/**
 * The list of what a run destroys, as a dry run, a refusal and a result print it. The `refused` ones name their option.
 * Many of one kind share a line where `isRoutine` holds.
 */
export function effectLines(
  heading: string,
  effects: Effect[] = [],
  refused: Effect[] = [],
  isRoutine?: (effect: Effect) => boolean,
): string[] {
  const stopping = new Set(refused);
  const lines = summariseEffects(effects, isRoutine).map(({ effect, likewise }) => {
    const remedy = effect.needs && stopping.has(effect) ? ` It needs ${flagOf({ option: effect.needs })}.` : '';
    return `  - ${describeEffect(effect)}${likewise}${remedy}`;
  });
  return lines.length > 0 ? [heading, ...lines] : [];
}
