import { mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { app, dialog } from 'electron';
import { toFailure } from '../../../src-shared/errors.ts';
import { homeFolder } from '../../platform/home.ts';
import { createService } from '../service.ts';
import { confine } from './confine.ts';
import { answerFileDialogs } from './file-dialog.ts';
import { addMenus } from './menus.ts';
import { notifyOfEndedRuns } from './notifications.ts';
import { openPreferences } from './preferences.ts';
import { guardQuitting } from './quit.ts';
import { createWindow, keepInTray, reveal } from './window.ts';

/** electron-builder.yml's `appId`. Windows shows notifications only for the id that the installer registered. */
const APP_ID = 'app.dataportal.desktop';

async function start(): Promise<void> {
  await app.whenReady();
  const service = await createService();
  const { origin } = new URL(service.url);
  const preferences = openPreferences();
  const window = createWindow(preferences);
  const show = (): void => reveal(window);

  confine(window.webContents, origin);
  answerFileDialogs(window, origin);
  addMenus(window, preferences, show);
  notifyOfEndedRuns(service.runs, preferences, show);
  keepInTray(window, preferences, guardQuitting(service));
  app.on('second-instance', show).on('activate', show);
  await window.loadURL(service.url).catch(() => {
    // Electron's own message would repeat the link with its token.
    if (!window.isDestroyed()) throw new Error("The window's page did not load.");
  });
}

function fail(error: unknown): void {
  dialog.showErrorBox('DataPortal cannot start', toFailure(error).message);
  app.exit(1);
}

try {
  // An installed app starts in / or its own folder, where a file that is typed without a folder could not be made.
  if (app.isPackaged) process.chdir(homedir());
  // Electron keeps its lock, caches and preferences here, so there is one instance for each state folder.
  const userData = join(homeFolder(), 'desktop');
  mkdirSync(userData, { recursive: true, mode: 0o700 });
  app.setPath('userData', userData);
  if (process.platform === 'win32') app.setAppUserModelId(APP_ID);
  // Not awaited: Electron becomes ready only after this module has run to its end.
  if (app.requestSingleInstanceLock()) start().catch(fail);
  else app.quit();
} catch (error) {
  fail(error);
}
