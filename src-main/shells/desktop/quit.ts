import { app, dialog } from 'electron';
import { counted } from '../../../src-shared/wording.ts';
import type { Service } from '../service.ts';

async function confirmQuit(runs: number): Promise<boolean> {
  const { response } = await dialog.showMessageBox({
    type: 'warning',
    title: 'DataPortal',
    message: `Quit with ${counted(runs, 'transfer')} unfinished?`,
    detail: 'Quitting interrupts unfinished transfers. Their destinations keep what they held before.',
    buttons: ['Keep Running', 'Quit'],
    defaultId: 0,
    cancelId: 0,
    noLink: true,
  });
  return response === 1;
}

/** Asks before quitting mid-run, and lets runs clean up before the process ends. The result tells whether it is ending. */
export function guardQuitting(service: Service): () => boolean {
  let state: 'running' | 'asking' | 'quitting' = 'running';
  app.on('before-quit', (event) => {
    if (service.runs.active === 0) state = 'quitting';
    if (state === 'quitting') return;
    event.preventDefault();
    if (state === 'asking') return;
    state = 'asking';
    void confirmQuit(service.runs.active).then((quit) => {
      if (state === 'quitting') return;
      state = quit ? 'quitting' : 'running';
      if (quit) app.quit();
    });
  });
  app.on('will-quit', (event) => {
    event.preventDefault();
    void service.close().finally(() => app.exit(0));
  });
  return () => state === 'quitting';
}
