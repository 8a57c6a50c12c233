import type { Knex } from 'knex';
import type { ExportedDefinition } from '../../../src-shared/definitions.ts';
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import {
  type FileEntry,
  type ImportOutcome,
  type NamedSecret,
  namedSecrets,
  parseDefinitionFile,
  type Variable,
} from '../../../src-shared/exchange.ts';
import { differ } from '../../../src-shared/objects.ts';
import { type Schedule, scheduleSchema } from '../../../src-shared/schedules.ts';
import { validate } from '../../../src-shared/validate.ts';
import { orUndo } from '../../connectors/kit/workspaces.ts';
import type { Engine } from '../../engine/engine.ts';
import { importing, secretNames } from '../definitions/index.ts';
import { firstRunOf } from '../schedules/index.ts';
import { ShareImport } from '../shares/index.ts';
import { isolate } from './local-passwords.ts';
import type { ExchangeStore } from './store.ts';
import { keepNames, requireValues } from './variables.ts';

export interface ImportOptions {
  /** Replaces the definitions whose names are taken, rather than skip them. */
  replace: boolean;
  /**
   * Values for the variables that the file names. An empty one leaves its secret out. Nothing else is ever read for
   * them, so a service must not give its own environment: the file chooses the server to which a value goes.
   */
  variables: Map<string, string>;
  /** Without it, a schedule that is not running yet is stored as paused. */
  startSchedules: boolean;
  /** Lets the definitions take passwords from this machine's variables and files, as those that are typed in do. */
  localPasswords: boolean;
}

/** A file's entry, with values in place of its variables. */
interface Incoming {
  definition: ExportedDefinition;
  schedule?: Schedule | null;
  workspace?: string;
  secrets: NamedSecret[];
}

function withValues(entry: FileEntry, variables: ImportOptions['variables']): Incoming {
  const { schedule, share, transfer, ...rest } = entry;
  const valueOf = <Plain>(given: Plain | Variable): Plain | string | undefined =>
    typeof given === 'object' ? variables.get((given as Variable).env) || undefined : given;
  const end = ({ settings: given, ...endpoint }: FileEntry['transfer']['from']): Endpoint => {
    const settings: Endpoint['settings'] = {};
    for (const [field, each] of Object.entries(given)) {
      // Any other field is shown, and exported.
      if (typeof each === 'object' && !secretNames({ ...endpoint, settings }).includes(field))
        throw new DataPortalError('usage', `"${field}" is no secret, so it cannot come from a variable.`);
      const value = valueOf(each);
      if (value !== undefined) settings[field] = value;
    }
    return { ...endpoint, settings };
  };
  return {
    definition: { ...rest, transfer: { ...transfer, from: end(transfer.from), to: end(transfer.to) } },
    schedule: schedule && validate(scheduleSchema, { ...schedule, webhook: valueOf(schedule.webhook) }, 'The schedule'),
    workspace: share?.workspace,
    secrets: namedSecrets(entry),
  };
}

/** Says whether it was paused against the file's word. A schedule whose times stay keeps its next run. */
async function storeSchedule(store: ExchangeStore, db: Knex, incoming: Incoming, start: boolean): Promise<boolean> {
  const { definition, schedule } = incoming;
  const schedules = store.schedules.within(db);
  const stored = await schedules.find(definition.name);
  if (schedule === null && stored) await schedules.remove(definition.name);
  if (!schedule) return false;
  const paused = schedule.paused || (!start && stored?.paused !== false);
  const hasSameTimes = stored && !differ([stored.when, stored.timeZone], [schedule.when, schedule.timeZone]);
  const due = hasSameTimes && stored.due !== null ? new Date(stored.due) : firstRunOf(schedule, definition.transfer);
  await schedules.save(definition.name, { ...schedule, paused }, paused ? undefined : due);
  return paused !== schedule.paused;
}

/** Stores all of a file's definitions, with their schedules and shares, or none. */
export async function importDefinitions(
  context: { store: ExchangeStore; engine: Engine },
  file: unknown,
  { replace, variables, startSchedules, localPasswords }: ImportOptions,
): Promise<ImportOutcome> {
  const { store } = context;
  const { definitions: all } = parseDefinitionFile(file);
  const taken = new Set(replace ? [] : (await store.definitions.list()).map(({ name }) => name));
  const wanted = all.filter(({ name }) => !taken.has(name));
  requireValues(wanted, variables);

  const outcome: ImportOutcome = { added: [], replaced: [], skipped: [] };
  const incoming = new Map<string, Incoming>();
  for (const entry of wanted) {
    const { name } = entry;
    if (incoming.has(name)) throw new DataPortalError('usage', `The file defines "${name}" twice.`);
    await importing(name, async () => {
      const each = withValues(entry, variables);
      if (each.schedule) firstRunOf(each.schedule, each.definition.transfer);
      // The key cannot be fetched inside the transaction that stores the webhook.
      if (each.schedule?.webhook) await store.vault.check();
      if (!localPasswords && (await isolate(store, each.definition))) (outcome.isolated ??= []).push(name);
      incoming.set(name, each);
    });
  }

  const shares = new ShareImport(context);
  const storeRest = async (db: Knex, name: string): Promise<void> => {
    const each = incoming.get(name) as Incoming;
    await keepNames(db, name, each.secrets);
    await shares.store(db, name);
    if (await storeSchedule(store, db, each, startSchedules)) (outcome.paused ??= []).push(name);
  };
  await orUndo(
    async () => {
      const definitions: ExportedDefinition[] = [];
      for (const [name, { definition, workspace, schedule }] of incoming) {
        const values = { before: (await store.schedules.find(name))?.values, after: schedule?.values };
        definitions.push(await importing(name, () => shares.prepare(definition, workspace, values)));
      }
      Object.assign(outcome, await store.definitions.import(definitions, replace, storeRest));
    },
    () => shares.undo(),
  );
  outcome.skipped.push(...all.flatMap(({ name }) => (taken.has(name) ? name : [])));
  return { ...outcome, ...(await shares.finish()) };
}
