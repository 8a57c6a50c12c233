import type { Command } from 'commander';
import { command, examples, lazyActions } from '../options.ts';

const action = lazyActions(() => import('../connections.ts'));

const usage = `
A transfer names a connection as saved://NAME, or as saved://NAME/DATABASE for
another database than the connection's own. A password that the URL leaves out
is read from DATAPORTAL_CONNECTION_PASSWORD, or set afterwards with "password".
${examples(
  'dataportal connections add warehouse postgres://loader@db2',
  'dataportal connections password warehouse',
  'dataportal transfer --from shop.db --to saved://warehouse/shop',
)}`;

export function addConnections(program: Command): void {
  const group = program
    .command('connections')
    .description('save a server and its login once, for any number of transfers')
    .addHelpText('after', usage);
  command(group, 'list', 'list the saved connections, with what uses them', true).action(action('list'));
  command(group, 'add <NAME> <URL>', 'save a connection').action(action('add'));
  command(group, 'edit <NAME> <URL>', 'change its server or login, for all that uses it').action(action('edit'));
  command(group, 'password <NAME>', 'change its password, which is typed, piped in or DATAPORTAL_PASSWORD')
    .option('--secret <FIELD>', 'another of its secrets, such as sshPassword')
    .action(action('password'));
  command(group, 'rename <NAME> <NEW_NAME>', 'rename it, in all that uses it too').action(action('rename'));
  command(
    group,
    'adopt <NAME>',
    'use it in the definitions and DataSources that have the same server and login',
  ).action(action('adopt'));
  command(group, 'test <NAME>', 'connect; NAME/DATABASE tries that database').action(action('test'));
  command(group, 'remove <NAME...>', 'delete connections that nothing uses').action(action('remove'));
}
