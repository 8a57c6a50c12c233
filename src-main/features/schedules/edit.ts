import cronstrue from 'cronstrue';
import type { z } from 'zod';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { sameName } from '../../../src-shared/names.ts';
import { effectiveValue } from '../../../src-shared/parameters.ts';
import {
  type Forecast,
  formatPlain,
  parsePlain,
  scheduleSchema,
  type Schedule,
  type ScheduleView,
} from '../../../src-shared/schedules.ts';
import type { Parameter, Transfer } from '../../../src-shared/transfer.ts';
import { validate } from '../../../src-shared/validate.ts';
import { bindParameters } from '../../engine/parameters.ts';
import type { ScheduleStore, StoredSchedule } from './schedules.ts';
import { cronOf, nextTimes, type Times } from './times.ts';

function describe({ when }: Times): string {
  const plain = parsePlain(when);
  if (plain) return formatPlain(plain).replace(/^e/, 'E');
  try {
    return cronstrue.toString(cronOf(when), { use24HourTimeFormat: true });
  } catch {
    // croner knows a few spellings that cronstrue does not.
    return when;
  }
}

/** Throws `usage` for times that cannot be read, or that never come. */
export function forecast(times: Times): Forecast {
  const next = nextTimes(times, new Date(), 5).map((time) => time.toISOString());
  if (next.length === 0) throw new DataPortalError('usage', `"${times.when}" names no time that is still to come.`);
  return { description: describe(times), next };
}

/** `count` is how many of its next times to give. A paused schedule has none. */
export function viewSchedule({ due, ...schedule }: StoredSchedule, count: number): ScheduleView {
  const later =
    due !== null && count > 1 ? nextTimes(schedule, new Date(Math.max(Date.now(), Date.parse(due))), count - 1) : [];
  const next = due === null ? [] : [due, ...later.map((time) => time.toISOString())];
  return { ...schedule, description: describe(schedule), next };
}

/** Nobody is there to be asked when a scheduled run starts. */
function checkValues(values: Record<string, string>, transfer: Transfer): void {
  const { parameters = [] } = transfer;
  const unknown = Object.keys(values).find((name) => !parameters.some((parameter) => sameName(parameter.name, name)));
  if (unknown !== undefined) throw new DataPortalError('usage', `The definition has no parameter "${unknown}".`);
  const given = ({ name }: Parameter): string | undefined =>
    Object.entries(values).find(([each]) => sameName(each, name))?.[1];
  const lacking = parameters.find((each) => effectiveValue(each, given(each), transfer) === undefined);
  if (lacking)
    throw new DataPortalError(
      'usage',
      `The parameter "${lacking.name}" has no default, so the schedule needs a value for it.`,
    );
  // A value of the wrong type would fail every run.
  bindParameters(transfer, values);
}

/** When the schedule would first run the transfer. Throws `usage` if it never can. */
export function firstRunOf(schedule: Schedule, transfer: Transfer): Date {
  checkValues(schedule.values, transfer);
  return new Date(forecast(schedule).next[0] ?? '');
}

/** Gives a definition its schedule, or replaces the one that it has. */
export async function saveSchedule(
  store: ScheduleStore,
  definition: string,
  edit: z.input<typeof scheduleSchema>,
): Promise<void> {
  const schedule = validate(scheduleSchema, edit, 'The schedule');
  const first = firstRunOf(schedule, (await store.definitions.get(definition)).transfer);
  await store.schedules.save(definition, schedule, schedule.paused ? undefined : first);
}
