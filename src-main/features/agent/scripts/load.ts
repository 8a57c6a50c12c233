import { existsSync } from 'node:fs';
import { extname, resolve } from 'node:path';
import { createJiti } from 'jiti';
import { toFailure } from '../../../../src-shared/errors.ts';
import { nameList } from '../../../../src-shared/wording.ts';
import { Refusal } from '../../portal/index.ts';
import type { Script } from './api.ts';

const events: (keyof Script)[] = ['beforeExtract', 'afterExtract', 'beforeUpload', 'afterUpload'];

/** What a script throws may name its own servers and logins, so the hub hears only where it happened. */
export function scriptFault(doing: string, cause: unknown): Refusal {
  if (cause instanceof Refusal) return cause;
  const detail = (cause instanceof Error && cause.stack?.split('\n', 3).join(' ')) || toFailure(cause).message;
  return new Refusal('failed', `The agent's script failed ${doing}. The agent's log has the details.`, {
    cause: new Error(detail.replace(/\s+/g, ' ')),
  });
}

/** A JavaScript or TypeScript module on the agent's own disk. */
export async function loadScript(path: string): Promise<Script> {
  const ending = extname(path);
  if (!/^(\.[cm]?[jt]s)?$/i.test(ending)) {
    const advice = 'Rewrite it as a JavaScript or TypeScript module, whose name ends in .js or .ts';
    throw new Refusal('usage', `The agent's script is a ${ending} file, which the agent cannot run. ${advice}.`);
  }
  if (ending !== '' && !existsSync(path))
    throw new Refusal('not-found', "The agent's script does not exist.", {
      cause: `There is no file ${resolve(path)}.`,
    });
  // A cache in the shared temporary folder could be filled by another user.
  const script = await createJiti(import.meta.url, { fsCache: false })
    .import<Script>(resolve(path))
    .catch((cause: unknown) => Promise.reject(scriptFault('to load', cause)));
  // A misspelt name must not pass for a script that has nothing to do.
  if (events.some((event) => typeof script[event] === 'function')) return script;
  throw new Refusal('failed', `The agent's script exports none of ${nameList(events)}.`);
}
