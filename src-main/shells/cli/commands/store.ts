import type { Command } from 'commander';
import { counted } from '../../../../src-shared/wording.ts';
import { command, commandGroup } from '../options.ts';
import { type JsonOption, report } from '../output.ts';

const home = async (): Promise<string> => (await import('../../../platform/home.ts')).homeFolder();

async function move(url: string | undefined, options: JsonOption): Promise<void> {
  const { moveStore } = await import('../../../platform/store/move.ts');
  const { storeServer } = await import('../../../connectors/databases/postgres/store-server.ts');
  const server = storeServer(url ?? process.env.DATAPORTAL_STORE ?? '');
  const rows = await moveStore(await home(), server);
  const moved = `${counted(rows.definitions ?? 0, 'definition')}, ${counted(rows.runs ?? 0, 'run')} and all else`;
  report(options, { store: server.place, rows }, [
    `Copied ${moved} to ${server.place}.`,
    'From now on, start DataPortal with that URL in DATAPORTAL_STORE, and with this DATAPORTAL_KEY.',
  ]);
}

async function keyToFile(options: JsonOption): Promise<void> {
  const folder = await home();
  const { writeKeyFile } = await import('../../../platform/store/key.ts');
  const db = await (await import('../../../platform/store/sqlite.ts')).openSqlite(folder);
  const file = await writeKeyFile(db, folder).finally(() => db.destroy());
  report(options, { file }, [`The key is now also in ${file}.`]);
}

export function addStore(program: Command): void {
  const group = commandGroup(program, 'store', "move this installation's state, or its key", [
    'dataportal store move postgres://dataportal@db1/dataportal',
  ]);
  command(
    group,
    'move [URL]',
    'copy it into a PostgreSQL database, for several machines (default: DATAPORTAL_STORE)',
  ).action(move);
  command(
    group,
    'key-to-file',
    'put the key in the state folder, for a service or cron, which have no keychain',
  ).action(keyToFile);
}
