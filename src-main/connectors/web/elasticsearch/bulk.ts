import { DataPortalError } from '../../../../src-shared/errors.ts';
import { shown } from '../../../../src-shared/wording.ts';
import { type Client, describeReason, type Reason } from './client.ts';
import type { Settings } from './index.ts';
import { pathOf } from './indexes.ts';

const REQUEST_CHARACTERS = 10 * 1024 * 1024;

interface Item {
  _id?: string;
  status: number;
  error?: Reason;
}

/** Sends the actions, and again those that the cluster was too busy for. Each has an id, so none is applied twice. */
async function send(client: Client, index: string, actions: string[]): Promise<void> {
  const path = `${pathOf(index)}/_bulk?filter_path=errors,items.*.status,items.*.error,items.*._id`;
  for (let attempt = 0; ; attempt++) {
    const { items = [] } = await client.json<{ items?: Record<string, Item>[] }>('POST', path, {
      body: actions.join(''),
    });
    const results = items.flatMap((item) => Object.values(item));
    if (results.length !== actions.length) {
      throw new DataPortalError(
        'failed',
        `${actions.length} documents were sent, but ${client.server} answered for ${results.length}.`,
      );
    }
    const refused = results.find(({ status, error }) => error && status !== 429);
    if (refused) {
      const kind = refused.status === 400 ? 'value' : refused.status === 403 ? 'privilege' : 'interrupted';
      throw new DataPortalError(
        kind,
        `The document ${shown(refused._id ?? '')} was refused: ${describeReason(refused.error)}.`,
      );
    }
    const busy = actions.filter((_, at) => results[at]?.status === 429);
    if (busy.length === 0) return;
    // Only tries that get nothing through count towards giving up.
    if (busy.length < actions.length) attempt = 0;
    await client.backOff(attempt, describeReason(results.find(({ status }) => status === 429)?.error));
    actions = busy;
  }
}

/** Applies actions, each a line or two of the bulk API, in requests of bounded size that run side by side. */
export async function bulk(
  client: Client,
  index: string,
  groups: AsyncIterable<string[]>,
  settings: Settings,
): Promise<void> {
  const running = new Set<Promise<void>>();
  let failure: { error: unknown } | undefined;
  let [actions, size]: [string[], number] = [[], 0];
  const flush = async (): Promise<void> => {
    while (running.size >= Number(settings.parallel)) await Promise.race(running);
    if (failure) throw failure.error;
    const request: Promise<void> = send(client, index, actions)
      .catch((error: unknown) => void (failure ??= { error }))
      .finally(() => running.delete(request));
    running.add(request);
    [actions, size] = [[], 0];
  };
  try {
    for await (const group of groups) {
      for (const action of group) {
        if (actions.push(action) >= Number(settings.bulkSize) || (size += action.length) >= REQUEST_CHARACTERS)
          await flush();
      }
    }
    if (actions.length > 0) await flush();
  } finally {
    // A request that arrived after its index was removed would create it again.
    await Promise.all(running);
  }
  if (failure) throw failure.error;
}
