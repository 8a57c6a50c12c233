import { once } from 'node:events';
import { createServer } from 'node:net';
import { homedir } from 'node:os';
import { relative } from 'node:path';
import { absentDatabase, freePort, missing, runProgram, scratchFolder } from '../test-support/index.ts';
import { KEY_PASSWORD, keyWorkshop, STORE_PASSWORD } from '../test-support/keystores.ts';
import { setUp, smallSource } from '../test-support/listener.ts';
import { type App, expect, test } from './fixtures.ts';
import { checkLooks } from './looks.ts';

const card = (app: App, name: string) => app.page.getByRole('region', { name });
const curl = (...args: string[]) => runProgram('curl', ['-sS', '--noproxy', '*', ...args]);

async function turnOn(app: App, name: string, port: number) {
  await card(app, name).getByLabel('Port').fill(String(port));
  await card(app, name).getByRole('switch').press('Space');
}

test('the HTTP listener explains a port in use, lists requests, and is still on after a restart', async ({ app }) => {
  test.skip(missing('sqlite'));
  const [from, to] = [await smallSource(), absentDatabase('sqlite')];
  await setUp(app.cli, 'definitions', 'add', 'Nightly', '--from', from.url, '--to', to.url, '--no-password');
  await app.openTab('Listeners');
  const http = card(app, 'HTTP Listener');
  await expect(http.getByLabel('Port')).toHaveValue('8281');
  await expect(http.getByLabel('Address', { exact: true })).toHaveValue('127.0.0.1');
  await expect(http.getByRole('switch')).not.toBeChecked();
  await checkLooks(app.page, 'listeners-empty');

  const port = await freePort();
  const other = createServer().listen(port, '127.0.0.1');
  await once(other, 'listening');
  await turnOn(app, 'HTTP Listener', port);
  await expect(http.getByRole('alert')).toContainText(`Port ${port} is already in use`);
  await once(other.close(), 'close');
  await expect(http.getByRole('alert')).toBeHidden();
  await turnOn(app, 'HTTP Listener', port);
  const url = `http://127.0.0.1:${port}/DataPortal/Transfer`;
  await expect(http.getByRole('status')).toContainText(url);

  await http.getByLabel('Address', { exact: true }).fill('nowhere');
  await http.getByRole('switch').press('Space');
  await expect(http.getByRole('status')).toHaveText('Not listening');
  await expect(http.getByLabel('Address', { exact: true })).toHaveValue('nowhere');

  await once(other.listen(port, '127.0.0.1'), 'listening');
  await setUp(app.cli, 'listeners', 'http', '--on');
  await expect(http.getByRole('alert')).toContainText('already in use');
  await once(other.close(), 'close');
  await expect(http.getByRole('status')).toContainText(url);
  await expect(http.getByRole('alert')).toBeHidden();
  await setUp(app.cli, 'listeners', 'http', '--off');
  await expect(http.getByRole('status')).toHaveText('Not listening');
  await setUp(app.cli, 'listeners', 'http', '--on');

  const adHoc = card(app, 'Ad-hoc Transfers');
  await adHoc.getByLabel('Allow ad-hoc transfers without a login').check();
  await adHoc.getByLabel('Replace existing tables').check();
  await adHoc.getByRole('button', { name: 'SAVE' }).click();
  await expect(adHoc.getByText('Not saved')).toBeHidden();

  await app.restart();
  await curl(`${url}?TransferDef=Absent`);
  await curl(`${url}?TransferDef=Nightly`);
  await app.openTab('Listeners');
  await expect(card(app, 'Ad-hoc Transfers').getByLabel('without a login')).toBeChecked();
  await expect(card(app, 'Ad-hoc Transfers').getByLabel('Replace existing tables')).toBeChecked();
  await expect(card(app, 'Ad-hoc Transfers').getByLabel('Remove other tables')).not.toBeChecked();
  const requests = card(app, 'Recent Requests');
  await expect(requests.getByRole('row', { name: /Absent Refused There is no definition/ })).toBeVisible();
  await expect(requests.getByRole('row', { name: /Nightly Succeeded/ })).toBeVisible();
  await checkLooks(app.page, 'listeners');
  await requests.getByRole('button', { name: 'Show run 1' }).click();
  await expect(app.page.getByText('FINISHED with success')).toBeVisible();
});

test('the SSL listener serves a generated certificate, then a keystore', async ({ app }) => {
  test.skip(missing('java'));
  await app.openTab('Listeners');
  const ssl = card(app, 'SSL Listener');
  await ssl.getByRole('button', { name: 'Generate Certificate' }).click();
  await expect(ssl.getByRole('group', { name: 'Certificate' })).toContainText(/Expires.*([\dA-F]{2}:){31}/);
  const port = await freePort();
  await turnOn(app, 'SSL Listener', port);
  await expect(ssl.getByRole('status')).toContainText(`:${port}`);
  const keys = keyWorkshop(scratchFolder());
  const [download] = await Promise.all([
    app.page.waitForEvent('download'),
    ssl.getByRole('link', { name: 'Export' }).click(),
  ]);
  await download.saveAs(keys.path('exported.pem'));
  const form = (certificate: string) =>
    curl('--cacert', keys.path(certificate), `https://localhost:${port}/DataPortal/Transfer`);
  expect(await form('exported.pem')).toContain('(DSHost)');
  await checkLooks(app.page, 'listeners-ssl');

  const save = async (file: string) => {
    await ssl.getByLabel('Keystore File').fill(`~/${relative(homedir(), file)}`);
    await ssl.getByLabel('Keystore Password').fill(STORE_PASSWORD);
    await ssl.getByRole('button', { name: 'SAVE' }).click();
  };
  await save(keys.javaKeystore('dsa.p12', 'PKCS12', 'DSA'));
  await expect(ssl.getByRole('alert')).toContainText('is a DSA key, which TLS clients refuse');
  keys.certificate('local', { names: 'DNS:localhost' });
  await save(keys.join('local.pem', 'local.key', 'local.crt'));
  await expect(ssl.getByRole('status')).toContainText(`https://localhost:${port}/`);
  keys.certificate('far', { names: 'DNS:data.example' });
  await save(keys.join('far.pem', 'far.key', 'far.crt'));
  await expect(ssl).toContainText('The certificate does not name this address');
  await checkLooks(app.page, 'listeners-uncertified');

  await ssl.getByLabel('Keystore File').fill(keys.javaKeystore('server.jks', 'JKS'));
  await ssl.getByLabel('Keystore Password').fill('wrong');
  await ssl.getByLabel('Key Password').fill(KEY_PASSWORD);
  await ssl.getByRole('button', { name: 'SAVE' }).click();
  await expect(ssl.getByRole('alert')).toContainText(/keystore password .* is wrong/);
  await ssl.getByLabel('Keystore Password').fill(STORE_PASSWORD);
  await ssl.getByRole('button', { name: 'SAVE' }).click();
  await expect(ssl.getByRole('group', { name: 'Certificate' })).toContainText('CN=java');
  await app.restart();
  keys.keytool(`-exportcert -rfc -alias server -keystore server.jks -storepass ${STORE_PASSWORD} -file java.pem`);
  expect(await form('java.pem')).toContain('(DSHost)');
});
