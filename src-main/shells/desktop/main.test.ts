import { once } from 'node:events';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { runInNewContext } from 'node:vm';
import { createTRPCClient, httpLink } from '@trpc/client';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import type { DesktopBridge } from '../../../src-shared/desktop.ts';
import { createElectron, goesAhead, loadDesktop } from '../../../test-support/electron-stand-in.ts';
import { absentDatabase, createDatabase, missing, scratchFolder } from '../../../test-support/index.ts';
import { parseEndpoint } from '../../connectors/endpoints.ts';
import type { AppRouter } from '../api/router.ts';

const until = (check: () => void) => vi.waitFor(check, { timeout: 60_000 });

async function load(home: string, electron = createElectron()) {
  vi.stubEnv('DATAPORTAL_HOME', home);
  vi.stubEnv('DATAPORTAL_KEY', 'a key for tests');
  await loadDesktop(electron);
  return electron;
}

async function launch(home = scratchFolder()) {
  const electron = await load(home);
  const { app, dialog, made } = electron;
  await until(() => expect(made.windows.length + dialog.showErrorBox.mock.calls.length).toBe(1));
  expect(dialog.showErrorBox.mock.calls).toEqual([]);
  const window = made.windows[0]!;
  const { origin, hash } = new URL(window.url);
  const headers = { authorization: `Bearer ${hash.split('=')[1]}` };
  const api = createTRPCClient<AppRouter>({ links: [httpLink({ url: `${origin}/api`, headers })] });
  const transfer = (from: string, to: string) =>
    api.transfer.start.mutate({ transfer: { from: parseEndpoint(from), to: parseEndpoint(to) } });
  const quit = async () => {
    dialog.showMessageBox.mockResolvedValue({ response: 1 });
    app.quit();
    await until(() => expect(app.exit).toHaveBeenCalledWith(0));
  };
  onTestFinished(quit);
  return { ...electron, home, window, origin, api, transfer, quit };
}

