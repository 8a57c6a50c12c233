import { Cron } from 'croner';
import { DataPortalError, toFailure } from '../../../src-shared/errors.ts';
import { parsePlain, type Schedule, steps, toCron } from '../../../src-shared/schedules.ts';

export type Times = Pick<Schedule, 'when' | 'timeZone'>;

/** By how many minutes the world's clocks go back. */
const SETBACKS = [30, 60, 120];

const advice =
  'Write it like "every day at 02:00", "every Monday at 18:30", "every month on day 1 at 06:00" or ' +
  `"every 15 minutes" (${steps.minute.join(', ')}; hours: ${steps.hour.join(', ')}), or as cron, like "0 2 * * *"`;

export function cronOf(when: string): string {
  const plain = parsePlain(when);
  if (plain) return toCron(plain);
  // croner would take a text with a colon for a date.
  if (/^(@\w+|[\d*?][^:]*)$/.test(when)) return when;
  throw new DataPortalError('usage', `"${when}" is not a schedule. ${advice}.`);
}

function wallClock(timeZone: string): Intl.DateTimeFormat {
  try {
    return new Intl.DateTimeFormat('en', { timeZone, timeStyle: 'short' });
  } catch {
    throw new DataPortalError(
      'usage',
      `The time zone "${timeZone}" is unknown. Give a name such as Europe/Berlin or UTC.`,
    );
  }
}

function parse({ when, timeZone }: Times): Cron {
  const pattern = cronOf(when);
  try {
    return new Cron(pattern, { timezone: timeZone });
  } catch (cause) {
    const reason = toFailure(cause).message.replace(/^\w+: |\.$/g, '');
    throw new DataPortalError('usage', `"${when}" is not a cron pattern: ${reason}.`, { cause });
  }
}

/**
 * The first `count` times after a moment, or fewer if there are no more. A time of day that the clocks skip comes when
 * they have jumped, and one that they repeat comes once. What runs in every hour runs in the repeated hour too.
 */
export function nextTimes(times: Times, after: Date, count: number): Date[] {
  const clock = wallClock(times.timeZone);
  const cron = parse(times);
  const fields = cronOf(times.when).split(/\s+/);
  const everyHour = /^(@hourly|\*|\?|\*\/1|0-23)$/i.test(fields[fields.length > 5 ? 2 : 1] ?? fields.join());
  const isRepeat = (time: Date): boolean =>
    SETBACKS.some((minutes) => clock.format(time.getTime() - minutes * 60_000) === clock.format(time));
  const found: Date[] = [];
  for (let time: Date | null = after; found.length < count && (time = cron.nextRun(time));)
    if (everyHour || !isRepeat(time)) found.push(time);
  return found;
}

export const nextTime = (times: Times, after: Date): Date | undefined => nextTimes(times, after, 1)[0];
