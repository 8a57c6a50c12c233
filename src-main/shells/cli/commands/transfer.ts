import type { Command } from 'commander';
import { command, examples, repeated, safetyOptions, transferOptions, wholeNumber } from '../options.ts';
import type { RunOptions, VerifyOptions } from '../perform.ts';

const load = (): Promise<typeof import('../perform.ts')> => import('../perform.ts');

function runOptions(target: Command): Command {
  return target
    .option('--dry-run', 'print the plan, and change nothing')
    .option('--save-left-out <FILE>', "write the source's SQL that is not carried to a file, with the reasons")
    .option('--reset-watermarks', 'incremental and --from-log: forget how far earlier runs came')
    .option('-q, --quiet', 'show no progress');
}

export function addTransfer(program: Command): void {
  runOptions(transferOptions(command(program, 'transfer', 'copy a database, some of its tables or a query')))
    .addHelpText(
      'after',
      examples(
        'dataportal transfer --from mysql://reader@db1/shop --to postgres://me@db2/shop',
        'dataportal transfer --from shop.db --to copy.db --table "order*" --verify',
        'dataportal transfer --from shop.db --to parquet://export',
        'dataportal transfer --from shop.db --table orders --to jsonl://- | jq .total',
        'dataportal transfer --from shop.db --to copy.db --table orders \\',
        '  --mode incremental --cursor changed_at --column orders.note:ignore',
        'dataportal transfer --from shop.db --to copy.db --as recent \\',
        '  --query "SELECT * FROM orders WHERE placed >= :Since" --param Since=2025-01-01',
      ),
    )
    .action(async (options: RunOptions) => (await load()).transferOnce(options));
}

export function addVerify(program: Command): void {
  transferOptions(command(program, 'verify [DEFINITION]', 'compare a copy with its source; exits 1 if they differ'))
    .option(
      '--max-differences <COUNT>',
      'how many differing rows --json lists (default: 100000)',
      wholeNumber(0, 10_000_000),
    )
    .option('--differences <FILE>', 'write every differing row to a file, as a line of JSON')
    .option('-q, --quiet', 'show no progress')
    .addHelpText(
      'after',
      examples('dataportal verify --from mysql://reader@db1/shop --to shop.db', 'dataportal verify nightly'),
    )
    .action(async (name: string | undefined, options: VerifyOptions) => (await load()).verify(name, options));
}

export function addRun(program: Command): void {
  runOptions(safetyOptions(command(program, 'run <NAME>', 'run a stored definition')))
    .option('--param <NAME=VALUE>', "a parameter's value; repeatable", repeated)
    .option('--follow', 'for a sync from the log: keep applying changes until stopped')
    .option('--no-follow', 'end once the copy has caught up, though the definition follows')
    .addHelpText('after', examples('dataportal run nightly', 'dataportal run ledger --param Since=2025-01-01 --json'))
    .action(async (name: string, options: RunOptions) => (await load()).runDefinition(name, options));
}
