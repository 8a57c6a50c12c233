import { Notification } from 'electron';
import { changesOf, describeChanges, describeRefusals, isActive } from '../../../src-shared/runs.ts';
import { counted, grouped } from '../../../src-shared/wording.ts';
import type { Runs } from '../../features/runs/runs.ts';
import type { Preferences } from './preferences.ts';

/** Held so that its click is still heard, and so that a burst of runs leaves one notification. */
let latest: Notification | undefined;

/** Linux desktops read a body as markup, so users' text belongs in the title. */
export function notify(text: { title: string; body: string }, onClick: () => void): void {
  if (!Notification.isSupported()) return;
  latest?.close();
  latest = new Notification(text).on('click', onClick);
  latest.show();
}

export function notifyOfEndedRuns(runs: Runs, preferences: Preferences, onClick: () => void): void {
  runs.subscribe((run) => {
    const { status, definition = 'Transfer', rows } = run;
    // Whoever cancelled a run, or quit, knows that it has ended.
    if (isActive(status) || status === 'cancelled' || runs.closing || !preferences.get('notifications')) return;
    const changes = changesOf(run);
    const detail = changes ? `: ${describeChanges(changes, grouped)}` : '';
    const refusals = describeRefusals(run);
    const text =
      status === 'succeeded'
        ? {
            title: `${definition} finished${refusals ? `, with ${refusals}` : ''}`,
            body: `${counted(rows, 'row')} transferred${detail}.`,
          }
        : { title: `${definition} failed`, body: 'The Console says why.' };
    notify(text, onClick);
  });
}
