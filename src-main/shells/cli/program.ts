import { Command, CommanderError } from 'commander';
import { version } from '../../../package.json';
import type { Effect } from '../../../src-shared/effects.ts';
import { addAgent } from './commands/agent.ts';
import { addAgents } from './commands/agents.ts';
import { addConnections } from './commands/connections.ts';
import { addDefinitions } from './commands/definitions.ts';
import { addFeeds } from './commands/feeds.ts';
import { addHistory } from './commands/history.ts';
import { addListeners } from './commands/listeners.ts';
import { addOverview } from './commands/overview.ts';
import { addPortal, addPublish } from './commands/portal.ts';
import { addSchedules } from './commands/schedules.ts';
import { addServe } from './commands/serve.ts';
import { addService } from './commands/service.ts';
import { addShares } from './commands/shares.ts';
import { addCutover, addSlots } from './commands/slots.ts';
import { addStore } from './commands/store.ts';
import { addRun, addTransfer, addVerify } from './commands/transfer.ts';
import { addUsers } from './commands/users.ts';
import { addWindow } from './commands/window.ts';
import { messageLines, printJson, say } from './output.ts';
import { withFlags } from './remedies.ts';
import { actionFailure, refuseRepeats, usageFailure, withoutPasswords } from './usage.ts';

/** A command's file imports only what declaring it takes. Its action imports the rest, so that `--help` is quick. */
const commands: ((program: Command) => void)[] = [
  addTransfer,
  addVerify,
  addCutover,
  addSlots,
  addConnections,
  addDefinitions,
  addRun,
  addFeeds,
  addSchedules,
  addPublish,
  addPortal,
  addShares,
  addAgents,
  addAgent,
  addServe,
  addListeners,
  addUsers,
  addOverview,
  addHistory,
  addWindow,
  addService,
  addStore,
];

const epilogue = `
Examples:
  dataportal transfer --from mysql://reader@db1/shop --to postgres://me@db2/shop
  dataportal transfer --from portal://hub:8280/Sales --to sales.db
  dataportal serve

Environment:
  DATAPORTAL_FROM_PASSWORD  the password that --from leaves out
  DATAPORTAL_TO_PASSWORD    the password that --to leaves out
  DATAPORTAL_HOME           the folder of definitions, users and history
  DATAPORTAL_STORE          a PostgreSQL database that holds them instead
  DATAPORTAL_KEY            encrypts stored passwords, instead of the keychain

Exit status: 0 done, 1 failed, 2 wrong usage.`;

/** A refusal names what needs a permission. This adds the plan's whole list, where that has more. */
async function sayEffects(message: string, effects: Effect[]): Promise<void> {
  const { describeEffect } = await import('../../../src-shared/effects.ts');
  if (effects.every((effect) => message.includes(describeEffect(effect)))) return;
  (await import('./effects.ts')).effectLines('The run would overwrite or remove:', effects).forEach(say);
}

export function createProgram(): Command {
  const program = new Command('dataportal')
    .description('Copies tables, keys and rows from one database into another: exactly, and all or nothing.')
    .version(version)
    .addHelpText('after', epilogue)
    .configureOutput({ outputError: () => undefined })
    .hook('preAction', async () => (await import('../sources.ts')).addFeatureSources())
    .exitOverride();
  for (const add of commands) add(program);
  refuseRepeats(program);
  return program;
}

/** Runs one command and sets the exit status. Never rejects. */
export async function runProgram(args: string[]): Promise<void> {
  let running: Command | undefined;
  const program = createProgram().hook('preAction', (_, command) => void (running = command));
  try {
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    if (error instanceof CommanderError && /^commander\.(help|version)/.test(error.code)) {
      process.exitCode = error.exitCode === 0 ? 0 : 2;
      return;
    }
    const failure = withoutPasswords(
      error instanceof CommanderError ? usageFailure(error) : actionFailure(error, running),
      args,
    );
    messageLines(`dataportal: ${withFlags(failure)}`).forEach(say);
    if (failure.effects) await sayEffects(failure.message, failure.effects);
    if (args.includes('--json')) printJson({ success: false, error: failure });
    process.exitCode = failure.kind === 'usage' ? 2 : 1;
  }
}
