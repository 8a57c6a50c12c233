// Unpacks the SQL that Roundcube and Zabbix install themselves with, from Debian's packages. Nothing is installed.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { condaFolder } from './conda-packages.js';
import { run } from './fresh.js';

const PACKAGES = ['roundcube-core', 'zabbix-server-mysql', 'zabbix-server-pgsql'];

/** It holds what the packages put into /usr/share. */
export const applicationFolder = `${condaFolder}-applications`;

export function unpackApplicationSchemas() {
  if (existsSync(applicationFolder)) return;
  console.error(`Unpacking with apt-get, into ${applicationFolder}: ${PACKAGES.join(' ')}`);
  mkdirSync(dirname(applicationFolder), { recursive: true });
  const work = mkdtempSync(`${applicationFolder}-`);
  try {
    execFileSync('apt-get', ['download', '-qq', ...PACKAGES], { cwd: work, stdio: 'pipe' });
    for (const archive of readdirSync(work)) run('dpkg-deb', '--extract', join(work, archive), work);
    renameSync(join(work, 'usr/share'), applicationFolder);
  } catch (error) {
    console.error(`They could not be had, so their tests are skipped. ${/** @type {Error} */ (error).message}`);
  } finally {
    rmSync(work, { recursive: true });
  }
}
