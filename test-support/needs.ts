import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { applicationFolder } from '../scripts/application-schemas.js';
import { H2_JAR, findProgram, hasOdbcDriver, hasPostGis } from '../scripts/programs.js';
import { hasCondaPackages, hasPythonModule, motoModules } from '../scripts/conda-packages.js';
import { serverVariables } from './databases.ts';

const installed = (...programs: string[]) => programs.every(findProgram);

const needs = {
  postgres: {
    what: 'PostgreSQL (initdb, postgres, psql)',
    met: () => installed('psql') && (!!process.env[serverVariables.postgres] || installed('initdb', 'postgres')),
  },
  postgis: { what: 'PostGIS (postgresql-postgis)', met: hasPostGis },
  applications: {
    what: "Roundcube's and Zabbix's schemas, from the system's packages",
    met: () => existsSync(applicationFolder),
  },
  django: {
    what: "Debian's Django, with its drivers and Pillow",
    met: () => ['django', 'psycopg2', 'MySQLdb', 'PIL'].every(hasPythonModule),
  },
  pgbouncer: { what: 'PgBouncer (pgbouncer, pgbench)', met: () => installed('pgbouncer', 'pgbench') },
  mysql: {
    what: 'MariaDB (mariadb-install-db, mariadbd, mariadb)',
    met: () =>
      installed('mariadb') && (!!process.env[serverVariables.mysql] || installed('mariadb-install-db', 'mariadbd')),
  },
  sqlite: { what: "SQLite's own client (sqlite3)", met: () => installed('sqlite3') },
  keychain: {
    what: 'a throwaway keychain (dbus-run-session, gnome-keyring-daemon)',
    met: () => installed('dbus-run-session', 'gnome-keyring-daemon'),
  },
  systemd: { what: "systemd's checker (systemd-analyze)", met: () => installed('systemd-analyze') },
  java: { what: 'a JDK (keytool)', met: () => installed('keytool') },
  h2: { what: 'the H2 database (libh2-java)', met: () => installed('java') && existsSync(H2_JAR) },
  firebird: { what: 'Firebird (firebird, isql-fb)', met: () => installed('firebird', 'isql-fb') },
  odbc: {
    what: 'ODBC drivers for PostgreSQL and SQLite, and the odbc package built against unixodbc-dev',
    met: () =>
      hasOdbcDriver('PostgreSQL Unicode') && hasOdbcDriver('SQLite3') && existsSync('node_modules/odbc/lib/bindings'),
  },
  mdbtools: { what: 'mdbtools (mdb-json)', met: () => installed('mdb-json') },
  sqlfluff: { what: 'a T-SQL grammar (sqlfluff)', met: () => installed('sqlfluff') },
  sftp: { what: 'OpenSSH (sshd, ssh-keygen)', met: () => installed('sshd', 'ssh-keygen') },
  s3: {
    what: 'moto, from conda-forge through micromamba',
    met: () => hasCondaPackages() && motoModules.every(hasPythonModule),
  },
  opensearch: {
    what: 'OpenSearch, from conda-forge through micromamba',
    met: () => hasCondaPackages() && installed('java'),
  },
  samples: {
    what: 'the sample databases (DATAPORTAL_SAMPLES)',
    met: () => existsSync(process.env.DATAPORTAL_SAMPLES ?? ''),
  },
};

export type Need = keyof typeof needs;
export const allNeeds = Object.keys(needs) as Need[];

/** Stand-ins for servers that cannot run here. `.ci/run` leaves their tests to `.ci/long`. */
const standIns: Need[] = ['h2', 'sqlfluff', 's3', 'opensearch'];

/** For `describe.skipIf(missing('postgres', 'samples'))`. The run's set-up names whatever is missing. */
export function missing(...wanted: Need[]): boolean {
  const isLeftOut = (need: Need) => process.env.DATAPORTAL_TEST_LONG === 'no' && standIns.includes(need);
  return wanted.some((need) => isLeftOut(need) || !needs[need].met());
}

/** Names what tests will be skipped for. Under CI=true that is a failure, but for samples declared to be "none", for conda-forge's servers without micromamba, and for the applications, which not every release packages. */
export function reportSkips(absent: string[]): void {
  if (absent.length === 0) return;
  const list = absent.map((what) => `  - ${what}\n`).join('');
  const excused = (what: string) =>
    what === needs.applications.what ||
    (what === needs.samples.what && process.env.DATAPORTAL_SAMPLES === 'none') ||
    (what.includes('micromamba') && !installed('micromamba'));
  if (process.env.CI === 'true' && !absent.every(excused)) throw new Error(`CI=true, and the tests lack:\n${list}`);
  console.warn(`Skipping the tests that need:\n${list}"npm run test:all" installs the programs.`);
}

export function describeMissing(wanted: Need[]): string[] {
  return wanted.filter((need) => !needs[need].met()).map((need) => needs[need].what);
}

/** A file of the sample databases, e.g. `samplePath('chinook/Chinook_Sqlite.sqlite')`. */
export function samplePath(name: string): string {
  return join(process.env.DATAPORTAL_SAMPLES ?? '', name);
}
