/** Turns a caller's options into what the engine takes. */
import { fileURLToPath } from 'node:url';
import { z } from 'zod';
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { DataPortalError, toFailure } from '../../../src-shared/errors.ts';
import { present } from '../../../src-shared/objects.ts';
import type { ProgressEvent } from '../../../src-shared/report.ts';
import { type Transfer, loadOptionsSchema, runInputSchema, transferSchema } from '../../../src-shared/transfer.ts';
import { asKeys } from '../../../src-shared/issues.ts';
import { validate } from '../../../src-shared/validate.ts';
import { connections, parseEndpoint } from '../../connectors/endpoints.ts';
import type { Engine, RunOptions } from '../../engine/engine.ts';
import { createEngine } from '../../engine/index.ts';
import type { Location, TransferOptions, VerifyOptions } from './options.ts';

export const engine: Engine = createEngine(connections);

const optionsSchema = transferSchema.omit({ load: true }).extend({
  ...loadOptionsSchema.shape,
  ...runInputSchema.pick({ values: true, resetWatermarks: true, confirmed: true }).shape,
});

export function endpointOf(location: Location | undefined, option: string): Endpoint {
  if (!location) throw new DataPortalError('usage', `"${option}" is missing. Give a URL, or the path of a file.`);
  if (location instanceof URL)
    return parseEndpoint(location.protocol === 'file:' ? fileURLToPath(location) : location.href);
  if (typeof location === 'string') return parseEndpoint(location);
  if (location.connection === undefined) return location;
  throw new DataPortalError('usage', `"${option}" names a saved connection, and the library has none. Give a URL.`);
}

/** The last events come after the commit, so a listener that throws must not make the run look failed. */
function isolated(listener: (event: ProgressEvent) => unknown): (event: ProgressEvent) => void {
  const warn = (error: unknown): void =>
    process.emitWarning(`DataPortal's onProgress threw: ${toFailure(error).message}`);
  return (event) => void new Promise((resolve) => resolve(listener(event))).catch(warn);
}

export function readOptions(given: TransferOptions): [Transfer, RunOptions] {
  const { from, to, onProgress, signal, ...plain } = { ...given };
  const ends = { from: endpointOf(from, 'from'), to: endpointOf(to, 'to') };
  const { values, resetWatermarks, confirmed, ...options } = validate(
    optionsSchema,
    { ...plain, ...ends },
    'The transfer',
    asKeys,
  );
  const { mode, key, cursor, lookBack, trustCursor, period, start, end, ...transfer } = options;
  const load = present({ mode, key, cursor, lookBack, trustCursor, period, start, end });
  return [
    { ...transfer, load },
    { values, resetWatermarks, confirmed, signal, onProgress: onProgress && isolated(onProgress) },
  ];
}

export function readVerifyOptions(given: VerifyOptions): Parameters<Engine['verify']> {
  const { maxDifferences, onDifference, ...rest } = { ...given };
  const [transfer, options] = readOptions(rest);
  const limit = validate(
    z.object({ maxDifferences: z.int().nonnegative().optional() }),
    { maxDifferences },
    'The transfer',
    asKeys,
  );
  return [transfer, { ...options, ...limit, onDifference }];
}
