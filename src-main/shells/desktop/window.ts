import { BrowserWindow, type Rectangle, screen } from 'electron';
import { builtFile } from '../../platform/built.ts';
import { notify } from './notifications.ts';
import type { Preferences } from './preferences.ts';

/** Moves and shrinks remembered bounds into the nearest display, since theirs may have been unplugged. */
function onScreen(bounds: Rectangle): Rectangle {
  const area = screen.getDisplayMatching(bounds).workArea;
  const width = Math.min(bounds.width, area.width);
  const height = Math.min(bounds.height, area.height);
  const x = Math.max(area.x, Math.min(bounds.x, area.x + area.width - width));
  const y = Math.max(area.y, Math.min(bounds.y, area.y + area.height - height));
  return { x, y, width, height };
}

export function createWindow(preferences: Preferences): BrowserWindow {
  const bounds = preferences.get('bounds');
  const window = new BrowserWindow({
    ...(bounds ? onScreen(bounds) : { width: 1200, height: 780 }),
    // The page's least size, with the window's frame and menu bar.
    minWidth: 980,
    minHeight: 630,
    title: 'DataPortal',
    icon: builtFile('../assets/icon.png'),
    show: false,
    webPreferences: {
      preload: builtFile('preload.cjs'),
      contextIsolation: true,
      sandbox: true,
      nodeIntegration: false,
      // The spell checker would download dictionaries, and the fields hold names rather than prose.
      spellcheck: false,
    },
  });
  window.once('ready-to-show', () => {
    if (preferences.get('maximized')) window.maximize();
    window.show();
  });
  window.on('close', () => {
    // A window in the tray was remembered when it went there.
    if (window.isVisible()) preferences.set({ bounds: window.getNormalBounds(), maximized: window.isMaximized() });
  });
  return window;
}

export function reveal(window: BrowserWindow): void {
  if (window.isDestroyed()) return;
  if (window.isMinimized()) window.restore();
  window.show();
}

/** Closing the window only hides it, so that runs, listeners and the Portal go on. */
export function keepInTray(window: BrowserWindow, preferences: Preferences, isQuitting: () => boolean): void {
  window.on('close', (event) => {
    if (isQuitting()) return;
    event.preventDefault();
    // macOS would leave the hidden window's full-screen space black.
    if (window.isFullScreen()) window.once('leave-full-screen', () => window.hide()).setFullScreen(false);
    else window.hide();
    if (preferences.get('trayExplained')) return;
    preferences.set('trayExplained', true);
    const body = 'Transfers, listeners and the Portal go on. To stop them, choose Quit from the tray icon.';
    notify({ title: 'DataPortal is still running', body }, () => reveal(window));
  });
}
