/** The commands that deal with a source's log. */
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { megabytes } from '../../../src-shared/log.ts';
import { describeChanges } from '../../../src-shared/runs.ts';
import { grouped } from '../../../src-shared/wording.ts';
import { connections } from '../../connectors/endpoints.ts';
import { readerName } from '../../engine/log-reader.ts';
import { type JsonOption, listing, report } from './output.ts';
import { engine, readNamedOrGiven, readStored, type RunOptions, watched } from './perform.ts';
import { readEndpoint, withLoginAdvice } from './read-transfer.ts';
import { verificationLines } from './reports.ts';
import { cancelSignal } from './signals.ts';
import { withStore } from './with-store.ts';

export async function cutover(
  name: string | undefined,
  options: RunOptions & { wait?: number; dropSlot?: boolean },
): Promise<void> {
  const defaults = options.mode === undefined ? { mode: 'sync', fromLog: true } : {};
  const { transfer, input } = await readNamedOrGiven(name, options, defaults);
  const result = await withLoginAdvice(transfer, () =>
    watched(options, (watch) => engine.cutOver(transfer, { ...input, ...watch, waitSeconds: options.wait })),
  );
  const reader = readerName(connections, transfer, input);
  const drops = result.same && options.dropSlot && transfer.fromLog;
  const droppedSlot = drops ? await engine.releaseLog(transfer.from, reader, { signal: cancelSignal() }) : false;
  const kept = `The source keeps its log for this copy until you run: dataportal slots drop ${reader} --from URL`;
  report(options, { success: result.same, ...result, droppedSlot }, [
    `Caught up, with ${describeChanges(result, grouped)}. The counters are moved.`,
    ...verificationLines(result),
    ...(droppedSlot
      ? ['Dropped the replication slot and the publication.']
      : result.heldBytes === undefined
        ? []
        : [kept]),
  ]);
  if (!result.same) process.exitCode = 1;
}

interface SourceOptions extends JsonOption {
  from?: string;
  definition?: string;
}

/** `reader` is the definition's. */
async function readSource({ from, definition }: SourceOptions): Promise<{ from: Endpoint; reader?: string }> {
  if (definition === undefined) return { from: await readEndpoint(from, 'from') };
  if (from !== undefined) throw new DataPortalError('usage', 'Give either --from or --definition, not both.');
  const { transfer, input } = await withStore((store) => readStored(store, definition, {}));
  return { from: transfer.from, reader: readerName(connections, transfer, input) };
}

export async function list(options: SourceOptions): Promise<void> {
  const { from, reader } = await readSource(options);
  const all = await withLoginAdvice({ from }, () => engine.logReaders(from, { signal: cancelSignal() }));
  const slots = all.filter(({ name }) => name === (reader ?? name));
  const rows = slots.map(({ name, heldBytes, active }) => [
    name,
    heldBytes === undefined ? 'no slot, only a publication' : megabytes(heldBytes),
    active ? 'yes' : 'no',
  ]);
  report(options, { slots }, listing(['SLOT', 'LOG HELD', 'IN USE'], rows, 'There are no slots.'));
}

export async function drop(given: string[], options: SourceOptions & { all?: boolean }): Promise<void> {
  const { from, reader } = await readSource(options);
  if ([given.length > 0, options.all, reader].filter(Boolean).length !== 1)
    throw new DataPortalError('usage', 'Say which slots to drop: by their names, with --all, or with --definition.');
  const signal = cancelSignal();
  const present = (await withLoginAdvice({ from }, () => engine.logReaders(from, { signal }))).map(({ name }) => name);
  const unknown = given.find((name) => !present.includes(name));
  if (unknown) throw new DataPortalError('not-found', `DataPortal has no slot "${unknown}" in this database.`);
  const dropped = present.filter((name) => options.all || name === reader || given.includes(name));
  for (const name of dropped) await engine.releaseLog(from, name, { signal });
  const lines = dropped.map((name) => `Dropped the replication slot and the publication "${name}".`);
  report(options, { dropped }, lines.length > 0 ? lines : ['There are no slots.']);
}
