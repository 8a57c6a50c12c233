import { createState } from './state.ts';

interface Place {
  tab: string;
  consoleView: 'Status' | 'Info';
  /** The run that Status shows. Without one it follows the runs as they start. */
  run?: number;
}

export const place = createState<Place>({ tab: 'Transfers', consoleView: 'Status' });

/** Switches to the Console, with this run in Status. */
export function showRun(run: number): void {
  place.change({ tab: 'Console', consoleView: 'Status', run });
}
