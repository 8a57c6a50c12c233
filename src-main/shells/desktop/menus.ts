import { app, type BrowserWindow, Menu, type MenuItemConstructorOptions, Tray } from 'electron';
import { builtFile } from '../../platform/built.ts';
import type { Preferences } from './preferences.ts';

type Items = MenuItemConstructorOptions[];

const separator: MenuItemConstructorOptions = { type: 'separator' };

function menuBar(preferences: Preferences): Items {
  const notifications: MenuItemConstructorOptions = {
    type: 'checkbox',
    label: 'Notify When a Run Ends',
    checked: preferences.get('notifications'),
    click: ({ checked }) => preferences.set('notifications', checked),
  };
  const view: Items = [
    { role: 'reload' },
    separator,
    { role: 'resetZoom' },
    { role: 'zoomIn' },
    { role: 'zoomOut' },
    { role: 'togglefullscreen' },
    separator,
    notifications,
  ];
  if (!app.isPackaged) view.push({ role: 'toggleDevTools' });
  const common: Items = [
    { role: 'fileMenu' },
    { role: 'editMenu' },
    { label: 'View', submenu: view },
    { role: 'windowMenu' },
  ];
  return process.platform === 'darwin'
    ? [{ role: 'appMenu' }, ...common]
    : [...common, { role: 'help', submenu: [{ role: 'about' }] }];
}

/** The menu bar, the menu of text fields, and the tray icon with its menu. */
export function addMenus(window: BrowserWindow, preferences: Preferences, show: () => void): void {
  app.setAboutPanelOptions({
    applicationName: 'DataPortal',
    applicationVersion: app.getVersion(),
    iconPath: builtFile('../assets/icon.png'),
  });
  Menu.setApplicationMenu(Menu.buildFromTemplate(menuBar(preferences)));

  window.webContents.on('context-menu', (_event, { isEditable, selectionText }) => {
    const roles = isEditable ? (['cut', 'copy', 'paste', 'selectAll'] as const) : (['copy'] as const);
    if (isEditable || selectionText) Menu.buildFromTemplate(roles.map((role) => ({ role }))).popup({ window });
  });

  const tray = new Tray(builtFile('../assets/tray.png'));
  tray.setToolTip('DataPortal');
  tray.setContextMenu(
    Menu.buildFromTemplate([
      { label: 'Open DataPortal', click: show },
      separator,
      { label: 'Quit', click: () => app.quit() },
    ]),
  );
  // On macOS a click opens the menu.
  if (process.platform !== 'darwin') tray.on('click', show);
  // This listener also keeps the icon from being garbage-collected.
  app.on('will-quit', () => tray.destroy());
}
