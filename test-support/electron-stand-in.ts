// Stands in for the `electron` module where its binary cannot run. It follows the order of events that Electron's
// docs give, and records what the shell asks for. It draws nothing.
import { EventEmitter } from 'node:events';
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type Electron from 'electron';
import { vi } from 'vitest';
import { root } from '../scripts/fresh.js';
import { scratchFolder } from './scratch.ts';

/** Emits an event that listeners can prevent, and tells whether it goes ahead. */
export function goesAhead(emitter: EventEmitter, name: string, details: object = {}): boolean {
  let allowed = true;
  emitter.emit(name, { ...details, preventDefault: () => (allowed = false) });
  return allowed;
}

class BrowserWindow extends EventEmitter {
  visible = false;
  destroyed = false;
  maximized = false;
  url = '';
  bounds: Partial<Electron.Rectangle>;
  readonly webContents = Object.assign(new EventEmitter(), {
    setWindowOpenHandler: vi.fn<(handler: () => unknown) => void>(),
    session: {
      setPermissionCheckHandler: vi.fn<(handler: (contents: null, permission: string) => boolean) => void>(),
      setPermissionRequestHandler:
        vi.fn<(handler: (contents: null, permission: string, answer: (granted: boolean) => void) => void) => void>(),
    },
  });

  constructor(readonly options: Electron.BrowserWindowConstructorOptions) {
    super();
    this.bounds = { x: 0, y: 0, width: options.width, height: options.height };
  }

  loadURL(url: string) {
    this.url = url;
    this.emit('ready-to-show');
    return Promise.resolve();
  }
  close = () => (this.destroyed = goesAhead(this, 'close'));
  show = () => (this.visible = true);
  hide = () => (this.visible = false);
  maximize = () => (this.maximized = true);
  getNormalBounds = () => this.bounds;
  isVisible = () => this.visible;
  isDestroyed = () => this.destroyed;
  isMaximized = () => this.maximized;
  isMinimized = () => false;
  isFullScreen = () => false;
}

export function createElectron() {
  const made = { windows: [] as BrowserWindow[], trays: [] as Tray[], notifications: [] as Notification[] };
  const paths = new Map<string, string>();
  const handlers = new Map<string, (event: unknown, ...args: unknown[]) => Promise<unknown>>();

  class Tray extends EventEmitter {
    menu: { label?: string; click?: () => void }[] = [];
    constructor(readonly icon: string) {
      super();
      made.trays.push(this);
    }
    setContextMenu = (menu: Tray['menu']) => (this.menu = menu);
    setToolTip = vi.fn();
    destroy = vi.fn();
  }

  class Notification extends EventEmitter {
    static isSupported = () => true;
    constructor(readonly options: Electron.NotificationConstructorOptions) {
      super();
    }
    show = () => made.notifications.push(this);
    close = vi.fn();
  }

  const app = Object.assign(new EventEmitter(), {
    isPackaged: true,
    whenReady: () => Promise.resolve(),
    requestSingleInstanceLock: vi.fn(() => true),
    setPath: (name: string, path: string) => paths.set(name, path),
    getPath: (name: string) => paths.get(name),
    getVersion: () => '1.0.0',
    setAboutPanelOptions: vi.fn(),
    exit: vi.fn<(status: number) => void>(),
    quit(): void {
      const closed = () => made.windows.every((window) => window.destroyed || window.close());
      if (goesAhead(app, 'before-quit') && closed() && goesAhead(app, 'will-quit')) app.exit(0);
    },
  });

  const module = {
    app,
    BrowserWindow: class extends BrowserWindow {
      constructor(options: Electron.BrowserWindowConstructorOptions) {
        super(options);
        made.windows.push(this);
      }
    },
    Tray,
    Notification,
    Menu: {
      buildFromTemplate: (template: unknown) => template,
      setApplicationMenu: vi.fn<(menu: Electron.MenuItemConstructorOptions[]) => void>(),
    },
    screen: { getDisplayMatching: () => ({ workArea: { x: 0, y: 0, width: 1600, height: 900 } }) },
    ipcMain: { on: vi.fn(), handle: handlers.set.bind(handlers) },
    dialog: {
      showErrorBox: vi.fn(),
      showMessageBox: vi.fn<() => Promise<{ response: number }>>(),
      showOpenDialog: vi.fn<() => Promise<Electron.OpenDialogReturnValue>>(),
      showSaveDialog: vi.fn<() => Promise<Electron.SaveDialogReturnValue>>(),
    },
  };
  return { ...module, module, made, handlers };
}

/**
 * Has Node itself load a fresh copy of the built app, from the files that an installer ships. The copy lies in a
 * node_modules folder, where vitest transforms nothing, beside a package "electron" that is the stand-in.
 */
export async function loadDesktop({ module }: ReturnType<typeof createElectron>): Promise<void> {
  const folder = scratchFolder();
  symlinkSync(join(root, 'node_modules'), join(folder, 'node_modules'));
  const packages = join(folder, 'app/node_modules');
  for (const name of ['package.json', 'index.js', 'dist', 'assets'])
    cpSync(join(root, name), join(packages, 'dataportal', name), { recursive: true });
  mkdirSync(join(packages, 'electron'));
  writeFileSync(join(packages, 'electron/package.json'), JSON.stringify({ type: 'module', main: 'index.js' }));
  const source = `export default globalThis.electron; export const { ${Object.keys(module).join()} } = globalThis.electron;`;
  writeFileSync(join(packages, 'electron/index.js'), source);
  vi.stubGlobal('electron', module);
  await import(join(packages, 'dataportal/index.js'));
}
