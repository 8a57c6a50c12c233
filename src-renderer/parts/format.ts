const whole = new Intl.NumberFormat(undefined, { maximumFractionDigits: 0 });
const moment = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });

export function formatNumber(value: number): string {
  return whole.format(value);
}

/** "1 table", "1,200 tables". */
export function formatCount(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function formatSeconds(seconds: number): string {
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  const total = Math.round(seconds);
  if (total < 60) return `${total} s`;
  if (total < 3600) return `${Math.floor(total / 60)} min ${total % 60} s`;
  return `${Math.floor(total / 3600)} h ${Math.floor((total % 3600) / 60)} min`;
}

export function formatMoment(time: string | number): string {
  return moment.format(new Date(time));
}

export function formatClock(time: string | number): string {
  return clock.format(new Date(time));
}

export function formatBytes(bytes: number): string {
  const step = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  const size = bytes / 1000 ** step;
  return `${size.toFixed(step > 0 && size < 100 ? 1 : 0)} ${['B', 'kB', 'MB', 'GB', 'TB'][step]}`;
}

const day = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' });
const minute = new Intl.DateTimeFormat(undefined, { timeStyle: 'short' });

/** For a narrow list: the time if it is today's, else the day. */
export function formatBrief(time: string): string {
  const date = new Date(time);
  return (date.toDateString() === new Date().toDateString() ? minute : day).format(date);
}

const relative = new Intl.RelativeTimeFormat(undefined, { numeric: 'always' });
const units = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
] as const;

/** "3 hours ago", "in 5 minutes". A unit is used from two of it on, so 40 hours are not "1 day". */
export function formatRelative(time: string, now: number): string {
  const seconds = (Date.parse(time) - now) / 1000;
  const [unit, length] = units.find(([, length]) => Math.abs(seconds) >= 2 * length) ?? ['second', 1];
  return relative.format(Math.trunc(seconds / length), unit);
}

/** The last part of a URL or path, which names the database or file. */
export function shortLocation(location: string): string {
  const isUrl = /^\w+:\/\//.test(location);
  const path = isUrl ? location.replace(/\?.*/, '') : location;
  const last = path.split(/[/\\]/).findLast(Boolean) ?? location;
  try {
    return isUrl ? decodeURIComponent(last) : last;
  } catch {
    return last;
  }
}
