import type { Command } from 'commander';
import type { DefinitionSummary } from '../../../../src-shared/definitions.ts';
import { permissionsOf } from '../../../../src-shared/permissions.ts';
import { command, commandGroup, type TransferOptions, transferOptions } from '../options.ts';
import { columns, type JsonOption, listing, printJson, report } from '../output.ts';
import { flagOf } from '../remedies.ts';
import type { Store } from '../../store.ts';
import { withRuns, withStore } from '../with-store.ts';

interface SaveOptions extends TransferOptions {
  /** `--no-password` makes it false. */
  password: boolean;
  passwordRequired?: boolean;
}

const NO_PASSWORD = 'let anyone who reaches a listener run it';

const load = (): Promise<typeof import('../../../features/definitions/edit.ts')> =>
  import('../../../features/definitions/edit.ts');

/** Loads the engine only if there is a slot to drop. */
async function changing<Result>(
  store: Store,
  names: string[] | undefined,
  change: () => Promise<Result>,
): Promise<{ result: Result; slots: string[] }> {
  const { droppingSlots } = await import('../../../features/logs/slots.ts');
  return droppingSlots(store, async () => (await import('../perform.ts')).engine, names, change);
}

async function add(name: string, options: SaveOptions & { replace?: boolean }): Promise<void> {
  const transfer = await (await import('../read-transfer.ts')).readTransfer(options);
  const { addDefinition } = await load();
  const definition = { name, transfer, passwordRequired: options.password };
  const { result, slots } = await withStore((store) =>
    changing(store, [name], () => addDefinition(store, definition, { replace: options.replace })),
  );
  const { replaced } = result;
  const line = replaced
    ? `Replaced the definition "${name}". The new one has none of its tables, passwords, users or schedule.`
    : `Stored the definition "${name}".`;
  report(options, { name, replaced }, [line, ...slots]);
}

async function edit(name: string, options: SaveOptions): Promise<void> {
  const { readTransfer } = await import('../read-transfer.ts');
  const [{ engine }, { droppedLines }] = await Promise.all([import('../perform.ts'), import('../reports.ts')]);
  const { editDefinition } = await load();
  const { result, slots } = await withStore(async (store) => {
    const transfer = await readTransfer(options, (await store.definitions.get(name)).transfer);
    const passwordRequired = options.passwordRequired ?? (options.password ? undefined : false);
    return changing(store, [name], () =>
      editDefinition({ store, engine }, { name, transfer, passwordRequired }, permissionsOf(options)),
    );
  });
  const { dropped, lostSecrets, lostPermissions } = result;
  report(options, { name }, [
    `Changed the definition "${name}".`,
    ...droppedLines(dropped),
    ...slots,
    ...lostSecrets.map(
      ({ end, secret }) => `The stored ${secret} of --${end} was for another server or login, and is dropped.`,
    ),
    ...lostPermissions.map((option) => `${flagOf({ option })} was given for another destination, and is dropped.`),
  ]);
}

function listRow({ name, from, to, passwordRequired, lastRun }: DefinitionSummary): string[] {
  return [name, from, to, passwordRequired ? 'required' : 'not required', lastRun?.status ?? 'never'];
}

async function list(options: JsonOption): Promise<void> {
  const definitions = await withRuns((store) => store.definitions.list());
  const rows = definitions.map(listRow);
  const table = listing(['NAME', 'FROM', 'TO', 'PASSWORD', 'LAST RUN'], rows, 'There are no definitions.');
  report(options, { definitions }, table);
}

async function show(name: string, options: JsonOption): Promise<void> {
  const { formatEndpoint } = await import('../../../connectors/endpoints.ts');
  const [definition, all] = await withStore((store) => Promise.all([store.definitions.get(name), store.users.list()]));
  const users = all.filter(({ definitions }) => definitions.includes(name)).map((user) => user.name);
  const { from, to, ...rest } = definition.transfer;
  const ends = { from, to };
  const end = (which: 'from' | 'to'): string =>
    formatEndpoint(ends[which]) +
    (ends[which].connection === undefined ? '' : ` (saved connection "${ends[which].connection}")`) +
    definition.storedSecrets[which].map((secret) => ` (${secret} stored)`).join('');
  const lines = columns([
    ['name', name],
    ['from', end('from')],
    ['to', end('to')],
    ...Object.entries(rest).map(([field, value]) => [field, JSON.stringify(value)]),
    ['password', definition.passwordRequired ? 'required' : 'not required'],
    ['users', users.join(', ') || 'none'],
  ]);
  report(options, { ...definition, users }, lines);
}

