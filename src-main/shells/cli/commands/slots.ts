import type { Command } from 'commander';
import { command, commandGroup, examples, lazyActions, transferOptions, wholeNumber } from '../options.ts';

const action = lazyActions(() => import('../logs.ts'));

export function addCutover(program: Command): void {
  const description = "a migration's last step: catch up, move the counters and verify; exits 1 on a difference";
  transferOptions(command(program, 'cutover [DEFINITION]', description))
    .option('--wait <SECONDS>', 'how long the source may still be written to (default: 60)', wholeNumber(0, 86_400))
    .option('--drop-slot', 'afterwards drop the replication slot and the publication, if the copy is the same')
    .option('-q, --quiet', 'show no progress')
    .addHelpText(
      'after',
      examples(
        'dataportal cutover --from mysql://reader@db1/shop --to postgres://me@db2/shop',
        'dataportal cutover migration --drop-slot',
      ),
    )
    .action(action('cutover'));
}

export function addSlots(program: Command): void {
  const group = commandGroup(program, 'slots', 'show or drop what a source keeps for --from-log', [
    'dataportal slots --from postgres://reader@db1/shop',
    'dataportal slots drop --all --from postgres://reader@db1/shop',
    'dataportal slots drop --definition replica',
  ]);
  const withSource = (target: Command): Command =>
    target.option('--from <URL>', 'the source').option('--definition <NAME>', "a definition's source and slot");
  withSource(command(group, 'list', 'list the replication slots, with the log that each holds', true)).action(
    action('list'),
  );
  withSource(command(group, 'drop [SLOT...]', 'drop slots and their publications; the next run compares every table'))
    .option('--all', "all of DataPortal's in the source database")
    .action(action('drop'));
}
