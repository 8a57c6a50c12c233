import { z } from 'zod';
import { type Endpoint, endpointSchema } from '../../../src-shared/endpoint.ts';
import { DataPortalError, isKind, toFailure } from '../../../src-shared/errors.ts';
import { present } from '../../../src-shared/objects.ts';
import type { ParameterUses } from '../../../src-shared/parameters.ts';
import { type Transfer, transferSchema } from '../../../src-shared/transfer.ts';
import { asKeys } from '../../../src-shared/issues.ts';
import { validate } from '../../../src-shared/validate.ts';
import { parseEndpoint } from '../../connectors/endpoints.ts';
import { secretNames } from '../../features/definitions/secrets.ts';
import { readTextFile } from '../../platform/text-file.ts';
import type { TransferOptions } from './options.ts';
import { readCasts, readParameters, readPermissions, readShapes } from './rules.ts';
import { isSavedLocation, openSavedLocation } from './saved-location.ts';
import { withStore } from './with-store.ts';

/** In a file, an end may also be a URL, or be left to the options. */
const end = z.union([z.string(), endpointSchema]).optional();
const fileSchema = transferSchema.extend({ from: end, to: end });

/** `-` is standard input. */
export function readJsonFile(file: string): unknown {
  const text = readTextFile(file);
  try {
    return JSON.parse(text);
  } catch (cause) {
    // The parser's message may quote the text, which may hold a password.
    const place = /at position \d+/.exec(toFailure(cause).message)?.[0];
    throw new DataPortalError('usage', `${file} is not valid JSON${place ? `, ${place}` : ''}.`);
  }
}

/** Opens the store only for a saved connection. */
async function openLocation(given: string | Endpoint): Promise<Endpoint> {
  if (typeof given !== 'string')
    return given.connection === undefined ? given : withStore(({ connections }) => connections.open(given));
  return isSavedLocation(given) ? withStore((store) => openSavedLocation(store, given)) : parseEndpoint(given);
}

/** An end of a transfer, with its secrets. */
export async function readEndpoint(given: string | Endpoint | undefined, option: 'from' | 'to'): Promise<Endpoint> {
  if (!given) throw new DataPortalError('usage', `--${option} is missing. Give a URL, or the path of a file.`);
  return withSecretsFromEnvironment(await openLocation(given), option);
}

/** A secret that the endpoint lacks comes from a variable such as `DATAPORTAL_FROM_PASSWORD`. */
export function withSecretsFromEnvironment(endpoint: Endpoint, option: 'from' | 'to' | 'connection'): Endpoint {
  const prefix = `DATAPORTAL_${option.toUpperCase()}_`;
  // Reading a connector's declaration takes a few milliseconds, which most commands can save.
  if (!Object.keys(process.env).some((variable) => variable.startsWith(prefix))) return endpoint;
  const settings = { ...endpoint.settings };
  for (const name of secretNames(endpoint)) {
    const value = process.env[prefix + name.replace(/[A-Z]/g, '_$&').toUpperCase()];
    if (value) settings[name] ||= value;
  }
  return { ...endpoint, settings };
}

/** A server's refusal does not say that it was sent no password, which is the usual cause on a command line. */
export async function withLoginAdvice<T>(ends: { from?: Endpoint; to?: Endpoint }, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!isKind(error, 'login')) throw error;
    const option = (['from', 'to'] as const).find((each) => {
      const { user, password } = ends[each]?.settings ?? {};
      return user && !password && error.message.includes(`"${String(user)}"`);
    });
    if (!option) throw error;
    const saved = ends[option]?.connection;
    const advice =
      saved === undefined
        ? `--${option} has no password: put it in the URL, or in DATAPORTAL_${option.toUpperCase()}_PASSWORD`
        : `The saved connection "${saved}" has no password: set it with "dataportal connections password"`;
    throw new DataPortalError('login', `${error.message} ${advice}.`, { cause: error });
  }
}

function edited<Value>(given: Value | false | undefined, earlier: Value | undefined): Value | undefined {
  return given === false ? undefined : (given ?? earlier);
}

/** The transfer that the options describe, laid over that of `--file`, and that over `stored`. */
export async function readTransfer(options: TransferOptions, stored?: Transfer): Promise<Transfer> {
  const { file, table, query, mode, key, cursor, lookBack, trustCursor, period, start, end } = options;
  const base = { ...stored, ...(file === undefined ? {} : validate(fileSchema, readJsonFile(file), file, asKeys)) };
  const { tables, query: baseQuery } = base;
  const selection = table || query !== undefined ? { tables: table, query } : { tables, query: baseQuery };
  const load = { ...base.load, ...present({ mode, key, cursor, lookBack, trustCursor, period, start, end }) };
  const { restructure, fireTriggers, verify, lockTimeout } = options;
  const readEnd = async (option: 'from' | 'to'): Promise<Endpoint> => {
    const given = options[option] ?? base[option];
    const isStored = stored && given === stored[option];
    return isStored ? withSecretsFromEnvironment(stored[option], option) : readEndpoint(given, option);
  };
  const from = await readEnd('from');
  const transfer = {
    ...base,
    from,
    to: await readEnd('to'),
    ...selection,
    exclude: edited(options.exclude, base.exclude),
    toSchema: edited(options.toSchema, base.toSchema),
    names: edited(options.names, base.names),
    load: Object.keys(load).length > 0 ? load : undefined,
    ...present({
      tablesOnly: options.tablesOnly,
      withCode: options.withCode,
      proofTimeoutSeconds: options.proofTimeout,
    }),
    casts: readCasts(options, base.casts),
    ...present({ fromLog: options.fromLog, follow: options.follow, maxLogGigabytes: options.maxLogSize }),
    ...(options.fromLog === false && { follow: undefined, maxLogGigabytes: undefined }),
    shapes: readShapes(options, { ...selection, from, shapes: base.shapes }),
    ...present({ ...readPermissions(options), restructure, fireTriggers, verify, lockTimeoutSeconds: lockTimeout }),
    ...present({ streams: options.streams, maxBytesPerSecond: options.maxRate }),
  };
  const parameters = readParameters(options, transfer as ParameterUses);
  return validate(transferSchema, present({ ...transfer, parameters }), 'The transfer');
}
