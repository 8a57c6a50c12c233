import { existsSync, statfsSync } from 'node:fs';
import type { ServerVendor } from './clients.ts';
import { dropRunDatabases, serverVariables } from './databases.ts';
import { missing } from './needs.ts';
import { optimisingLate } from './programs.ts';
import { openRunFolder } from './scratch.ts';
import { startServer } from './servers.ts';

async function provideServer(vendor: ServerVendor): Promise<() => Promise<void>> {
  const variable = serverVariables[vendor];
  if (process.env[variable]) return () => dropRunDatabases(vendor);
  const server = await startServer(
    vendor === 'mysql' && process.env.DATAPORTAL_TEST_PROGRAMS ? 'mysql-itself' : vendor,
  );
  process.env[variable] = server.url;
  return () => server.stop();
}

/** A test's processes end soon, so V8 should optimise only their hottest code, and not collect while they load. */
const SHORT_LIVED = [...optimisingLate(1_000_000), '--min-semi-space-size=4', '--initial-old-space-size=64'];

const MEMORY = '/dev/shm';
const MEMORY_NEEDED = 12e9;

/** A run writes and deletes many gigabytes, which is quicker in Linux's memory file system, if that has room. */
function keepFilesInMemory(): void {
  if (process.env.TMPDIR || !existsSync(MEMORY)) return;
  const { bavail, bsize } = statfsSync(MEMORY);
  if (bavail * bsize > MEMORY_NEEDED) process.env.TMPDIR = MEMORY;
}

/** Provides the servers and the scratch folder that a run's workers find in their environment. Gives the teardown. */
export async function setUpRun(): Promise<() => Promise<void>> {
  keepFilesInMemory();
  openRunFolder();
  // A test whose server stays away must not wait minutes for it.
  process.env.DATAPORTAL_RETRY_SECONDS = '2';
  // A run hashes and checks hundreds of passwords, which would take a tenth of a second each.
  process.env.DATAPORTAL_HASH_COST = '10';
  process.env.DATAPORTAL_TEST_RESIDENT ??= 'yes';
  process.env.DATAPORTAL_TEST_NODE_FLAGS ??= SHORT_LIVED.join(' ');
  // Tests reach only servers of their own, and Node would parse these certificates at every start.
  delete process.env.NODE_EXTRA_CA_CERTS;
  const vendors = (['postgres', 'mysql'] as const).filter((vendor) => !missing(vendor));
  const teardowns = await Promise.all(vendors.map(provideServer));
  return async () => void (await Promise.all(teardowns.map((teardown) => teardown())));
}
