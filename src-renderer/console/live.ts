import { useQuery } from '@tanstack/react-query';
import { useSubscription } from '@trpc/tanstack-react-query';
import { useState } from 'react';
import { isActive, type Run } from '../../src-shared/runs.ts';
import { refresh, trpc } from '../api.ts';
import { place } from '../parts/navigation.ts';
import { createState } from '../parts/state.ts';
import { absorb, combine, type LiveRun } from './progress.ts';

/** Older ones are read from the history again. */
const ENDED_RUNS_KEPT = 50;
const DRAW_MS = 60;
const REREAD_MS = 400;

/** The runs that have changed since the page connected, by id. */
export const live = createState({ runs: new Map<number, LiveRun>() });

/** Does the work once, a while after the first of any number of calls. */
function gathered(delay: number, work: () => void): () => void {
  let timer: ReturnType<typeof setTimeout> | undefined;
  return () => {
    timer ??= setTimeout(() => {
      timer = undefined;
      work();
    }, delay);
  };
}

const heard = new Map<number, LiveRun>();
const draw = gathered(DRAW_MS, () => {
  const ended = [...heard.values()].filter(({ status }) => !isActive(status));
  for (const { id } of ended.slice(0, -ENDED_RUNS_KEPT)) heard.delete(id);
  live.change({ runs: new Map(heard) });
});
const reread = gathered(REREAD_MS, () => void refresh(trpc.runs, trpc.definitions.list));

/** Status moves on to a new run, unless the one that it shows is still going or was picked from among older ones. */
function giveWay(): void {
  const shown = heard.get(place.get().run ?? 0);
  if (shown && !isActive(shown.status) && shown.id === Math.max(...heard.keys())) place.change({ run: undefined });
}

function hear(update: Run): void {
  const known = heard.get(update.id);
  if (!known) giveWay();
  // Setting it anew keeps the map in the order of the last change.
  heard.delete(update.id);
  heard.set(update.id, absorb(known, update, Date.now()));
  draw();
  if (known?.status !== update.status) reread();
}

/** Follows every run for as long as the caller is mounted. Says whether the service can be reached. */
export function useLiveRuns(): boolean {
  const [connected, setConnected] = useState(true);
  useSubscription(
    trpc.runs.live.subscriptionOptions(undefined, {
      onData: hear,
      onStarted() {
        // What happened while there was no connection is not replayed.
        setConnected(true);
        heard.clear();
        draw();
        reread();
      },
      onError: () => setConnected(false),
      onConnectionStateChange: ({ error }) => error && setConnected(false),
    }),
  );
  return connected;
}

export function useRun(id: number): { run?: LiveRun; error: unknown } {
  // Its log may be long, and its changes come as updates.
  const { data, error } = useQuery(trpc.runs.get.queryOptions({ id }, { refetchInterval: false }));
  const update = live.use(({ runs }) => runs.get(id));
  return { run: combine(data, update), error };
}
