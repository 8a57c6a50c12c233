import type { Command, CommanderError } from 'commander';
import { DataPortalError, type Failure, toFailure } from '../../../src-shared/errors.ts';
import { inWords } from '../../../src-shared/issues.ts';
import { InvalidInput } from '../../../src-shared/validate.ts';
import { repeated } from './options.ts';

/** The parser keeps an option's last value, so a second `--filter` would let through the rows that the first kept out. */
export function refuseRepeats(command: Command): void {
  for (const option of command.options.filter(({ required, parseArg }) => required && parseArg !== repeated)) {
    let given = false;
    command.on(`option:${option.name()}`, () => {
      if (given) throw new DataPortalError('usage', `${option.long} is given twice, and takes one value.`);
      given = true;
    });
  }
  command.commands.forEach(refuseRepeats);
}

export function usageFailure({ code, message }: CommanderError): Failure {
  const text = message
    .replace(/^error: /, '')
    .replaceAll('\n', ' ')
    // The value may be a password.
    .replace(/^(unknown option '[^=]*)=.*'/, "$1'")
    .replace(/[^.)]$/, '$&.');
  const advice =
    code === 'commander.excessArguments'
      ? ' Put a value that has spaces in quotes, and repeat an option for each of its values.'
      : '';
  return { kind: 'usage', message: `${text}${advice} See --help.` };
}

/** The options whose names are not those of their settings. */
const optionNames: Record<string, string> = {
  hostNames: 'hostName',
  keystoreFile: 'keystore',
  lockTimeoutSeconds: 'lockTimeout',
  maxBytesPerSecond: 'maxRate',
  maxLogGigabytes: 'maxLogSize',
  proofTimeoutSeconds: 'proofTimeout',
  timeoutSeconds: 'timeout',
};

/** An error of a command's action. A wrong setting is called by the command's option for it, if there is one. */
export function actionFailure(error: unknown, command?: Command): Failure {
  if (!(error instanceof InvalidInput)) return toFailure(error);
  const flagOf = (key: string): string | undefined =>
    command?.options.find((option) => !option.negate && option.attributeName() === (optionNames[key] ?? key))?.long;
  return { kind: error.kind, message: error.describe((key) => flagOf(key) ?? inWords(key)) };
}

/** A message may repeat a word that was given in the wrong place, and that word may be a URL with a password. */
export function withoutPasswords(failure: Failure, args: string[]): Failure {
  const logins = args.flatMap((word) => /:\/\/[^:/]*:.*@/s.exec(word) ?? []);
  return { ...failure, message: logins.reduce((text, login) => text.replaceAll(login, '://…@'), failure.message) };
}
