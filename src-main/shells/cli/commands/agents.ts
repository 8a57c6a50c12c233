import { type Command, InvalidArgumentError } from 'commander';
import type { AgentEdit, AgentView } from '../../../../src-shared/agents.ts';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { present } from '../../../../src-shared/objects.ts';
import type { Store } from '../../store.ts';
import { command, commandGroup, repeated, wholeNumber } from '../options.ts';
import { columns, type JsonOption, printLines, report, say } from '../output.ts';
import { withStore } from '../with-store.ts';

type SettingOptions = JsonOption & Pick<AgentEdit, 'issuer' | 'audience'> & { url?: string; keystore?: string };
type KeyOptions = JsonOption & { hubUrl?: string };

const shared = (): Promise<typeof import('../../../../src-shared/agents.ts')> =>
  import('../../../../src-shared/agents.ts');

function settingsOf({ url, keystore: keystoreFile, issuer, audience }: SettingOptions): Partial<AgentEdit> {
  return present({ url, keystoreFile, issuer, audience });
}

function webUrl(text: string): string {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return text;
  throw new InvalidArgumentError('Write it as https://host:port.');
}

/** Issues a key, to a new agent if one is given. The file goes to stdout, so that it can be redirected. */
async function printKey(store: Store, name: string, options: KeyOptions, added?: AgentEdit): Promise<void> {
  const { addAgent, issueKey } = await import('../../../features/agent/hub/keys.ts');
  const { portalSwitches } = await import('../../../features/portal/switches.ts');
  const portal = portalSwitches(store);
  const issued = await (added
    ? addAgent(store.agents, portal, added, options.hubUrl)
    : issueKey(store.agents, portal, { name, url: options.hubUrl }));
  if (options.json) return report(options, { name, ...issued }, []);
  printLines(issued.config.trimEnd().split('\n'));
  say(`The agent "${name}" has the code ${issued.code}. Its key is in this file, and is not shown again.`);
  if (issued.isLocal)
    say(
      'No other machine can reach this hub yet. Run "dataportal portal https --on --address 0.0.0.0", then "agents new-key" for a file with that address.',
    );
}

function add(name: string, options: SettingOptions & KeyOptions & { source?: string[] }): Promise<void> {
  const agent = { ...settingsOf(options), name, sources: options.source?.map((each) => ({ name: each })) };
  return withStore((store) => printKey(store, name.trim(), options, agent));
}

async function change(name: string, changes: (stored: AgentEdit) => Partial<AgentEdit>): Promise<void> {
  const { toEdit } = await shared();
  await withStore(async ({ agents }) => {
    const stored = toEdit(await agents.get(name));
    await agents.save({ ...stored, ...changes(stored) }, name);
  });
}

async function edit(before: string, options: SettingOptions & { name?: string; forgetName?: string[] }): Promise<void> {
  const { name = before, forgetName = [] } = options;
  await change(before, ({ formerNames = [] }) => {
    const unknown = forgetName.find((each) => !formerNames.includes(each));
    if (unknown !== undefined)
      throw new DataPortalError('not-found', `The agent "${before}" has no former name "${unknown}".`);
    return { ...settingsOf(options), name, formerNames: formerNames.filter((each) => !forgetName.includes(each)) };
  });
  const renamed = `The agent is now named "${name}". Transfers that name "${before}" still reach it.`;
  report(options, { name }, [name === before ? `Changed the agent "${name}".` : renamed]);
}

async function addSource(
  agent: string,
  name: string,
  options: JsonOption & { timeout?: number; user?: string },
): Promise<void> {
  const { sameName } = await import('../../../../src-shared/names.ts');
  const { timeout, user } = options;
  const password = user ? await (await import('../password.ts')).readPassword(user) : undefined;
  await change(agent, ({ sources = [] }) => {
    const stored = sources.find((each) => sameName(each.name, name));
    const source = { name, password, timeoutSeconds: timeout ?? stored?.timeoutSeconds, user: user ?? stored?.user };
    return { sources: stored ? sources.map((each) => (each === stored ? source : each)) : [...sources, source] };
  });
  const url = `agent://${encodeURIComponent(agent)}/${encodeURIComponent(name)}`;
  report(options, { agent, name, url }, [`Transfers on this hub can read ${url}`]);
}

