import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { Settings } from '../../platform/store/settings.ts';
import { randomToken, signedText, signToken } from '../../platform/tokens.ts';

/** Not encrypted: it guards nothing but the history, which is in the same file. */
const setting = { name: 'listeners.tokens', schema: z.object({ key: z.string().default('') }) };

/** The secret part of a run's URL. It is signed rather than stored, so it still works after a restart. */
export class RunTokens {
  readonly #key: string;

  static async open(settings: Settings): Promise<RunTokens> {
    await settings.establish(setting, { key: randomToken() });
    return new RunTokens((await settings.get(setting)).key);
  }

  private constructor(key: string) {
    this.#key = key;
  }

  /** Another for each request, also where they share the run. */
  issue(runId: number): string {
    return signToken(this.#key, `${runId}.${randomUUID()}`);
  }

  runIdOf(token: string): number {
    const text = signedText(this.#key, token);
    if (text !== undefined) return parseInt(text);
    throw new DataPortalError('not-found', "There is no such run. Use the URL that came with the request's reply.");
  }
}
