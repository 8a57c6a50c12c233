import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Permissions } from '../../../src-shared/effects.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { nameStyles } from '../../../src-shared/name-styles.ts';
import type { LoadOptions, Transfer } from '../../../src-shared/transfer.ts';
import type { JsonOption } from './output.ts';

/** The parser of an option that may be given several times. */
export function repeated(value: string, earlier: string[] | false = []): string[] {
  return [...(earlier || []), value];
}

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

function seconds(text: string): number {
  if (Number(text) > 0 && Number(text) <= 3600) return Number(text);
  throw new InvalidArgumentError('Give a number of seconds, above 0 and up to 3600.');
}

function gigabytes(text: string): number {
  if (Number(text) > 0 && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError('Give a number of gigabytes above 0, such as 10 or 0.5.');
}

function rate(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([KMG]?)B?(?:\/s)?$/i.exec(text) ?? [];
  const bytes = Number(amount) * 1000 ** ['', 'K', 'M', 'G'].indexOf(unit.toUpperCase());
  if (bytes >= 10_000) return bytes;
  throw new InvalidArgumentError('Give bytes a second, such as 500KB or 5MB, and at least 10KB.');
}

/** The parser would hand a misspelt command to the group's default one, as an argument too many. */
function refuseUnknownCommand(group: Command): void {
  const [word = '-'] = group.args;
  const names = group.commands.map((each) => each.name());
  if (word.startsWith('-') || names.includes(word)) return;
  throw new DataPortalError('usage', `"${group.name()}" has no command "${word}". It has ${names.join(', ')}.`);
}

/** A subcommand. Each takes `--json`. */
export function command(parent: Command, nameAndArguments: string, description: string, isDefault = false): Command {
  if (isDefault) parent.hook('preSubcommand', refuseUnknownCommand);
  return parent
    .command(nameAndArguments, { isDefault })
    .description(description)
    .option('--json', 'print the result, or the failure, as JSON');
}

type Actions<Name extends string> = Record<Name, (...args: never[]) => Promise<void>>;

/** Makes actions that load their module when they are called, since `--help` does without the store and the drivers. */
export function lazyActions<Name extends string>(
  load: () => Promise<Actions<Name>>,
): (name: Name) => (...args: unknown[]) => Promise<void> {
  return (name) =>
    async (...args) =>
      (await load())[name](...(args as never[]));
}

/** A command that only holds others. `usage` has the examples that end its help. */
export function commandGroup(program: Command, name: string, description: string, usage: string[]): Command {
  return program
    .command(name)
    .description(description)
    .addHelpText('after', examples(...usage));
}

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;
}

/** The options that have the names and the values of a transfer's own settings. */
type Settings = Pick<
  Transfer,
  'query' | 'fromLog' | 'follow' | 'restructure' | 'fireTriggers' | 'tablesOnly' | 'withCode' | 'verify' | 'streams'
>;

export interface TransferOptions extends JsonOption, Permissions, Settings, Omit<LoadOptions, 'mode'> {
  from?: string;
  to?: string;
  file?: string;
  table?: string[];
  /** These four are false where an edit takes them back. */
  exclude?: string[] | false;
  toSchema?: string | false;
  names?: string | false;
  cast?: string[] | false;
  filter?: string;
  as?: string;
  shape?: string[];
  column?: string[];
  declare?: string[];
  param?: string[];
  mode?: string;
  maxLogSize?: number;
  lockTimeout?: number;
  proofTimeout?: number;
  maxRate?: number;
}

const reference = `
URLs: postgres://user@host:port/database, mysql://…, portal://host:port/Name
  (portals:// for TLS), or a file such as shop.db. A password that a URL leaves
  out is read from DATAPORTAL_FROM_PASSWORD or DATAPORTAL_TO_PASSWORD.
  saved://NAME/DATABASE takes the server and login of a saved connection.

--shape rules:  as=NAME, filter=SQL, mode=MODE, key=COLUMN, cursor=COLUMN,
                look-back=SPAN, period=SPAN, start=VALUE, end=VALUE
--column rules: as=NAME, type=TYPE, nullable=true|false, default=VALUE, ignore,
                on-misfit=fail|null|strip
  Give one rule at a time. Put a column name that has a dot in double quotes.

A destination type, in --cast or type=, may say how to read the values:
  timestamptz using unix seconds        interval using microseconds
  date using pattern dd/MM/yyyy         timestamptz using zone Europe/Berlin
  text using encoding windows-1252`;

