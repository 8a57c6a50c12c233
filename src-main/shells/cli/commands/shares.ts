import { type Command, Option } from 'commander';
import { command, commandGroup, lazyActions, repeated } from '../options.ts';

const action = lazyActions(() => import('../shares.ts'));

const loadTypes = `
Load types:
  clone      structure and types as they are (the default without --column)
  copy       all rows replaced; columns may be changed (the default with it)
  automatic  rows whose --cursor has passed the last run's highest value
  manual     rows whose --cursor lies in the last --period

--column rules: as=NAME, type=TYPE, nullable=true|false, default=VALUE, ignore`;

const SECRET_FILE = [
  '--secret-file <FILE>',
  "write the reader's secret to this new file instead of printing it",
] as const;

const FORGET = ['--forget', 'leave the server as it is, for one that is gone'] as const;

export function addShares(program: Command): void {
  const group = commandGroup(
    program,
    'shares',
    'give a BI tool read-only access to chosen tables, in a workspace of their own',
    [
      'dataportal shares create Sales --from shop.db --to postgres://admin@db2/sales',
      'dataportal shares add Sales customers --column email:ignore',
      'dataportal shares add Sales orders --load automatic --cursor placed_at',
      'dataportal shares run Sales',
      'dataportal shares add Sales customers --allow phone',
    ],
  );
  command(group, 'list', 'list the shares and their workspaces', true).action(action('list'));
  command(group, 'show <NAME>', "show a share's connection details and tables").action(action('show'));
  command(group, 'create <NAME>', "set up a reader's credentials, and create a read-only workspace")
    .option('--from <URL>', 'the source')
    .option(
      '--to <URL>',
      "a server, with a login that may create databases and logins, and the workspace's name as its database (default: a SQLite snapshot)",
    )
    .addOption(
      new Option('--workspace <WORKSPACE>', 'use a workspace that exists, and its credentials').conflicts([
        'to',
        'secretFile',
      ]),
    )
    .option(...SECRET_FILE)
    .action(action('create'));
  command(group, 'add <NAME> <TABLE...>', 'add tables, * and ? being wildcards, or change their settings')
    .addOption(
      new Option('--load <TYPE>', 'the load type; see below').choices(['clone', 'copy', 'automatic', 'manual']),
    )
    .option('--as <NAME>', 'the name of the one table in the workspace')
    .option('--cursor <COLUMN>', 'the column that an incremental load goes by')
    .option('--period <SPAN>', 'manual: a span such as "7 days"')
    .option('--filter <SQL>', 'only the rows that meet this condition')
    .option('--column <COLUMN:RULE>', 'a rule for one column; repeatable', repeated)
    .option('--allow <COLUMN>', 'share a column that is new at the source, or was ignored; repeatable', repeated)
    .addHelpText('after', loadTypes)
    .action(action('add'));
  command(group, 'import <NAME> <DEFINITION>', "add all of a definition's tables, with their settings").action(
    action('importFrom'),
  );
  command(group, 'remove <NAME> <TABLE...>', 'stop sharing tables, and remove them from the workspace').action(
    action('remove'),
  );
  command(group, 'run <NAME> [TABLE...]', 'load all tables, or these')
    .option('-q, --quiet', 'show no progress')
    .action(action('run'));
  command(group, 'clean <NAME>', 'remove the loaded tables, and reset their watermarks').action(action('clean'));
  command(group, 'copy <NAME> <NEW>', 'make a second configuration on the same workspace and credentials').action(
    action('copy'),
  );
  command(group, 'reset <NAME>', "replace the reader's credentials, and end its connections")
    .option(...SECRET_FILE)
    .action(action('reset'));
  command(group, 'login <NAME>', "change the owner's login to the workspace's server")
    .option('--to <URL>', 'the server, with the new login')
    .action(action('login'));
  command(group, 'delete <NAME>', 'delete a configuration and its tables')
    .option(...FORGET)
    .action(action('deleteOne'));
  command(group, 'remove-workspace <WORKSPACE>', "remove a workspace, its reader's login and all its configurations")
    .option(...FORGET)
    .action(action('dropWorkspace'));
}
