import { isAbsolute } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Target } from '../../install/plan.ts';
import { command, commandGroup } from '../options.ts';
import { type JsonOption, report } from '../output.ts';
import type { ServeOptions } from './serve.ts';

interface Options extends JsonOption, Partial<Target> {
  agent?: string | true;
  print?: boolean;
}

function serviceName(text: string): string {
  if (/^\w[\w.-]{0,99}$/.test(text)) return text;
  throw new InvalidArgumentError('Use letters, digits, dots and hyphens.');
}

function targetOf({ name, agent, user, account, manager }: Options): Target {
  return {
    name: name ?? (agent ? 'dataportal-agent' : 'dataportal'),
    manager: manager ?? (process.platform === 'win32' ? 'windows' : 'systemd'),
    user: user ?? (account === undefined && process.getuid?.() !== 0),
    account,
  };
}

/** Reads them as `serve` would, so that a mistake shows now rather than in a service that cannot start. */
function checkedServeOptions(program: Command, args: string[]): ServeOptions {
  const serve = program.commands.find((each) => each.name() === 'serve') ?? program;
  const { operands, unknown } = serve.parseOptions(args);
  const [stray] = [...unknown, ...operands];
  if (stray !== undefined) throw new DataPortalError('usage', `"${stray}" is not an option of "dataportal serve".`);
  return serve.opts();
}

async function install(program: Command, args: string[], options: Options): Promise<void> {
  const { agent } = options;
  if (agent && args.length > 0) throw new DataPortalError('usage', 'The agent takes no options of "dataportal serve".');
  const { stopTimeout, log = '-' } = checkedServeOptions(program, args);
  if (log !== '-' && !isAbsolute(log)) throw new DataPortalError('usage', "A service's --log needs an absolute path.");
  const { agentProgram, carryOut, clientProgram, describePlan, planInstall } = await import('../../install/index.ts');
  const target = targetOf(options);
  const plan = planInstall(
    target,
    typeof agent === 'string' ? await agentProgram(agent) : clientProgram(args, stopTimeout),
  );
  const lines = options.print ? describePlan(plan) : [`Installed and started the service "${target.name}".`];
  if (!options.print) carryOut(plan);
  report(options, { name: target.name, installed: !options.print, lines }, lines);
}

async function uninstall(options: Options): Promise<void> {
  const { carryOut, describePlan, planUninstall } = await import('../../install/index.ts');
  const target = targetOf(options);
  const plan = planUninstall(target);
  const lines = options.print ? describePlan(plan) : [`Removed the service "${target.name}". Its state folder stays.`];
  if (!options.print) carryOut(plan);
  report(options, { name: target.name, removed: !options.print, lines }, lines);
}

export function addService(program: Command): void {
  const group = commandGroup(program, 'service', 'start the client or an agent with the system', [
    'dataportal service install --print',
    'dataportal service install -- --listen-http 8281 --monitor 8283',
    'dataportal service install --agent appsettings.json',
  ]);
  const shared = (nameAndArguments: string, description: string): Command =>
    command(group, nameAndArguments, description)
      .option('--name <NAME>', "the service's name (default: dataportal, or dataportal-agent)", serviceName)
      .option('--user', "systemd: in this user's own manager (the default for all but root)")
      .addOption(new Option('--manager <MANAGER>', "(default: this system's)").choices(['systemd', 'windows']))
      .option('--print', 'show what would be done, and do nothing');
  shared('install [SERVE_OPTIONS...]', 'install and start it; options for "serve" follow --')
    .option('--agent <FILE>', 'an agent with this configuration, instead of the client')
    .addOption(
      new Option('--account <NAME>', 'whom it runs as (default: the caller; on Windows, Local System)').conflicts(
        'user',
      ),
    )
    .action((args: string[], options: Options) => install(program, args, options));
  shared('uninstall', 'stop and remove it')
    .option('--agent', "the agent's service, instead of the client's")
    .action(uninstall);
}
