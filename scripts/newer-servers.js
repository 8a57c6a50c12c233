// Unpacks PostgreSQL 18 and MySQL from Debian unstable into a cache folder. Nothing is installed on the system.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { condaFolder } from './conda-packages.js';
import { run } from './fresh.js';

const PACKAGES = ['postgresql-18', 'postgresql-client-18', 'mysql-server-core'];
const KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg';

const folder = `${condaFolder}-newer`;
const postgresPrograms = join(folder, 'usr/lib/postgresql/18/bin');
const finished = join(folder, 'finished');

/**
 * @param {string} command
 * @param {string[]} args
 */
const outputOf = (command, ...args) => execFileSync(command, args, { encoding: 'utf8' }).trim();

/**
 * Downloads the packages and all that they depend on, from the system's own mirror, with a private apt state.
 * @param {string} state
 */
function download(state) {
  const [mirror] = outputOf('apt-get', 'indextargets', '--format', '$(REPO_URI)', 'Label: Debian').split('\n');
  if (!mirror) throw new Error('apt knows no Debian mirror. Run "apt-get update" on Debian first.');
  for (const name of ['lists', 'archives']) mkdirSync(join(state, name, 'partial'), { recursive: true });
  writeFileSync(join(state, 'status'), '');
  writeFileSync(join(state, 'sources.list'), `deb [signed-by=${KEYRING}] ${mirror} unstable main\n`);
  const options = Object.entries({
    'Dir::Etc::sourcelist': join(state, 'sources.list'),
    'Dir::Etc::sourceparts': '-',
    'Dir::State::lists': join(state, 'lists'),
    'Dir::State::status': join(state, 'status'),
    'Dir::Cache': state,
    'Debug::NoLocking': 'true',
  }).map(([name, value]) => `-o${name}=${value}`);
  run('apt-get', ...options, '-qq', 'update');
  run('apt-get', ...options, '-qq', 'install', '--download-only', '--no-install-recommends', ...PACKAGES);
  const archives = join(state, 'archives');
  return readdirSync(archives).flatMap((name) => (name.endsWith('.deb') ? [join(archives, name)] : []));
}

/**
 * Points a program at the unpacked loader and libraries, which are newer than the system's.
 * @param {string} program
 */
function relink(program) {
  const libraries = join(folder, 'usr/lib', `${outputOf('uname', '-m')}-linux-gnu`);
  const loader = join(libraries, basename(outputOf('patchelf', '--print-interpreter', program)));
  run('patchelf', '--set-interpreter', loader, '--force-rpath', '--set-rpath', libraries, program);
}

/** Gives a folder of programs for each server, for `DATAPORTAL_TEST_PROGRAMS`. */
export function unpackNewerServers() {
  const mysqlPrograms = join(folder, 'usr/lib/mysql/bin');
  if (!existsSync(finished)) {
    console.error(`Unpacking from Debian unstable, into ${folder}: ${PACKAGES.join(' ')}`);
    rmSync(folder, { recursive: true, force: true });
    const state = join(folder, 'apt');
    for (const archive of download(state)) run('dpkg-deb', '--extract', archive, folder);
    rmSync(state, { recursive: true });
    for (const name of readdirSync(postgresPrograms)) relink(join(postgresPrograms, name));
    // The other programs beside mysqld must stay off the tests' path.
    run('install', '-D', join(folder, 'usr/sbin/mysqld'), join(mysqlPrograms, 'mysqld'));
    relink(join(mysqlPrograms, 'mysqld'));
    writeFileSync(finished, '');
  }
  return [postgresPrograms, mysqlPrograms];
}
