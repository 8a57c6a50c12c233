import type { Command, CommanderError } from 'commander';
import { DataPortalError, type Failure } from '../../../src-shared/errors.ts';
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

/** A message may repeat a word that was given in the wrong place, and that word may be a URL with a password. */
export function withoutPasswords(failure: Failure, args: string[]): Failure {
  const logins = args.flatMap((word) => /:\/\/[^:/]*:.*@/s.exec(word) ?? []);
  return { ...failure, message: logins.reduce((text, login) => text.replaceAll(login, '://…@'), failure.message) };
}
