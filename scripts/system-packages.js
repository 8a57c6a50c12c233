// Installs the Debian or Ubuntu packages that the tests need and this machine lacks.
import { existsSync, readFileSync } from 'node:fs';
import { hasPythonModule, motoModules } from './conda-packages.js';
import { run } from './fresh.js';
import { H2_JAR, findProgram, hasOdbcDriver, hasPostGis } from './programs.js';

/**
 * @param {string} command
 * @param {string[]} args
 */
function runAsRoot(command, ...args) {
  const line = ['DEBIAN_FRONTEND=noninteractive', command, ...args];
  if (process.getuid?.() === 0) run('env', ...line);
  else run('sudo', 'env', ...line);
}

/** @param {string[]} packages */
function aptInstall(packages) {
  console.error(`Installing with apt-get${process.getuid?.() === 0 ? '' : ', through sudo'}: ${packages.join(' ')}`);
  runAsRoot('apt-get', 'update', '-qq');
  runAsRoot(
    'apt-get',
    'install',
    '-qq',
    '--yes',
    '--no-install-recommends',
    '-o',
    'DPkg::Lock::Timeout=300',
    ...packages,
  );
}

/** @returns {'debian' | 'ubuntu' | undefined} */
export function distribution() {
  const release = existsSync('/etc/os-release') ? readFileSync('/etc/os-release', 'utf8') : '';
  return /** @type {const} */ (['ubuntu', 'debian']).find((name) =>
    new RegExp(`^ID(_LIKE)?=.*${name}`, 'm').test(release),
  );
}

/** @param {string[]} programs */
const lacks = (...programs) => !programs.every(findProgram);

/** Everything but Chromium, which is only looked for once Playwright is installed. */
export function installTestPrograms() {
  const libsecret = ['x86_64', 'aarch64'].some((cpu) => existsSync(`/usr/lib/${cpu}-linux-gnu/libsecret-1.so.0`));
  const wanted = {
    postgresql: lacks('initdb', 'postgres'),
    'postgresql-client': lacks('psql'),
    'postgresql-postgis': !hasPostGis(),
    'python3-django': !hasPythonModule('django'),
    'python3-psycopg2': !hasPythonModule('psycopg2'),
    'python3-mysqldb': !hasPythonModule('MySQLdb'),
    'python3-pil': !hasPythonModule('PIL'),
    pgbouncer: lacks('pgbouncer'),
    'mariadb-server': lacks('mariadbd', 'mariadb-install-db'),
    'mariadb-client': lacks('mariadb'),
    sqlite3: lacks('sqlite3'),
    'firebird3.0-server': lacks('firebird'),
    'firebird3.0-utils': lacks('isql-fb'),
    mdbtools: lacks('mdb-json'),
    'unixodbc-dev': !existsSync('/usr/include/sql.h'),
    'odbc-postgresql': !hasOdbcDriver('PostgreSQL Unicode'),
    libsqliteodbc: !hasOdbcDriver('SQLite3'),
    dbus: lacks('dbus-run-session', 'dbus-daemon'),
    'gnome-keyring': lacks('gnome-keyring-daemon'),
    'libsecret-1-0': !libsecret,
    'default-jdk-headless': lacks('keytool', 'javac'),
    'libh2-java': !existsSync(H2_JAR),
    sqlfluff: lacks('sqlfluff'),
    systemd: lacks('systemd-analyze'),
    openssl: lacks('openssl'),
    curl: lacks('curl'),
    // Debian's full Chromium would do too, but takes longer over every page.
    'chromium-headless-shell': distribution() === 'debian' && !lacks('chromium') && lacks('chromium-headless-shell'),
    'openssh-server': lacks('sshd', 'ssh-keygen'),
    ...Object.fromEntries(
      motoModules.map((name) => [`python3-${name}`, !lacks('micromamba') && !hasPythonModule(name)]),
    ),
    // The ODBC driver may have to compile, and on Node 20 the SQLite one.
    'build-essential': lacks('make', 'g++'),
    python3: lacks('python3'),
    ccache: lacks('ccache'),
  };
  const packages = Object.entries(wanted).flatMap(([name, absent]) => (absent ? [name] : []));
  if (packages.length > 0) aptInstall(packages);
}

export function installPatchelf() {
  if (lacks('patchelf')) aptInstall(['patchelf']);
}

export function installChromium() {
  if (distribution() === 'debian') return aptInstall(['chromium-headless-shell', 'fonts-liberation']);
  // Ubuntu's own Chromium is a snap.
  const libraries = distribution() === 'ubuntu' ? ['--with-deps'] : [];
  console.error(`Installing Playwright's Chromium${libraries.length > 0 ? ', and its libraries with apt-get' : ''}.`);
  run('npm', 'exec', '--', 'playwright', 'install', '--no-shell', ...libraries, 'chromium');
}
