import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { DataPortalError, isKind } from '../../../src-shared/errors.ts';
import { type FeedSchema, feedSchemaSchema, schemaOf, withSchema } from '../../../src-shared/feeds.ts';
import { asKeys } from '../../../src-shared/issues.ts';
import { validate } from '../../../src-shared/validate.ts';
import { describeConnector, findConnector } from '../../connectors/endpoints.ts';
import { readLog } from '../../connectors/files/feed/log.ts';
import { readSetting } from '../../connectors/kit/options.ts';
import { discoverSchema, feedSettings, trySchema } from '../../features/feeds/open.ts';
import type { Store } from '../store.ts';
import { columns, type JsonOption, printJson, report, say } from './output.ts';
import { readEndpoint, readJsonFile } from './read-transfer.ts';
import { cancelSignal } from './signals.ts';
import { storeAction } from './with-store.ts';

/** With its secrets, stored or from the environment. */
async function openFeed(store: Store, name: string): Promise<Endpoint> {
  return readEndpoint((await store.definitions.open(name)).from, 'from');
}

/** Secrets that the change leaves out are kept, unless they would go to another server. */
async function changeFeed(store: Store, name: string, change: (from: Endpoint) => Endpoint): Promise<void> {
  const { transfer, passwordRequired } = await store.definitions.get(name);
  await store.definitions.save({ name, passwordRequired, transfer: { ...transfer, from: change(transfer.from) } });
}

async function discovered(from: Endpoint): Promise<FeedSchema> {
  const { columns, remarks } = await discoverSchema(from, cancelSignal());
  for (const remark of remarks) say(remark);
  return { verified: false, columns };
}

export const printSchema = storeAction(async (store, name: string, options: { discover?: boolean }) => {
  const from = await openFeed(store, name);
  printJson((options.discover ? undefined : schemaOf(from)) ?? (await discovered(from)));
});

export const verifySchema = storeAction(async (store, name: string, file: string | undefined, options: JsonOption) => {
  const from = await openFeed(store, name);
  const given =
    file === undefined ? schemaOf(from) : validate(feedSchemaSchema, readJsonFile(file), 'The schema', asKeys);
  const schema = { ...(given ?? (await discovered(from))), verified: true };
  // A schema can be verified before there is any file to try it on.
  const { fit, refused } = await trySchema(from, schema.columns, cancelSignal()).catch((error: unknown) => {
    if (isKind(error, 'not-found')) return { fit: [], refused: [] };
    throw error;
  });
  await changeFeed(store, name, (stored) => withSchema(stored, schema));
  const tried = `Of the newest files, ${fit.length} would load and ${refused.length} would be refused`;
  report(options, { name, schema, fit, refused }, [...refused, `The schema of "${name}" is verified. ${tried}.`]);
});

export const changeSettings = storeAction(async (store, name: string, assignments: string[], options: JsonOption) => {
  const before = (await store.definitions.get(name)).transfer.from;
  feedSettings(before);
  const connector = findConnector(before.connector);
  const changes = assignments.map((assignment) => {
    const [, setting, value] = /^([\w-]+)=(.*)$/s.exec(assignment) ?? [];
    if (setting === undefined || value === undefined)
      throw new DataPortalError('usage', 'Write each as SETTING=VALUE.');
    const [known, typed] = readSetting(connector.fields, setting, value);
    return [known, value && typed] as const;
  });
  if (changes.length > 0)
    await changeFeed(store, name, (from) => ({
      ...from,
      settings: { ...from.settings, ...Object.fromEntries(changes) },
    }));

  const { transfer, storedSecrets } = await store.definitions.get(name);
  const { schema, ...settings } = transfer.from.settings;
  const rows = describeConnector(connector).fields.flatMap(({ name, label, default: usual = '' }) => {
    const value = storedSecrets.from.includes(name)
      ? '(stored)'
      : String(settings[name] === '' ? usual : (settings[name] ?? usual));
    return name === 'schema' || (changes.length > 0 && !changes.some(([changed]) => changed === name))
      ? []
      : [[name, value, label]];
  });
  const lines = columns([['SETTING', 'VALUE', 'MEANING'], ...rows]);
  report(options, { name, settings, storedSecrets: storedSecrets.from }, lines);
});

export const printLog = storeAction(async ({ definitions }, name: string, options: JsonOption & { lines: number }) => {
  const log = await readLog(feedSettings((await definitions.get(name)).transfer.from), options.lines);
  if (!options.json) say(log.lines.length > 0 ? `${log.path}:` : `${log.path} is empty.`);
  report(options, log, log.lines);
});
