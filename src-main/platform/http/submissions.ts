import { createHash } from 'node:crypto';
import { ExpiringMap } from './expiring-map.ts';

/** One key for all that identifies a submission. It does not give those parts away. */
export function submissionKey(...parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('base64url');
}

/** Makes one submission one action, however often it arrives: a double click sends it twice. */
export class Submissions<Answer> {
  readonly #answers = new ExpiringMap<Promise<Answer>>({ most: 1000, minutes: 5 });

  /**
   * Acts for the first request with this key, and gives its answer to each repeat. An action that rejected is
   * forgotten, so that it can be tried again. Without a key every request acts.
   */
  once(key: string | undefined, act: () => Promise<Answer>): Promise<Answer> {
    if (key === undefined) return act();
    const earlier = this.#answers.get(key);
    if (earlier) return earlier;
    const answer = act();
    this.#answers.add(key, answer);
    answer.catch(() => this.#answers.delete(key));
    return answer;
  }
}
