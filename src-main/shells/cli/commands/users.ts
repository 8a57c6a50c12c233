import type { Command } from 'commander';
import { command, commandGroup } from '../options.ts';
import { type JsonOption, listing, report } from '../output.ts';
import { withStore } from '../with-store.ts';

async function list(options: JsonOption): Promise<void> {
  const users = await withStore((store) => store.users.list());
  const rows = users.map(({ name, adHoc, definitions }) => [name, adHoc ? 'yes' : 'no', definitions.join(', ')]);
  report(options, { users }, listing(['NAME', 'AD HOC', 'DEFINITIONS'], rows, 'There are no users.'));
}

async function add(name: string, options: JsonOption & { adHoc?: boolean; keepPassword?: boolean }): Promise<void> {
  const password = options.keepPassword ? undefined : await (await import('../password.ts')).readPassword(name);
  await withStore(({ users }) => users.save({ name, password, adHoc: options.adHoc }));
  report(options, { name }, [`Stored the user "${name}".`]);
}

async function remove(names: string[], options: JsonOption): Promise<void> {
  await withStore(({ users }) => users.remove(names));
  const lines = names.map((name) => `Removed the user "${name}".`);
  report(options, { removed: names }, lines);
}

function associate(mode: 'grant' | 'revoke'): (user: string, names: string[], options: JsonOption) => Promise<void> {
  return async (user, definitions, options) => {
    await withStore(async ({ users }) => users.associate({ mode, users: await users.idsOf([user]), definitions }));
    const lines = definitions.map((name) => `"${user}" may ${mode === 'grant' ? 'now' : 'no longer'} run "${name}".`);
    report(options, { user, definitions }, lines);
  };
}

export function addUsers(program: Command): void {
  const group = commandGroup(program, 'users', 'say who may start transfers through a listener', [
    'dataportal users add reports',
    'dataportal users grant reports nightly',
  ]);
  command(group, 'list', 'list the users, with the definitions that they may run', true).action(list);
  command(group, 'add <NAME>', 'add or change a user; the password is typed, piped in or DATAPORTAL_PASSWORD')
    .option('--ad-hoc', 'allow transfers with explicit parameters')
    .option('--no-ad-hoc', 'allow only stored definitions (the default for a new user)')
    .option('--keep-password', "leave an existing user's password as it is")
    .action(add);
  command(group, 'remove <NAME...>', 'delete users').action(remove);
  command(group, 'grant <USER> <DEFINITION...>', 'let a user run definitions').action(associate('grant'));
  command(group, 'revoke <USER> <DEFINITION...>', 'take that away again').action(associate('revoke'));
}
