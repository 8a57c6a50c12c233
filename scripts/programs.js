import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';

/** Where Debian's libh2-java puts the H2 database. */
export const H2_JAR = '/usr/share/java/h2.jar';

/** Debian keeps PostgreSQL's server programs off the PATH, in one folder a version. Newest first. */
function postgresFolders() {
  const base = '/usr/lib/postgresql';
  const versions = existsSync(base) ? readdirSync(base).sort((a, b) => Number(b) - Number(a)) : [];
  return versions.map((version) => join(base, version, 'bin'));
}

/**
 * The full path of an installed program. The folders in DATAPORTAL_TEST_PROGRAMS come first.
 * @param {string} name
 */
export function findProgram(name) {
  const preferred = process.env.DATAPORTAL_TEST_PROGRAMS?.split(delimiter) ?? [];
  const folders = [...preferred, ...postgresFolders(), ...(process.env.PATH ?? '').split(delimiter), '/usr/sbin'];
  return folders
    .map((folder) => resolve(folder, name))
    .find((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
}

/** Debian builds PostGIS for each version of PostgreSQL, and puts it beside that version's own extensions. */
export function hasPostGis() {
  const version = /\/postgresql\/(\d+)\//.exec(findProgram('postgres') ?? '')?.[1];
  return (
    !process.env.DATAPORTAL_TEST_PROGRAMS && existsSync(`/usr/share/postgresql/${version}/extension/postgis.control`)
  );
}

/**
 * Ubuntu's chromium-browser only starts a snap, which cannot run in a container or read the tests' temporary files.
 * @param {string} path
 */
function isSnap(path) {
  if (realpathSync(path).endsWith('/snap')) return true;
  return statSync(path).size < 65536 && readFileSync(path, 'utf8').includes('/snap/bin/');
}

/** The Chromium that tests drive: DATAPORTAL_TEST_CHROMIUM, else the system's, else Playwright's own. */
export async function findChromium() {
  if (process.env.DATAPORTAL_TEST_CHROMIUM) return process.env.DATAPORTAL_TEST_CHROMIUM;
  const system = ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome']
    .map(findProgram)
    .find((path) => path && !isSnap(path));
  if (system) return system;
  const own = (await import('@playwright/test')).chromium.executablePath();
  return existsSync(own) ? own : undefined;
}

/**
 * Whether unixODBC knows a driver.
 * @param {string} name
 */
export function hasOdbcDriver(name) {
  return existsSync('/etc/odbcinst.ini') && readFileSync('/etc/odbcinst.ini', 'utf8').includes(`[${name}]`);
}
