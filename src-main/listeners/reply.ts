import { describeEffect, type Effect, type Permission, permissions } from '../../src-shared/effects.ts';
import { type ErrorKind, toFailure } from '../../src-shared/errors.ts';
import { policyLabels } from '../../src-shared/listeners.ts';
import { permissionNames } from '../../src-shared/permissions.ts';
import { changesOf, isActive, type Run } from '../../src-shared/runs.ts';
import { statusOfKind } from '../http/status.ts';
import { describeSuccess } from '../runs/ending.ts';
import { permissionParameters, type Reply } from './protocol.ts';

/** These came from the source or the destination. As 401, 403 or 404 they would seem to be about the listener. */
const upstream: ErrorKind[] = ['login', 'privilege', 'not-found'];

/** 200 only when the whole transfer is in the destination. */
export function statusOfRun({ status, failure }: Run): number {
  if (isActive(status)) return 202;
  if (status === 'succeeded') return 200;
  const kind = failure?.kind ?? 'failed';
  return upstream.includes(kind) ? 502 : statusOfKind(kind);
}

function adviceOn(permission: Permission, definition: string | undefined): string {
  const { flag, label } = permissionNames[permission];
  if (definition !== undefined) return `the owner must store the definition with "${label}" on (${flag})`;
  const byPolicy = `, or have the owner turn on "${label}" in the Listeners tab (dataportal listeners set ${flag})`;
  return `add ${permissionParameters[permission]}=true${permission in policyLabels ? byPolicy : ''}`;
}

/** The engine's message names options of the command line. This adds how a request gets the same permissions. */
function describeFailure({ failure, definition }: Run): string {
  if (!failure) return '';
  const lacking = permissions.filter((each) => failure.effects && failure.message.includes(permissionNames[each].flag));
  const advice = lacking.map((permission) => adviceOn(permission, definition));
  return advice.length > 0 ? `${failure.message} Through a listener, ${advice.join('; and ')}.` : failure.message;
}

const worded = (effects?: Effect[]): Reply['effects'] =>
  effects?.map((effect) => ({ ...effect, message: describeEffect(effect) }));

export function replyOf(run: Run): Reply {
  const { id: runId, status, result } = run;
  if (result) {
    const [rows, seconds] = [result.rows, Number(result.seconds.toFixed(3))];
    const tables = result.tables.map((table) => ({ name: table.destination, rows: table.rows, ...changesOf(table) }));
    const notes = result.notes.map(({ message }) => message);
    const message = `Transferred ${describeSuccess(result)}`;
    return {
      success: true,
      status,
      message,
      runId,
      tables,
      rows,
      ...changesOf(result),
      effects: worded(result.effects),
      seconds,
      notes,
    };
  }
  if (!isActive(status))
    return {
      success: false,
      status,
      message: describeFailure(run),
      runId,
      tables: [],
      effects: worded(run.failure?.effects),
    };
  const message = status === 'queued' ? 'The transfer is waiting for its turn.' : 'The transfer is running.';
  return {
    success: null,
    status,
    message,
    runId,
    tables: run.tables.map(({ table, rows }) => ({ name: table, rows })),
  };
}

export function refusalReply(error: unknown): Reply {
  return { success: false, status: 'refused', message: toFailure(error).message, tables: [] };
}
