import { millisecondsFrom } from '../../engine/environment.ts';

/** A launcher may pass on the Ctrl+C that the terminal has delivered already. */
const ECHO_MS = 1000;

/** Long enough to tidy up, and to give up on connecting to a server that has gone silent. */
const TIDYING_SECONDS = 30;

let firstSignal: NodeJS.Signals | undefined;

/** Whether the system told the process to stop, rather than a user with Ctrl+C. */
export const wasTerminated = (): boolean => firstSignal !== undefined && firstSignal !== 'SIGINT';

/** Aborts at Ctrl+C, SIGTERM or a closed terminal, so that work can clean up. Asked again, the process ends at once. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  let firstAt: number | undefined;
  const stop = (name: NodeJS.Signals): void => {
    firstSignal ??= name;
    if (Date.now() - (firstAt ??= Date.now()) > ECHO_MS) process.exit(1);
    controller.abort();
  };
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, stop);
  return controller.signal;
}

/** Like `stopSignal`, for a command that works on other servers. Whatever they do, the process ends soon after a cancel. */
export function cancelSignal(): AbortSignal {
  const signal = stopSignal();
  const graceMs = millisecondsFrom('DATAPORTAL_CANCEL_SECONDS', TIDYING_SECONDS);
  const giveUp = (): void => {
    if (process.exitCode === undefined)
      console.error(
        'Cancelled without waiting any longer for the servers. A destination holds all of the run or none of it, and the next run tidies it.',
      );
    process.exit(process.exitCode ?? 1);
  };
  signal.addEventListener('abort', () => setTimeout(giveUp, graceMs).unref());
  return signal;
}
