import { z } from 'zod';

/** When a definition runs by itself. */
export const scheduleSchema = z.strictObject({
  /** A plain choice as `parsePlain` reads it, or a cron pattern. */
  when: z.string().trim().min(1, 'Say when it runs').max(200),
  /** An IANA name, such as Europe/Berlin. */
  timeZone: z.string().trim().min(1, 'Choose a time zone').max(100),
  /** Whether times that passed while DataPortal was off lead to one run at its start. */
  catchUp: z.boolean().default(false),
  paused: z.boolean().default(false),
  /** Parameter values by name. */
  values: z.record(z.string(), z.string()).default({}),
  /** Gets a POST when a scheduled run fails. A secret: left out it stays as it is, and empty removes it. */
  webhook: z
    .string()
    .max(2000)
    .refine((url) => url === '' || (/^https?:\/\//i.test(url) && URL.canParse(url)), 'Give an http:// or https:// URL')
    .optional(),
});
export type Schedule = z.output<typeof scheduleSchema>;

export interface Forecast {
  /** The times in words. */
  description: string;
  /** The next few times, in ISO 8601. */
  next: string[];
}

/** What went wrong while nobody was watching. Each stays until it is dismissed. Times are ISO 8601. */
export interface ScheduleWarnings {
  /** The last time that DataPortal was off while runs were due: the first that it missed, and when it started again. */
  missed?: { due: string; until: string };
  /** The last failed run that the webhook was not told of. It also goes once the webhook works, or is changed. */
  webhook?: { run: number; message: string };
}

/** A sentence for each warning. */
export function describeWarnings(
  { missed, webhook }: ScheduleWarnings = {},
  format: (time: string) => string,
): string[] {
  const off =
    missed && `The run due at ${format(missed.due)} was missed: DataPortal was off until ${format(missed.until)}.`;
  return [off, webhook?.message].filter((sentence) => sentence !== undefined);
}

export interface ScheduleView extends Omit<Schedule, 'webhook'>, Forecast {
  definition: string;
  /** Present when it has a webhook. */
  webhookHost?: string;
  warnings?: ScheduleWarnings;
}

export const weekdays = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday'];

/** Cron counts from the start of each hour or day, so only these steps keep their distance. */
export const steps = { minute: [1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30], hour: [1, 2, 3, 4, 6, 8, 12] };

/** `time` is HH:MM. `days` count from Sunday, 0. A month's `day` is one that every month has. */
export type Plain =
  | { every: 'minute' | 'hour'; count: number }
  | { every: 'day'; time: string }
  | { every: 'week'; days: number[]; time: string }
  | { every: 'month'; day: number | 'last'; time: string };

function parseTime(text: string): string | undefined {
  const [, hours, minutes = '00', half] = /^(\d\d?)(?:[:.]([0-5]\d))? ?([ap]m)?$/.exec(text) ?? [];
  if (hours === undefined || Number(hours) > (half ? 12 : 23)) return undefined;
  const hour = half ? (Number(hours) % 12) + (half === 'pm' ? 12 : 0) : Number(hours);
  return `${String(hour).padStart(2, '0')}:${minutes}`;
}

function parseDays(text: string): number[] | undefined {
  if (text === 'weekday') return [1, 2, 3, 4, 5];
  const days = text
    .split(/,? and |, ?/)
    .map((word) => weekdays.findIndex((name) => word.length >= 3 && `${name.toLowerCase()}s`.startsWith(word)));
  return days.includes(-1) ? undefined : [...new Set(days)].sort();
}

/** Reads "every 15 minutes", "every day at 02:00", "every Monday and Friday at 6pm", "every month on day 1 at 02:00". */
export function parsePlain(text: string): Plain | undefined {
  const words = text
    .trim()
    .toLowerCase()
    .replace(/\s+/g, ' ')
    .replace(/^daily/, 'every day')
    .replace(/^hourly/, 'every hour');
  const [, count = '1', unit] = /^every (?:(\d+) )?(minute|hour)s?$/.exec(words) ?? [];
  if (unit === 'minute' || unit === 'hour')
    return steps[unit].includes(Number(count)) ? { every: unit, count: Number(count) } : undefined;

  const [, period = '', clock = ''] = /^every (.+) at (.+)$/.exec(words) ?? [];
  const time = parseTime(clock);
  if (time === undefined) return undefined;
  if (period === 'day') return { every: 'day', time };
  if (period === 'month on the last day') return { every: 'month', day: 'last', time };
  const day = Number(/^month on day (\d+)$/.exec(period)?.[1]);
  if (day >= 1 && day <= 28) return { every: 'month', day, time };
  const days = parseDays(period);
  return days && { every: 'week', days, time };
}

export function formatPlain(plain: Plain): string {
  if ('count' in plain) return plain.count === 1 ? `every ${plain.every}` : `every ${plain.count} ${plain.every}s`;
  if (plain.every === 'day') return `every day at ${plain.time}`;
  if (plain.every === 'month')
    return `every month on ${plain.day === 'last' ? 'the last day' : `day ${plain.day}`} at ${plain.time}`;
  const days = plain.days.join() === '1,2,3,4,5' ? 'weekday' : plain.days.map((day) => weekdays[day]).join(', ');
  return `every ${days} at ${plain.time}`;
}

export function toCron(plain: Plain): string {
  if ('count' in plain) {
    const step = plain.count === 1 ? '*' : `*/${plain.count}`;
    return plain.every === 'minute' ? `${step} * * * *` : `0 ${step} * * *`;
  }
  const clock = plain.time.split(':').map(Number).reverse().join(' ');
  if (plain.every === 'month') return `${clock} ${plain.day === 'last' ? 'L' : plain.day} * *`;
  return `${clock} * * ${plain.every === 'week' ? plain.days.join() : '*'}`;
}
