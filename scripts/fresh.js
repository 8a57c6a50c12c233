// Installs packages and builds, each only when its result is missing or stale. Needs nothing but Node and npm.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

/**
 * Runs a command in the project's folder, and throws when it fails.
 * @param {string} command
 * @param {string[]} args
 */
export function run(command, ...args) {
  const options = /** @type {const} */ ({ cwd: root, stdio: 'inherit' });
  const line = [command, ...args].join(' ');
  // On Windows npm is a batch file, which only a shell can start.
  const { status } =
    process.platform === 'win32' && command === 'npm'
      ? spawnSync(line, { ...options, shell: true })
      : spawnSync(command, args, options);
  if (status !== 0) throw new Error(`"${line}" failed.`);
}

/**
 * When a file, or anything but a test in a folder, last changed; 0 when it does not exist.
 * @param {string} path
 * @returns {number}
 */
function changedAt(path) {
  const stats = statSync(join(root, path), { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats?.mtimeMs ?? 0;
  const names = readdirSync(join(root, path)).filter((name) => !name.includes('.test.'));
  return Math.max(stats.mtimeMs, ...names.map((name) => changedAt(join(path, name))));
}

const common = ['src-shared', 'package.json', 'package-lock.json', 'tsconfig.json'];
const parts = {
  main: { output: 'dist/cli.js', inputs: [...common, 'src-main', 'tsdown.config.ts'] },
  types: {
    output: 'dist/library.d.ts',
    inputs: [...common, 'src-main', 'tsdown.types.config.ts', 'tsconfig.source.json'],
  },
  renderer: { output: 'dist/renderer/index.html', inputs: [...common, 'src-renderer', 'assets', 'vite.config.ts'] },
};

/** @param {(keyof typeof parts)[]} names */
export function ensureBuilt(names = ['main', 'renderer']) {
  for (const name of names) {
    const { output, inputs } = parts[name];
    if (changedAt(output) > Math.max(...inputs.map(changedAt))) continue;
    console.error(`Building ${output}…`);
    run('npm', 'run', '--silent', `build:${name}`);
  }
}

/**
 * The packages that a lock file lists, by their folder.
 * @param {string} path
 */
export function lockedPackages(path) {
  if (!existsSync(join(root, path))) return {};
  /** @type {unknown} */
  const lock = JSON.parse(readFileSync(join(root, path), 'utf8'));
  return /** @type {{ packages: Record<string, { version: string, optional?: boolean, dev?: boolean }> }} */ (lock)
    .packages;
}

export function ensurePackages() {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
  if (major < 20 || (major === 20 && minor < 19)) {
    throw new Error(`DataPortal needs Node 20.19 or later, and this is ${process.versions.node}.`);
  }

  const installed = lockedPackages('node_modules/.package-lock.json');
  const stale = Object.entries(lockedPackages('package-lock.json')).some(
    ([folder, { version, optional }]) => folder !== '' && !optional && installed[folder]?.version !== version,
  );
  if (stale) {
    console.error('Installing packages…');
    // Every native package comes prebuilt, except the one below, which only Node 20 loads.
    run(
      'npm',
      'install',
      '--no-save',
      '--ignore-scripts',
      '--include=dev',
      '--include=optional',
      '--no-audit',
      '--no-fund',
      '--loglevel=error',
    );
  }
}

/** The packages, and the SQLite driver where that has to compile. */
export function ensureInstalled() {
  ensurePackages();
  const driver = 'node_modules/better-sqlite3-node20';
  if (Number(process.versions.napi) >= 10 || existsSync(join(root, driver, 'build/Release/better_sqlite3.node')))
    return;
  console.error('Setting up the SQLite driver. Where it has to compile, this takes a minute or two…');
  try {
    run('npm', 'rebuild', 'better-sqlite3-node20', '--loglevel=silent');
  } catch (cause) {
    throw new Error(
      'The SQLite driver did not compile. Use Node 22.14 or later, or install Python, make and a C++ compiler.',
      { cause },
    );
  }
}

/**
 * Runs a script's body. A failure is one line and exit status 1.
 * @param {() => Promise<void> | void} body
 */
export async function main(body) {
  try {
    await body();
  } catch (error) {
    console.error(error instanceof Error ? error.message : error);
    process.exitCode = 1;
  }
}
