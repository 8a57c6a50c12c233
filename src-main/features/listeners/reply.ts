import { describeEffect, type Effect } from '../../../src-shared/effects.ts';
import { type ErrorKind, toFailure } from '../../../src-shared/errors.ts';
import { changesOf, isActive, type Run } from '../../../src-shared/runs.ts';
import { statusOfKind } from '../../platform/http/status.ts';
import { describeSuccess } from '../runs/index.ts';
import type { Reply } from './protocol.ts';
import { withParameters } from './remedies.ts';

/** These came from the source or the destination. As 401, 403 or 404 they would seem to be about the listener. */
const upstream: ErrorKind[] = ['login', 'privilege', 'not-found'];

/** 200 only when the whole transfer is in the destination. */
export function statusOfRun({ status, failure }: Run): number {
  if (isActive(status)) return 202;
  if (status === 'succeeded') return 200;
  const kind = failure?.kind ?? 'failed';
  return upstream.includes(kind) ? 502 : statusOfKind(kind);
}

const worded = (effects?: Effect[]): Reply['effects'] =>
  effects?.map((effect) => ({ ...effect, message: describeEffect(effect) }));

export function replyOf(run: Run): Reply {
  const { id: runId, status, result, failure } = run;
  const isStored = run.definition !== undefined;
  const reply = (success: boolean | null, message: string): Reply => ({ success, status, message, runId, tables: [] });
  if (result)
    return {
      ...reply(true, `Transferred ${describeSuccess(result)}`),
      tables: result.tables.map((table) => ({ name: table.destination, rows: table.rows, ...changesOf(table) })),
      rows: result.rows,
      ...changesOf(result),
      effects: worded(result.effects),
      seconds: Number(result.seconds.toFixed(3)),
      notes: result.notes.map((note) => withParameters(note, isStored)),
    };
  if (!isActive(status))
    return { ...reply(false, failure ? withParameters(failure, isStored) : ''), effects: worded(failure?.effects) };
  const message = status === 'queued' ? 'The transfer is waiting for its turn.' : 'The transfer is running.';
  return { ...reply(null, message), tables: run.tables.map(({ table, rows }) => ({ name: table, rows })) };
}

export function refusalReply(error: unknown): Reply {
  return { success: false, status: 'refused', message: withParameters(toFailure(error), true), tables: [] };
}