const modes = `
Modes:
  snapshot      replace the tables, structure and rows (the default)
  sync          make the tables equal to the source, writing only what differs
  replace-rows  replace the rows, keeping the existing structure
  append        add the rows
  upsert        add or update rows by key
  incremental   rows whose --cursor has passed the last run's highest value
  period        rows whose --cursor lies in the last --period
  date-range    replace the rows whose --cursor is from --start up to --end`;

/** The options that say what is read, and what it becomes. */
function selectionOptions(target: Command): Command {
  return target
    .optionsGroup('Source and destination:')
    .option('--from <URL>', 'the source; - or jsonl://- is standard input')
    .option('--to <URL>', 'the destination; - or jsonl://- is standard output')
    .option('--file <FILE>', 'the whole transfer as JSON; other options override it')
    .optionsGroup('Shaping:')
    .option('--table <NAME>', 'a table or view, * and ? being wildcards; repeatable (default: every table)', repeated)
    .option('--exclude <PATTERN>', 'tables and views to leave out; repeatable', repeated)
    .addOption(new Option('--query <SQL>', 'a read-only query instead of tables').conflicts('table'))
    .option('--filter <SQL>', 'only the rows of each --table that meet this condition')
    .option('--as <NAME>', 'the name that the query, or the one table, gets')
    .option('--to-schema <NAME>', "the destination's schema for every table (default: the login's own)")
    .addOption(new Option('--names <STYLE>', 'respell the names of tables, columns and keys').choices(nameStyles))
    .option('--cast <SOURCE TYPE=DESTINATION TYPE>', 'the type for all columns of a type; repeatable', repeated)
    .option('--shape <TABLE:RULE>', 'a rule for a table, with wildcards; repeatable', repeated)
    .option('--column <TABLE.COLUMN:RULE>', 'a rule for a column, with wildcards; repeatable', repeated)
    .option('--declare <NAME:TYPE[=DEFAULT]>', 'a text, number or date parameter, used as :NAME; repeatable', repeated)
    .option('--param <NAME=VALUE>', "a parameter's value, text unless declared; repeatable", repeated)
    .optionsGroup('Options:')
    .addHelpText('after', reference);
}

/** The options that may differ in one run of a stored definition. */
export function safetyOptions(target: Command): Command {
  return target
    .optionsGroup('Safety:')
    .option('--replace-existing', 'allow overwriting tables in the way that this transfer did not write')
    .option('--remove-others', 'also remove every other table from the schemas that the transfer writes')
    .option('--drop-columns', 'allow losing the values of columns that someone added to the copy')
    .option('--allow-empty', 'allow a source whose tables are all empty to empty the copy')
    .option('--restructure', "add and widen an existing table's columns when they do not match")
    .option('--fire-triggers', "let the destination's triggers fire for loaded rows, and keep what they write")
    .option('--verify', 'compare the copy with the source by content before it goes live')
    .option(
      '--no-verify',
      'check only the row counts (the default, but for a destination that is untested on its real system)',
    )
    .option('--lock-timeout <SECONDS>', "how long to wait for the destination's readers (default: 15)", seconds)
    .option('--proof-timeout <SECONDS>', 'how long proving a translated view or check may take (default: 30)', seconds)
    .option('--streams <N>', 'read and load over this many connections at most, from 1 to 8', wholeNumber(1, 8))
    .option('--max-rate <BYTES>', "read the source's rows no faster than this a second, such as 5MB", rate)
    .optionsGroup('Options:');
}

/** Everything that a `Transfer` holds. */
export function transferOptions(target: Command): Command {
  selectionOptions(target)
    .optionsGroup('Loading:')
    .option('--mode <MODE>', 'how rows reach the tables; see below')
    .option('--key <COLUMN>', 'a column that identifies rows; repeatable (default: the primary key)', repeated)
    .option('--cursor <COLUMN>', 'the column that incremental, period and date-range go by')
    .option('--look-back <SPAN>', 'incremental: how far back to read again, such as "10 minutes"')
    .option('--trust-cursor', 'incremental: skip the check for missing rows behind the look-back')
    .option('--period <SPAN>', 'period: a span such as "7 days"')
    .option('--start <VALUE>', 'date-range: the first value inside; incremental: the start date')
    .option('--end <VALUE>', 'date-range: the first value past the range')
    .option('--from-log', "sync: take the changes from the source's log (PostgreSQL, MySQL, MariaDB)")
    .option('--follow', 'with --from-log: keep applying changes until stopped')
    .option('--max-log-size <GB>', 'with --from-log: give up a slot that holds more log (default: 10)', gigabytes)
    .option('--tables-only', 'carry no views, routines, triggers or other such objects, and translate no SQL')
    .option('--with-code', 'take such objects from a Portal or an agent too; their code runs as your login')
    .addHelpText('after', modes);
  return safetyOptions(target);
}
