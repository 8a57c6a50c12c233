import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { z } from 'zod';
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { DataPortalError, toFailure } from '../../../src-shared/errors.ts';
import { sameName } from '../../../src-shared/names.ts';
import { isLocal } from '../../../src-shared/server.ts';
import { asKeys } from '../../../src-shared/issues.ts';
import { validate } from '../../../src-shared/validate.ts';
import { readTextFile } from '../../platform/text-file.ts';
import { endpointOf } from './endpoint.ts';
import { HUB_PATH, MAX_POLL_INTERVAL_SECONDS } from './protocol.ts';

const SECTION = 'DataLoadGatewayConfig';

/** Settings as .NET has them: names in any letter case, a list as its numbered entries, and every value a text. */
export type Tree = Map<string, Tree | string>;

function toTree(value: object): Tree {
  return new Map(
    Object.entries(value)
      .filter(([, each]) => each !== null)
      .map(([name, each]: [string, unknown]) => [
        name.toLowerCase(),
        typeof each === 'object' ? toTree(each ?? {}) : `${each as string}`,
      ]),
  );
}

/** An error gives the place but never the text, which may hold a password. */
function parseTree(text: string, what: string): Tree {
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true });
  const [first] = errors;
  if (!first && typeof value === 'object' && value) return toTree(value);
  const cause = first ? printParseErrorCode(first.error).replace(/\B[A-Z]/g, ' $&') : 'Object expected';
  const line = text.slice(0, first?.offset ?? 0).split('\n').length;
  throw new DataPortalError('usage', `${what} is not valid JSON: ${cause.toLowerCase()} in line ${line}.`);
}

function readTree(file: string): Tree {
  const text = readTextFile(file);
  try {
    return parseTree(text, file);
  } catch (cause) {
    throw cause instanceof RangeError ? new DataPortalError('usage', `${file} is nested too deeply.`) : cause;
  }
}

function setIn(tree: Tree, [name = '', ...rest]: string[], value: string): void {
  const present = tree.get(name);
  const inner: Tree = present instanceof Map ? present : new Map<string, string>();
  tree.set(name, rest.length > 0 ? inner : value);
  if (rest.length > 0) setIn(inner, rest, value);
}

/** The entries of a list, in the order of their numbers. */
const listOf = (tree: Tree): (Tree | string)[] =>
  [...tree].sort(([a], [b]) => Number(a) - Number(b)).map(([, value]) => value);

/** An object's schema that reads a tree. An empty setting counts as absent, and others are passed over. */
function group<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const pick = (tree: unknown): unknown =>
    tree instanceof Map
      ? Object.fromEntries(Object.keys(shape).map((name) => [name, tree.get(name.toLowerCase()) || undefined]))
      : tree;
  return z.preprocess(pick, z.object(shape, 'a group of settings is expected'));
}

const text = z.string({ error: ({ input }) => (input === undefined ? 'it is missing' : 'a text is expected') }).trim();
const optional = text.optional();
const number = (least: number, most: number, fallback: number): z.ZodType<number> => {
  const range = `give a number from ${least} to ${most}`;
  return z.coerce.number(range).min(least, range).max(most, range).default(fallback);
};
const webUrl = text.pipe(z.url({ protocol: /^https?$/, error: 'write it as https://host:port', abort: true }));

const hubUrl = webUrl
  .transform((url) => new URL(url))
  .refine(({ pathname }) => pathname.toLowerCase().replace(/\/$/, '').endsWith(HUB_PATH), `it must end in ${HUB_PATH}`)
  .refine(
    (url) => url.protocol === 'https:' || isLocal(url),
    'plain HTTP is refused off this machine, so use https://',
  );

const sourceSchema = group({
  DataSourceName: text.max(200),
  DataSourceType: text,
  StringConnection: optional,
  Configuration: z.custom<Tree | string>().optional(),
  Script: optional,
});

const configSchema = group({
  Url: hubUrl,
  ClientId: text.transform((id) => id.replace(/^\{|\}$/g, '').toLowerCase()).pipe(z.guid('a GUID is expected')),
  Key: text,
  Issuer: text.default('dataportal-agent'),
  Audience: text.default('dataloadhub'),
  HubCertificate: optional,
  CaFile: optional,
  LogFile: optional,
  HealthFile: optional,
  HealthInterval: number(0.01, 10_080, 20),
  LongPolling: z.stringbool('give true or false').default(true),
  PollInterval: number(0.1, MAX_POLL_INTERVAL_SECONDS, 10),
  MaxJobs: number(1, 64, 4),
  ListenUrl: webUrl.optional(),
  KeystoreFile: optional,
  KeystorePassword: optional,
  KeyPassword: optional,
  Script: optional,
  DataSources: z.preprocess(
    (tree) => (tree instanceof Map ? listOf(tree as Tree) : (tree ?? [])),
    z.array(sourceSchema, 'a list is expected').max(1000),
  ),
});

/** An entry of `DataSources`. One that only a script fills has no endpoint. */
export interface AgentDataSource {
  name: string;
  endpoint?: Endpoint;
  /** As it was written, to be kept out of messages. */
  connection: string;
  script?: string;
}

export type AgentConfig = Omit<z.output<typeof configSchema>, 'DataSources'> & { sources: AgentDataSource[] };

/** The settings of a file, if there is one, under those of the environment. */
export function readConfig(file: string | undefined, environment: NodeJS.ProcessEnv): AgentConfig {
  const tree: Tree = file === undefined ? new Map<string, string>() : readTree(file);
  for (const [variable, value = ''] of Object.entries(environment)) {
    const path = variable.toLowerCase().split(/__|:/);
    if (path.length > 1 && path[0] === SECTION.toLowerCase()) setIn(tree, path, value);
  }
  const section = tree.get(SECTION.toLowerCase());
  if (section === undefined) {
    const advice = `Give --config with the file from the hub, or set ${SECTION}__Url and the others`;
    throw new DataPortalError('usage', `${file ?? 'The environment'} has no ${SECTION}. ${advice}.`);
  }
  const { DataSources, ...settings } = validate(configSchema, section, SECTION, asKeys);
  const sources = DataSources.map((entry, index): AgentDataSource => {
    const { DataSourceName: name, DataSourceType: type, StringConnection: connection = '', Configuration } = entry;
    if (DataSources.findIndex((other) => sameName(other.DataSourceName, name)) < index)
      throw new DataPortalError('usage', `Two DataSources are named "${name}".`);
    const script = entry.Script ?? settings.Script;
    try {
      const extra = typeof Configuration === 'string' ? parseTree(Configuration, 'Its Configuration') : Configuration;
      return { name, connection, script, endpoint: endpointOf({ type, connection, extra, script }) };
    } catch (cause) {
      throw new DataPortalError('usage', `The DataSource "${name}" cannot be used. ${toFailure(cause).message}`);
    }
  });
  return { ...settings, sources };
}
