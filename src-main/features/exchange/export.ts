import type { ExportedDefinition } from '../../../src-shared/definitions.ts';
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import {
  type DefinitionFile,
  definitionFileSchema,
  type FileEntry,
  type SecretPlace,
  type Variable,
} from '../../../src-shared/exchange.ts';
import { exportedShare } from '../shares/index.ts';
import type { ExchangeStore } from './store.ts';
import { readNames, variableNamer } from './variables.ts';

export interface ExportOptions {
  /** Default: every definition. */
  names?: string[];
  /** Names a variable for every stored secret, and not only for those that an import has named. */
  withVariables?: boolean;
}

const compare = (a: string, b: string): number => (a < b ? -1 : Number(a > b));

/** Keys that differ in letter case alone keep their order, since the later one overrides the earlier. */
function withSortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value).sort(([a], [b]) => compare(a.toLowerCase(), b.toLowerCase()));
  return Object.fromEntries(entries.map(([key, inner]) => [key, withSortedKeys(inner)]));
}

async function toEntry(
  store: ExchangeStore,
  definition: ExportedDefinition,
  variableFor: (place: SecretPlace) => Variable | undefined,
): Promise<FileEntry> {
  const { name, transfer } = definition;
  const { storedSecrets } = await store.definitions.get(name);
  const end = (part: 'from' | 'to', endpoint: Endpoint): FileEntry['transfer']['from'] => {
    const secrets = endpoint.connection === undefined ? storedSecrets[part] : [];
    const variables = secrets.map((field) => [field, variableFor({ part, field })] as const);
    // An empty field counts as absent.
    const settings = [...Object.entries(endpoint.settings), ...variables].flatMap(([field, value = '']) =>
      value === '' ? [] : [[field, value] as const],
    );
    return { ...endpoint, settings: Object.fromEntries(settings) };
  };
  const share = await exportedShare(store, name, transfer.to);
  const entry: FileEntry = {
    ...definition,
    transfer: { ...transfer, from: end('from', transfer.from), to: end('to', share?.to ?? transfer.to) },
    schedule: null,
    share: share && { workspace: share.workspace },
  };
  const schedule = await store.schedules.find(name);
  if (!schedule) return entry;
  const { when, timeZone, catchUp, paused, values, webhookHost } = schedule;
  const webhook = webhookHost === undefined ? undefined : variableFor({ part: 'schedule', field: 'webhook' });
  return { ...entry, schedule: { when, timeZone, catchUp, paused, values, webhook } };
}

/** Holds no secrets, users or times of runs. The same definitions always give the same text, whatever their history. */
export async function exportDefinitions(
  store: ExchangeStore,
  { names, withVariables }: ExportOptions = {},
): Promise<DefinitionFile> {
  const kept = await readNames(store.db);
  const newName = withVariables ? variableNamer((await store.definitions.list()).map(({ name }) => name)) : undefined;
  const definitions: FileEntry[] = [];
  // Stores differ in how they order names.
  for (const definition of (await store.definitions.export(names)).sort((a, b) => compare(a.name, b.name))) {
    const variableFor = (place: SecretPlace): Variable | undefined => {
      const named = kept.get(definition.name)?.find(({ part, field }) => part === place.part && field === place.field);
      const env = named?.variable ?? newName?.(definition.name, place);
      return env === undefined ? undefined : { env };
    };
    definitions.push(await toEntry(store, definition, variableFor));
  }
  // Parsing puts the keys that the schema knows into its order. Users' own names stay sorted.
  return definitionFileSchema.parse(withSortedKeys({ format: 1, definitions }));
}
