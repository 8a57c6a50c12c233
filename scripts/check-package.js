// `npm run test:package`: installs the package's tarball in an empty folder, and uses it as its users would.
import assert from 'node:assert/strict';
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ensureBuilt, lockedPackages, main, root } from './fresh.js';

const BESIDE_SCRIPTS =
  /^(package\.json|README\.md|LICENSE|assets\/icon\.png|dist\/(LICENSES\.txt|[\w-]+\.d\.ts|renderer\/.*(?<!\.map)))$/;
const UNWANTED = /(?<=node_modules\/)(electron|@aws-sdk|@azure|@duckdb|snowflake|typescript|react)[^"]*/g;

const folder = mkdtempSync(join(tmpdir(), 'dataportal-package-'));
const env = { ...process.env, DATAPORTAL_HOME: join(folder, 'home'), DATAPORTAL_KEY: 'a key for this check alone' };
const dataportal = join(folder, 'node_modules/.bin/dataportal');

/**
 * @param {string} command
 * @param {string[]} args
 */
const output = (command, ...args) => execFileSync(command, args, { cwd: folder, env, encoding: 'utf8' });

function install() {
  const tarball = output('npm', 'pack', root, '--ignore-scripts', '--silent').trim().split('\n').at(-1) ?? '';
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  output('npm', 'install', `./${tarball}`, '--ignore-scripts', '--prefer-offline', '--no-audit', '--loglevel=error');
  // The lock names every package that was installed, at any depth.
  const unwanted = readFileSync(join(folder, 'package-lock.json'), 'utf8').match(UNWANTED);
  assert.equal(unwanted, null, `Installing the package pulls in ${unwanted?.join(', ')}.`);
  // This stands in for compiling the same driver again.
  const compiled = 'node_modules/better-sqlite3-node20/build/Release/better_sqlite3.node';
  if (existsSync(join(root, compiled))) cpSync(join(root, compiled), join(folder, compiled));
}

/** Every script must be one that the command line or the library comes to load, as a chunk or a worker. */
function checkContents() {
  const installed = join(folder, 'node_modules/dataportal');
  const files = readdirSync(installed, { recursive: true, encoding: 'utf8' }).filter(
    (path) => !path.startsWith('node_modules') && statSync(join(installed, path)).isFile(),
  );
  const loaded = new Set(['dist/cli.js', 'dist/library.js']);
  for (const path of loaded) {
    for (const [, name] of readFileSync(join(installed, path), 'utf8').matchAll(/"(?:\.\/)?([\w-]+\.js)"/g))
      if (files.includes(`dist/${name}`)) loaded.add(`dist/${name}`);
  }
  assert(files.includes('assets/icon.png'), "The package lacks the logo of the listeners' pages.");
  const strays = files.filter((path) => !loaded.has(path) && !BESIDE_SCRIPTS.test(path));
  assert.deepEqual(strays, [], `The package holds files that do not run: ${strays.join(', ')}.`);
}

/** What is bundled must be in the lock as production code, or `npm audit --omit=dev` would pass over it. */
function checkAudited() {
  const read = (/** @type {string} */ path) => readFileSync(join(root, path), 'utf8');
  const bundled = [
    ...read('dist/LICENSES.txt').matchAll(/^Name: (\S+)\nVersion: (\S+)$/gm),
    ...read('dist/renderer/LICENSES.md').matchAll(/^## (\S+) - (\S+) \(/gm),
  ].map(([, name, version]) => `${name}@${version}`);
  assert(
    ['tedious@', 'react@'].every((name) => bundled.some((each) => each.startsWith(name))),
    'The lists of licences cannot be read.',
  );
  const audited = Object.entries(lockedPackages('package-lock.json'))
    .filter(([, { dev }]) => !dev)
    .map(([path, { version }]) => `${path.split('node_modules/').at(-1)}@${version}`);
  const unseen = bundled.filter((each) => !audited.includes(each));
  assert.deepEqual(unseen, [], `npm audit would not see ${unseen.join(', ')}. Add them to bundled/package.json.`);
}

function checkTransfer() {
  writeFileSync(join(folder, 'pets.csv'), 'id,name\n1,cat\n2,cigüeña\n', 'latin1');
  output(dataportal, 'transfer', '--quiet', '--from', 'pets.csv', '--to', 'pets.db');
  assert.equal(output('sqlite3', 'pets.db', 'SELECT id, name FROM pets'), '1|cat\n2|cigüeña\n');
}

/** SQL Server's driver is there at once, and a cloud SDK that is not says how to get it. */
async function checkDrivers() {
  const server = createServer((socket) => socket.once('data', () => socket.destroy())).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  const refusals = {
    [`mssql://ann:pw@127.0.0.1:${port}/erp`]: /Cannot reach SQL Server/,
    [`cosmosdb://:a2V5@127.0.0.1:${port}/shop/orders`]: /npm install @azure\/cosmos/,
  };
  let connections = 0;
  server.on('connection', () => connections++);
  try {
    for (const [from, stderr] of Object.entries(refusals)) {
      const args = ['transfer', '--from', from, '--to', 'none.db'];
      await assert.rejects(promisify(execFile)(dataportal, args, { cwd: folder, env }), { stderr });
    }
    assert(connections > 0, "SQL Server's driver did not connect.");
  } finally {
    server.close();
  }
}

async function checkWindow() {
  const service = spawn(dataportal, ['serve', '--port', '0'], {
    cwd: folder,
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const closed = once(service, 'close');
  try {
    let [said, link] = ['', ''];
    for await (const chunk of service.stdout.iterator({ destroyOnReturn: false })) {
      said += String(chunk);
      link = /http:\S+#\S+/.exec(said)?.[0] ?? '';
      if (link) break;
    }
    const script = /<script[^>]* src="([^"]+)"/.exec(await (await fetch(link)).text())?.[1];
    assert(script && (await fetch(new URL(script, link))).ok, 'The window is not served.');
  } finally {
    service.kill();
    await closed;
  }
}

/** A program with types, which is compiled and run. It must leave no state folder behind. */
function checkLibrary() {
  const program = `
    import { DataPortalError, DPremoteTransfer, plan, transfer, verify, type TransferOptions } from 'dataportal';
    const options: TransferOptions = { from: 'pets.csv', to: 'library.db', mode: 'append' };
    const planned: string[] = (await plan(options)).tables.map(({ action }) => action);
    const inserted: number = (await transfer(options)).inserted;
    // @ts-expect-error There is no such mode.
    const refusal: unknown = await transfer({ ...options, mode: 'fast' }).catch((error: unknown) => error);
    const client = new DPremoteTransfer('127.0.0.1', 8281);
    const request = async (): Promise<boolean> => (await client.requestTransfer()).success;
    const kind = refusal instanceof DataPortalError && refusal.kind;
    console.log(planned.join(), inserted, (await verify(options)).same, kind, typeof request);`;
  writeFileSync(join(folder, 'use.ts'), program);
  const options = [
    '--strict',
    '--module',
    'nodenext',
    '--types',
    'node',
    '--typeRoots',
    join(root, 'node_modules/@types'),
  ];
  output(process.execPath, join(root, 'node_modules/typescript/bin/tsc'), ...options, 'use.ts');
  assert.equal(output(process.execPath, 'use.js'), 'create 2 true usage function\n');
  assert(!existsSync(env.DATAPORTAL_HOME), 'The library made a state folder.');
}

await main(async () => {
  try {
    ensureBuilt(['main', 'types', 'renderer']);
    checkAudited();
    install();
    checkContents();
    checkTransfer();
    checkLibrary();
    await checkDrivers();
    await checkWindow();
    console.error('The package installs and runs.');
  } finally {
    rmSync(folder, { recursive: true });
  }
});
