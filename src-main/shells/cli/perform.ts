import { isDeepStrictEqual } from 'node:util';
import { fromFailure } from '../../../src-shared/errors.ts';
import type { ProgressEvent } from '../../../src-shared/report.ts';
import type { RecordedResult, Trigger } from '../../../src-shared/runs.ts';
import type { RunInput, Transfer } from '../../../src-shared/transfer.ts';
import { connections } from '../../connectors/endpoints.ts';
import { namesStream } from '../../connectors/kit/options.ts';
import { createEngine } from '../../engine/index.ts';
import type { Resolved } from '../../features/runs/resolve.ts';
import type { RunRequest } from '../../features/runs/runs.ts';
import { homeFolder } from '../../platform/home.ts';
import { serviceIsRunning } from '../../platform/store/presence.ts';
import type { Store } from '../store.ts';
import { withJsonLines } from './json-lines.ts';
import { checkLeftOutPath, saveLeftOut } from './left-out-file.ts';
import type { TransferOptions } from './options.ts';
import { report, reserveStandardOutput } from './output.ts';
import { Progress } from './progress.ts';
import { readTransfer, withLoginAdvice } from './read-transfer.ts';
import { planLines, resultLines, verificationLines } from './reports.ts';
import { readValues } from './rules.ts';
import { cancelSignal, wasTerminated } from './signals.ts';
import { StandardStreams } from './standard-streams.ts';
import { storeAction, withStore } from './with-store.ts';

export interface RunOptions extends TransferOptions {
  dryRun?: boolean;
  saveLeftOut?: string;
  resetWatermarks?: boolean;
  quiet?: boolean;
}

interface Watch {
  signal: AbortSignal;
  onProgress?: (event: ProgressEvent) => void;
}

/** Nothing else needs this thread, so the engine runs on it. */
export const engine = createEngine(connections);

export async function watched<T>({ quiet }: RunOptions, work: (watch: Watch) => Promise<T>): Promise<T> {
  const progress = quiet ? undefined : new Progress(process.stderr);
  const signal = cancelSignal();
  signal.addEventListener('abort', () => progress?.show({ type: 'status', message: 'Cancelling…' }));
  try {
    return await work({ signal, onProgress: progress?.show });
  } finally {
    progress?.close();
  }
}

function reportResult(options: RunOptions, result: RecordedResult, run?: number): void {
  saveLeftOut(options.saveLeftOut, result.leftOut);
  report(options, { run, ...result }, resultLines(result));
}

/** Runs through the history, where the window shows the run and can cancel it. */
export async function runRecorded(
  store: Store,
  request: Omit<RunRequest, 'trigger'>,
  options: RunOptions,
): Promise<void> {
  const trigger: Trigger = { kind: 'command-line', user: process.env.USER ?? process.env.USERNAME };
  const { id, status, result, failure } = await watched(options, async ({ signal, onProgress }) => {
    const { Runs } = await import('../../features/runs/runs.ts');
    const runs = await Runs.open(store, engine, 'command');
    try {
      const ticket = await runs.start({ ...request, trigger, onProgress });
      const stop = (): void => void (wasTerminated() ? runs.interrupt() : ticket.withdraw());
      if (signal.aborted) stop();
      signal.addEventListener('abort', stop);
      return await ticket.finished;
    } finally {
      await runs.close();
    }
  });
  // A command that is stopped fails in the same way whether or not its run is recorded.
  if (failure)
    throw fromFailure(wasTerminated() && status === 'interrupted' ? { ...failure, kind: 'cancelled' } : failure);
  if (result) reportResult(options, result, id);
}

async function showPlan(transfer: Transfer, input: RunInput, options: RunOptions, planner = engine): Promise<void> {
  const plan = await planner.plan(transfer, { ...input, survey: true, signal: cancelSignal() });
  saveLeftOut(options.saveLeftOut, plan.leftOut);
  report(options, { dryRun: true, ...plan }, planLines(plan, transfer));
}

/** It needs no store. It goes into the history only while a service is there to show it, and never with a stream. */
export async function transferOnce(options: RunOptions): Promise<void> {
  if (namesStream(options.to ?? '')) reserveStandardOutput();
  checkLeftOutPath(options.saveLeftOut);
  const transfer = await readTransfer(options);
  const input = { resetWatermarks: options.resetWatermarks };
  const streams = StandardStreams.of(transfer, connections);
  const own = streams ? createEngine(streams.connections) : engine;
  await withLoginAdvice(transfer, async () => {
    if (options.dryRun) return showPlan(transfer, input, options, own);
    if (!streams && serviceIsRunning(homeFolder()))
      return withStore((store) => runRecorded(store, { transfer, ...input }, options));
    const result = await watched(options, (watch) => own.transfer(transfer, { ...input, ...watch }));
    await streams?.deliver();
    if (!process.exitCode) reportResult(options, result);
  });
}

/** A definition declares its own parameters, so here `--param` only gives values. */
export async function readStored(
  store: Store,
  definition: string,
  options: RunOptions,
): Promise<{ transfer: Transfer; input: RunInput; changed: boolean }> {
  const { resolveRequest } = await import('../../features/runs/resolve.ts');
  const request = { definition, values: readValues(options), resetWatermarks: options.resetWatermarks };
  const { transfer: stored, input } = await resolveRequest(store.definitions, request);
  const transfer = await readTransfer({ ...options, param: undefined }, stored);
  return { transfer, input, changed: !isDeepStrictEqual(transfer, stored) };
}

/** The stored definition if one is named. Else the transfer that the options describe, laid over `defaults`. */
export async function readNamedOrGiven(
  name: string | undefined,
  options: RunOptions,
  defaults?: RunOptions,
): Promise<Resolved> {
  if (name !== undefined) return withStore((store) => readStored(store, name, options));
  return { transfer: await readTransfer({ ...defaults, ...options }), input: {} };
}

export function runDefinition(name: string, options: RunOptions): Promise<void> {
  checkLeftOutPath(options.saveLeftOut);
  return withStore(async (store) => {
    const { transfer, input, changed } = await readStored(store, name, options);
    await withLoginAdvice(transfer, () =>
      options.dryRun
        ? showPlan(transfer, input, options)
        : runRecorded(store, { ...input, transfer: changed ? transfer : undefined }, options),
    );
  });
}

export const runAgain = storeAction(async (store, id: number, options: RunOptions) => {
  const { repeatRequest } = await import('../../features/runs/resolve.ts');
  await runRecorded(store, await repeatRequest(store, id), options);
});

export interface VerifyOptions extends RunOptions {
  maxDifferences?: number;
  differences?: string;
}

export async function verify(name: string | undefined, options: VerifyOptions): Promise<void> {
  const { transfer, input } = await readNamedOrGiven(name, options);
  const maxDifferences = options.json ? options.maxDifferences : 0;
  const result = await withJsonLines(options.differences, (onDifference) =>
    withLoginAdvice(transfer, () =>
      watched(options, (watch) => engine.verify(transfer, { ...input, ...watch, maxDifferences, onDifference })),
    ),
  );
  report(options, { success: result.same, ...result }, verificationLines(result));
  if (!result.same) process.exitCode = 1;
}