async function removeSource(agent: string, name: string, options: JsonOption): Promise<void> {
  const { sameName } = await import('../../../../src-shared/names.ts');
  await change(agent, ({ sources = [] }) => {
    const others = sources.filter((each) => !sameName(each.name, name));
    if (others.length < sources.length) return { sources: others };
    throw new DataPortalError('not-found', `The hub lists no source "${name}" for the agent "${agent}".`);
  });
  report(options, { agent, name }, [`Removed the source "${name}" of the agent "${agent}".`]);
}

function instanceLines({ name, instances }: AgentView): string[] {
  return instances.flatMap(({ host, version, online, lastSeen, health }) => [
    `${name} on ${host}: version ${version}, ${online ? 'online' : `last seen ${lastSeen}`}`,
    ...(online ? (health?.sources ?? []) : []).map((each) => `  ${each.name}: ${each.problem ?? 'healthy'}`),
  ]);
}

async function list(options: JsonOption): Promise<void> {
  const { agentState } = await shared();
  const agents = (await withStore((store) => store.agents.list())).map((each) => ({
    ...each,
    state: agentState(each),
  }));
  const rows = agents.map(({ name, formerNames = [], state, url, code, sources }) => [
    formerNames.length > 0 ? `${name} (formerly ${formerNames.join(', ')})` : name,
    ...[state, url ? 'synchronous' : 'asynchronous', code],
    sources.map((source) => source.name).join(', '),
  ]);
  const table = [...columns([['NAME', 'STATE', 'MODE', 'CODE', 'SOURCES'], ...rows]), ...agents.flatMap(instanceLines)];
  report(options, { agents }, agents.length > 0 ? table : ['There are no agents.']);
}

function end(how: 'revoke' | 'remove', done: string): (name: string, options: JsonOption) => Promise<void> {
  return async (name, options) => {
    await withStore(({ agents }) => agents[how](name));
    report(options, { name }, [`${done} the agent "${name}".`]);
  };
}

const settingOptions = (target: Command): Command =>
  target
    .option('--url <URL>', "synchronous mode: where the hub calls the agent; '' for an agent that polls")
    .option('--keystore <FILE>', 'certificates to trust at that URL')
    .option('--issuer <TEXT>', 'the Issuer in its file (default: dataportal-agent)')
    .option('--audience <TEXT>', 'the Audience in its file (default: dataloadhub)');

const keyOptions = (target: Command): Command =>
  target.option('--hub-url <URL>', "where the agent reaches this hub (default: from the Portal's settings)", webUrl);

export function addAgents(program: Command): void {
  const group = commandGroup(program, 'agents', 'on a hub: manage the agents that dial in from private networks', [
    'dataportal agents add Plant --source Erp > appsettings.json',
    'dataportal agents add-source Plant Ledger --timeout 600 --user reader',
    'dataportal transfer --from agent://Plant/Erp --to erp.db',
  ]);
  command(group, 'list', 'list the agents, with their versions and health', true).action(list);
  keyOptions(settingOptions(command(group, 'add <NAME>', 'create an agent, and print its file with its key')))
    .option('--source <NAME>', 'a DataSourceName in its file that the hub may read; repeatable', repeated)
    .action(add);
  settingOptions(command(group, 'edit <NAME>', 'change what the options name'))
    .option('--name <NAME>', 'a new name; transfers that use the old one still reach the agent')
    .option('--forget-name <NAME>', 'stop answering to this former name; repeatable', repeated)
    .action(edit);
  command(group, 'add-source <AGENT> <NAME>', "list one of an agent's sources, or change it")
    .option(
      '--timeout <SECONDS>',
      'how long a job may wait, and then take; 0 for no limit (default: 3600)',
      wholeNumber(0, 604_800),
    )
    .option('--user <NAME>', 'a login held on the hub; the password is typed, piped in or DATAPORTAL_PASSWORD')
    .action(addSource);
  command(group, 'remove-source <AGENT> <NAME>', 'take a source off the list').action(removeSource);
  keyOptions(command(group, 'new-key <NAME>', 'replace the key, and print a file with the new one')).action(
    (name: string, options: KeyOptions) => withStore((store) => printKey(store, name, options)),
  );
  command(group, 'revoke <NAME>', 'lock an agent out until it gets a new key').action(end('revoke', 'Revoked'));
  command(group, 'remove <NAME>', 'delete an agent').action(end('remove', 'Removed'));
}
