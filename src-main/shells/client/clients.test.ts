import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ensureBuilt, root } from '../../../scripts/fresh.js';
import { clients } from '../../../test-support/clients.ts';
import {
  absentDatabase,
  createCli,
  freePort,
  missing,
  runProgram,
  scratchFolder,
} from '../../../test-support/index.ts';
import { addSlowDefinition, PASSWORD, serveListeners, setUp, smallSource } from '../../../test-support/listener.ts';
import { startProgram } from '../../../test-support/programs.ts';
import { DPremoteTransfer, TransferDefinition } from './index.ts';

describe.skipIf(missing('sqlite', 'postgres'))('DPremoteTransfer', () => {
  const cli = createCli();
  const login = { user: 'ada', password: PASSWORD };
  const tables = [
    { name: 'fruit', rows: 3 },
    { name: 'note', rows: 2 },
  ];
  let served: Awaited<ReturnType<typeof serveListeners>>;

  const adHoc = (DestDB: string) => ({ DSHost: served.portal, DSName: 'Fruit', DestDBVendorType: 'sqlite', DestDB });
  const fruitIn = (file: string) =>
    clients.sqlite(join(cli.home, 'listener-files', file), 'SELECT count(*) FROM fruit');
  async function withOthersTables(file: string) {
    mkdirSync(join(cli.home, 'listener-files'), { recursive: true });
    const sql = 'CREATE TABLE fruit (id); INSERT INTO fruit VALUES (1); CREATE TABLE payroll (pay)';
    await clients.sqlite(join(cli.home, 'listener-files', file), sql);
    return file;
  }

  beforeAll(async () => {
    const { url } = await smallSource();
    await setUp(cli, 'publish', 'Fruit', '--from', url, '--public');
    await setUp(cli, 'definitions', 'add', 'Nightly', '--from', url, '--to', absentDatabase('sqlite').url);
    await setUp(cli, 'users', 'add', 'ada', '--ad-hoc');
    await setUp(cli, 'users', 'grant', 'ada', 'Nightly');
    await addSlowDefinition(cli);
    served = await serveListeners(cli);
  });
  afterAll(() => served.stop());

  describe('in Node', () => {
    test('takes a name, single parameters or an object, over HTTP and HTTPS', async () => {
      const plain = new DPremoteTransfer('127.0.0.1', served.httpPort, login);
      expect(await plain.setTransferDefinition('Nightly').requestTransfer()).toMatchObject({ success: true, tables });

      const single = new DPremoteTransfer(`localhost:${served.httpPort}`, login);
      for (const [name, value] of Object.entries(adHoc('single.db'))) single.setParameter(name, value);
      expect((await single.requestTransfer()).success).toBe(true);

      const secure = new DPremoteTransfer(served.https, { ...login, certificate: readFileSync(served.certificate) });
      expect((await secure.requestTransfer(new TransferDefinition(adHoc('object.db')))).success).toBe(true);
      expect([await fruitIn('single.db'), await fruitIn('object.db')]).toEqual([['3'], ['3']]);
    });

    test('gives what a run destroys, and its rows apart', async () => {
      const remote = new DPremoteTransfer(served.http, login);
      const copy = new TransferDefinition(adHoc(await withOthersTables('used.db')));
      const overwritten = { kind: 'overwrite', table: 'fruit', needs: 'replaceExisting' };
      expect(await remote.requestTransfer(copy)).toMatchObject({ statusCode: 409, effects: [overwritten] });
      expect(await remote.requestTransfer(copy.set('RemoveOthers', true))).toMatchObject({
        inserted: 5,
        tables: [{ name: 'fruit', inserted: 3, updated: 0, deleted: 1 }, { name: 'note' }],
        effects: [overwritten, { kind: 'remove', table: 'payroll' }],
      });
    });

    test('gives every failure as a result', async () => {
      const failures: [DPremoteTransfer, RegExp][] = [
        [new DPremoteTransfer(served.http), /needs the login/],
        [new DPremoteTransfer(served.https, login), /self.signed/],
        [new DPremoteTransfer('127.0.0.1', await freePort()), /ECONNREFUSED/],
        [new DPremoteTransfer(served.portal), /not as a DataPortal listener/],
        [new DPremoteTransfer('no such/server'), /must be a host/],
      ];
      for (const [remote, message] of failures)
        expect(await remote.requestTransfer('Nightly')).toMatchObject({
          success: false,
          message: expect.stringMatching(message),
        });
    });

    test('cancels the run when its signal aborts', async () => {
      const slow = new TransferDefinition('Slow').set('Seconds', 600);
      const results = await new DPremoteTransfer(served.http).requestTransfer(slow, {
        signal: AbortSignal.timeout(300),
      });
      expect(results).toMatchObject({ success: false, message: expect.stringContaining('cancelled') });
    });

    test('is what the package exports, with types', async () => {
      ensureBuilt(['types']);
      const cwd = scratchFolder();
      mkdirSync(join(cwd, 'node_modules'));
      symlinkSync(root, join(cwd, 'node_modules/dataportal'), 'junction');
      const program = `
        import { DPremoteTransfer, type TransferResults } from 'dataportal';
        const remote = new DPremoteTransfer('127.0.0.1', ${served.httpPort}, ${JSON.stringify(login)});
        const results: TransferResults = await remote.requestTransfer('Nightly');
        // @ts-expect-error
        remote.setParameter('DSProtocol', 'ftp');
        console.log(results.success);`;
      writeFileSync(join(cwd, 'user.mts'), program);
      const tsc = [
        join(root, 'node_modules/typescript-native/bin/tsc'),
        '--strict',
        '--module',
        'nodenext',
        'user.mts',
      ];
      await runProgram(process.execPath, tsc, { cwd });
      expect(await runProgram(process.execPath, ['user.mjs'], { cwd })).toBe('true\n');
    });
  });

  describe.skipIf(missing('java'))('in Java', () => {
    const folder = scratchFolder();
    const classPath = [folder, join(folder, 'dataportal-client.jar')].join(delimiter);
    const env = { LISTENER_USER: 'ada', LISTENER_PASSWORD: PASSWORD, LC_ALL: 'C.UTF-8' };
    const java = (args: string[], more = {}) =>
      startProgram('java', ['-cp', classPath, ...args], { env: { ...env, ...more } }).done;

    beforeAll(async () => {
      const other = `
        import dataportal.DPremoteTransfer;
        import dataportal.DPremoteTransfer.TransferDefinition;
        public class Other {
          public static void main(String[] args) throws Exception {
            DPremoteTransfer remote = new DPremoteTransfer("localhost", ${served.httpPort});
            remote.setLogin("ada", System.getenv("LISTENER_PASSWORD"));
            TransferDefinition copy = new TransferDefinition().setSource("${served.portal}", "Fruit", null, null);
            System.out.println(remote.requestTransfer(copy.setDestination("sqlite", null, "other.db", null, null)).getEffects().size());
            DPremoteTransfer.TransferResults results = remote.requestTransfer(copy.setRemoveOthers(true));
            System.out.println(results.getEffects().size() + ", " + results.getChanges().getInserted() + "; " + results.getChangesPerTable().get("fruit"));
            Thread main = Thread.currentThread();
            // It first waits for the reply to its POST, when the run's URL is not known yet.
            new Thread(() -> { while (main.getState() != Thread.State.WAITING) Thread.yield(); main.interrupt(); }).start();
            System.out.println(remote.requestTransfer(new TransferDefinition("Slow").set("Seconds", 600)));
          }
        }`;
      writeFileSync(join(folder, 'Other.java'), other);
      await runProgram('sh', [join(root, 'clients/java/build.sh'), folder]);
      const sources = [join(root, 'clients/java/Example.java'), join(folder, 'Other.java')];
      await runProgram('javac', ['-cp', classPath, '-d', folder, ...sources]);
    });

    test('the example runs transfers over HTTP and HTTPS', async () => {
      const stored = await java(['Example', `localhost:${served.httpPort}`, 'TransferDef=Nightly']);
      expect(stored).toMatchObject({
        status: 0,
        stdout: expect.stringMatching(/^Succeeded: .*\nfruit: 3\nnote: 2\n$/),
      });
      const parameters = Object.entries(adHoc('java.db')).map((pair) => pair.join('='));
      const secure = await java(['Example', served.https, ...parameters], { LISTENER_CERTIFICATE: served.certificate });
      expect([secure.status, await fruitIn('java.db')]).toEqual([0, ['3']]);
    });

    test('gives a refusal and an untrusted certificate as results', async () => {
      const refused = await java(['Example', served.http, 'TransferDef=Absent']);
      expect(refused).toMatchObject({ status: 1, stdout: 'Failed: There is no definition named "Absent".\n' });
      const untrusted = await java(['Example', served.https, 'TransferDef=Nightly']);
      expect(untrusted).toMatchObject({ status: 1, stdout: expect.stringContaining('SSLHandshakeException') });
    });

    test('takes an object, and cancels the run when its thread is interrupted', async () => {
      await withOthersTables('other.db');
      expect((await java(['Other'])).stdout).toMatch(/^1\n2, 5; 3 inserted, 0 updated, 1 deleted\nFailed: .*cancelled/);
      expect(await fruitIn('other.db')).toEqual(['3']);
    });
  });
});
