import type { Command } from 'commander';
import { command, examples, lazyActions, wholeNumber } from '../options.ts';

const action = lazyActions(() => import('../feeds.ts'));

const sources = `
A feed is a definition whose source is one of these, with its settings after the "?" or "#":
  feed://FOLDER?pattern=*.csv
  feed+https://host/orders.csv#folder=FOLDER
  s3://bucket/subfolder?folder=FOLDER&region=eu-west-1&accessKeyId=KEY
  sftp://user@host/outbox/*.csv?folder=FOLDER`;

export function addFeeds(program: Command): void {
  const group = program
    .command('feeds')
    .description("verify a feed's schema, change its settings, read its log")
    .addHelpText('after', sources)
    .addHelpText(
      'after',
      examples(
        'dataportal definitions add orders --from feed://drop --to shop.db',
        'dataportal feeds schema orders > schema.json',
        'dataportal feeds verify orders schema.json',
        'dataportal feeds set orders watch=true primaryKey=id',
        'dataportal run orders',
      ),
    );
  command(group, 'schema <NAME>', "print the feed's schema as JSON; without one, discover it")
    .option('--discover', 'discover it from the files even if the feed has one')
    .action(action('printSchema'));
  command(
    group,
    'verify <NAME> [FILE]',
    'mark a schema as verified: that in FILE (- is standard input), or the one that "schema" prints',
  ).action(action('verifySchema'));
  command(
    group,
    'set <NAME> [SETTING=VALUE...]',
    'change settings, an empty value restoring the default; or list them',
  ).action(action('changeSettings'));
  command(group, 'log <NAME>', "print the end of the feed's log")
    .option('--lines <COUNT>', 'how many lines', wholeNumber(1, 100_000), 50)
    .action(action('printLog'));
}