async function remove(names: string[], options: JsonOption): Promise<void> {
  const { slots } = await withStore((store) => changing(store, names, () => store.definitions.remove(names)));
  const lines = names.map((name) => `Removed the definition "${name}".`);
  report(options, { removed: names, ...(slots.length > 0 && { slots }) }, [...lines, ...slots]);
}

async function exportAll(names: string[], { withVariables }: { withVariables?: boolean }): Promise<void> {
  const { exportDefinitions } = await import('../../../features/exchange/export.ts');
  const options = { names: names.length > 0 ? names : undefined, withVariables };
  printJson(await withStore((store) => exportDefinitions(store, options)));
}

async function importAll(file: string, options: JsonOption & { replace?: boolean; paused?: boolean }): Promise<void> {
  const content = (await import('../read-transfer.ts')).readJsonFile(file);
  const { importDefinitions } = await import('../../../features/exchange/import.ts');
  const { describeImport } = await import('../../../../src-shared/exchange.ts');
  const { engine } = await import('../perform.ts');
  const settings = {
    replace: options.replace ?? false,
    // A build server sets a secret that it lacks to nothing.
    variables: new Map(Object.entries(process.env).flatMap(([name, value]) => (value ? [[name, value] as const] : []))),
    startSchedules: !options.paused,
    localPasswords: true,
  };
  const { result: outcome, slots } = await withStore((store) =>
    changing(store, undefined, () => importDefinitions({ store, engine }, content, settings)),
  );
  report(options, outcome, [
    ...slots,
    ...outcome.added.map((name) => `Stored the definition "${name}".`),
    ...outcome.replaced.map((name) => `Replaced the definition "${name}".`),
    ...outcome.skipped.map((name) => `Skipped "${name}", which exists. --replace replaces it.`),
    ...describeImport(outcome),
    ...(outcome.newWorkspaces ?? []).map(
      (name) => `Created the workspace of "${name}". "dataportal shares reset" gives its reader credentials.`,
    ),
  ]);
}

export function addDefinitions(program: Command): void {
  const group = commandGroup(program, 'definitions', 'store transfers under names', [
    'dataportal definitions add nightly --from mysql://reader@db1/shop --to shop.db',
    'dataportal definitions edit nightly --verify',
    'dataportal definitions export > definitions.json',
  ]);
  transferOptions(command(group, 'add <NAME>', 'store a transfer under a new name'))
    .option('--replace', 'delete a definition of that name first; the new one inherits nothing from it')
    .option('--no-password', NO_PASSWORD)
    .action(add);
  transferOptions(command(group, 'edit <NAME>', 'change what the options name, and keep the rest'))
    .option('--no-password', NO_PASSWORD)
    .option('--no-replace-existing', 'stop at tables that this transfer did not write')
    .option('--no-remove-others', "leave the destination's other tables alone")
    .option('--no-drop-columns', 'stop at columns that someone added to the copy')
    .option('--no-allow-empty', 'stop at a source whose tables are all empty')
    .option('--no-exclude', 'leave no table out')
    .option('--no-to-schema', "write to the login's own schema")
    .option('--no-names', "keep the source's spelling of names")
    .option('--no-cast', 'drop every cast')
    .option('--no-restructure', 'fail when columns do not match')
    .option('--no-fire-triggers', "keep the destination's triggers from changing loaded rows")
    .option('--no-from-log', 'sync by comparison, and drop the replication slot')
    .option('--no-follow', 'run only when asked to')
    .option('--no-tables-only', 'carry views, routines, triggers and other such objects')
    .option('--no-with-code', 'take no such objects from a Portal or an agent')
    .option('--password-required', 'let only its users run it through a listener')
    .action(edit);
  command(group, 'list', 'list the definitions, with their last results', true).action(list);
  command(group, 'show <NAME>', 'print a definition, without its passwords').action(show);
  command(group, 'remove <NAME...>', 'delete definitions').action(remove);
  command(group, 'export [NAME...]', 'print definitions, schedules and shares as JSON, without secrets')
    .option('--with-variables', 'name an environment variable in the place of each stored secret')
    .action(exportAll);
  command(group, 'import <FILE>', 'store the definitions of an export; - is standard input')
    .option('--replace', 'replace definitions of the same names, rather than skip them')
    .option('--paused', 'store schedules as paused, but for those that are running already')
    .action(importAll);
}