describe('the built desktop app, on a stand-in for Electron', () => {
  test('opens one sandboxed window on the service, with menus and a tray icon', async () => {
    const { window, origin, made, home, Menu } = await launch();
    expect(window.visible).toBe(true);
    expect(window.options.webPreferences).toMatchObject({
      contextIsolation: true,
      sandbox: true,
      nodeIntegration: false,
    });
    expect(origin).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
    expect((await fetch(`${origin}/api/runs.history`)).headers.get('content-security-policy')).toContain(
      "script-src 'self';",
    );
    expect([window.options.icon as string, made.trays[0]!.icon].map(existsSync)).toEqual([true, true]);
    expect(Menu.setApplicationMenu.mock.lastCall?.[0]).toContainEqual({ role: 'editMenu' });
    expect(statSync(home).mode & 0o777).toBe(0o700);
  });

  test('lets the page go nowhere else, and use only the clipboard', async () => {
    const { window, origin } = await launch();
    const { webContents } = window;
    for (const event of ['will-frame-navigate', 'will-redirect']) {
      const urls = [`${origin}/`, `${origin}0/`, `${origin}@example.invalid/`, 'file:///dropped.html', 'no url'];
      expect(urls.map((url) => goesAhead(webContents, event, { url }))).toEqual([true, false, false, false, false]);
    }
    expect(webContents.setWindowOpenHandler.mock.lastCall?.[0]()).toEqual({ action: 'deny' });
    const answers: unknown[] = [];
    for (const permission of ['clipboard-sanitized-write', 'media']) {
      answers.push(webContents.session.setPermissionCheckHandler.mock.lastCall?.[0](null, permission));
      webContents.session.setPermissionRequestHandler.mock.lastCall?.[0](null, permission, (granted) =>
        answers.push(granted),
      );
    }
    expect(answers).toEqual([true, true, false, false]);
  });

  test('gives its own page, and no other, file dialogs through the preload', async () => {
    const { window, dialog, handlers } = await launch();
    const senderFrame = { url: window.url };
    const page: { dataportalDesktop?: DesktopBridge } = {};
    const modules: Record<string, unknown> = {
      electron: {
        contextBridge: { exposeInMainWorld: (name: string, value: unknown) => Object.assign(page, { [name]: value }) },
        ipcRenderer: {
          invoke: (channel: string, options: unknown) => handlers.get(channel)!({ senderFrame }, options),
        },
      },
    };
    runInNewContext(readFileSync(window.options.webPreferences!.preload!, 'utf8'), {
      require: (name: string) => modules[name],
    });
    const desktop = page.dataportalDesktop!;

    dialog.showOpenDialog.mockResolvedValueOnce({ canceled: false, filePaths: ['/data/ca.pem'] });
    expect(await desktop.pickFile({ title: 'CA File' })).toBe('/data/ca.pem');
    expect(dialog.showOpenDialog).toHaveBeenCalledWith(window, { title: 'CA File', properties: ['openFile'] });
    dialog.showOpenDialog.mockResolvedValueOnce({ canceled: true, filePaths: [] });
    expect(await desktop.pickFile({})).toBeUndefined();
    dialog.showSaveDialog.mockResolvedValueOnce({ canceled: false, filePath: '/data/new.db' });
    expect(await desktop.pickFile({ save: true })).toBe('/data/new.db');
    dialog.showSaveDialog.mockResolvedValueOnce({ canceled: true, filePath: '' });
    expect(await desktop.pickFile({ save: true })).toBeUndefined();
    const kind = { name: 'Parquet', extensions: ['parquet'] };
    dialog.showOpenDialog.mockResolvedValue({ canceled: false, filePaths: ['/data'] });
    for (const [options, shown] of [
      [{ kind }, { filters: [kind, { name: 'All Files', extensions: ['*'] }] }],
      [{ folder: true }, { properties: ['openDirectory', 'createDirectory'] }],
    ] as const) {
      expect(await desktop.pickFile(options)).toBe('/data');
      expect(dialog.showOpenDialog).toHaveBeenLastCalledWith(window, expect.objectContaining(shown));
    }

    senderFrame.url = 'https://example.invalid/';
    await expect(desktop.pickFile({})).rejects.toThrow('own page');
  });

  test('goes on serving from the tray when the window is closed, until Quit', async () => {
    const { window, api, app, made, dialog } = await launch();
    const choose = (name: string) => made.trays[0]!.menu.find(({ label }) => label === name)!.click!();
    for (const reopen of [
      () => choose('Open DataPortal'),
      () => app.emit('second-instance'),
      () => app.emit('activate'),
    ]) {
      window.close();
      expect(window).toMatchObject({ visible: false, destroyed: false });
      expect((await api.runs.history.query({})).runs).toEqual([]);
      reopen();
      expect(window.visible).toBe(true);
    }
    expect(made.notifications.map(({ options }) => options.title)).toEqual(['DataPortal is still running']);

    choose('Quit');
    await until(() => expect(app.exit).toHaveBeenCalledWith(0));
    expect(dialog.showMessageBox).not.toHaveBeenCalled();
    await expect(api.runs.history.query({})).rejects.toThrow('fetch failed');
  });

  test('remembers the window, and brings it back from a display that is gone', async () => {
    const first = await launch();
    Object.assign(first.window, { bounds: { x: 2000, y: 40, width: 1100, height: 1200 }, maximized: true });
    await first.quit();
    const { window } = await launch(first.home);
    expect(window.options).toMatchObject({ x: 500, y: 0, width: 1100, height: 900 });
    expect(window.maximized).toBe(true);
  });

  test.skipIf(missing('sqlite'))('notifies when a run ends', async () => {
    const { transfer, made } = await launch();
    const [from, to] = [await createDatabase('sqlite'), absentDatabase('sqlite')];
    await from.exec('CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1), (2)');
    await transfer(from.url, to.url);
    await until(() => expect(made.notifications).toHaveLength(1));
    await transfer(absentDatabase('sqlite').url, to.url);
    await until(() => expect(made.notifications).toHaveLength(2));
    expect(made.notifications.map(({ options }) => options)).toEqual([
      { title: 'Transfer finished', body: '2 rows transferred: 2 inserted, 0 updated, 0 deleted.' },
      { title: 'Transfer failed', body: 'The Console says why.' },
    ]);
    expect(await to.query('SELECT id FROM t')).toEqual(['1', '2']);
  });

  test('asks before quitting mid-run, and cancels the run only when told to', async () => {
    const { transfer, app, dialog, window, quit, home } = await launch();
    const silent = createServer((socket) => socket.on('error', () => {}).resume()).listen(0, '127.0.0.1');
    onTestFinished(() => void silent.close());
    await once(silent, 'listening');
    const connected = once(silent, 'connection');
    const { id } = await transfer(
      `postgres://user@127.0.0.1:${(silent.address() as AddressInfo).port}/db`,
      absentDatabase('sqlite').url,
    );
    await connected;

    dialog.showMessageBox.mockResolvedValue({ response: 0 });
    app.quit();
    app.quit();
    await new Promise(setImmediate);
    expect(dialog.showMessageBox).toHaveBeenCalledExactlyOnceWith(
      expect.objectContaining({ message: 'Quit with 1 transfer unfinished?' }),
    );
    expect(window.destroyed).toBe(false);
    expect(app.exit).not.toHaveBeenCalled();

    await quit();
    const { api } = await launch(home);
    expect((await api.runs.get.query({ id })).status).toBe('interrupted');
  });

  test('a second instance quits without starting a service', async () => {
    const electron = createElectron();
    electron.app.requestSingleInstanceLock.mockReturnValue(false);
    const whenReady = vi.spyOn(electron.app, 'whenReady');
    await load(scratchFolder(), electron);
    expect(electron.app.exit).toHaveBeenCalledWith(0);
    expect(whenReady).not.toHaveBeenCalled();
  });

  test('says why it cannot start', async () => {
    const file = join(scratchFolder(), 'a-file');
    writeFileSync(file, '');
    const { app, dialog } = await load(file);
    expect(dialog.showErrorBox).toHaveBeenCalledWith('DataPortal cannot start', expect.stringContaining(file));
    expect(app.exit).toHaveBeenCalledWith(1);
  });
});
