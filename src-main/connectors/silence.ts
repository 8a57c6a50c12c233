import { millisecondsFrom } from '../engine/environment.ts';

/** How long a server may leave a request unanswered, unless it shows that it is working on it. */
export function silenceLimitMs(): number {
  return millisecondsFrom('DATAPORTAL_SILENCE_SECONDS', 60);
}
