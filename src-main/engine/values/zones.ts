/** Converts between a time zone's wall clock and UTC, by the zone rules that come with Node. */
import { type Moment, secondsOf } from './times.ts';

const DAY = 86_400;
const OFFSET = /([+-])(\d\d):(\d\d)(?::(\d\d))?$/;
const REMEMBERED_DAYS = 100_000;

function offsetIn(text: string): number {
  const [, sign, hours = 0, minutes = 0, seconds = 0] = OFFSET.exec(text) ?? [];
  return (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)) * (sign === '-' ? -1 : 1);
}

/** All times here are Unix seconds. */
export class TimeZone {
  private readonly lookUp: (time: number) => number;
  private readonly offsetsByDay = new Map<number, number>();

  /** `name` is as in `Europe/Berlin` or `+05:30`. An unknown one throws a `RangeError`. */
  constructor(name: string) {
    if (/^[+-]([01]\d|2[0-3]):[0-5]\d$/.test(name)) this.lookUp = () => offsetIn(name);
    else {
      const format = new Intl.DateTimeFormat('en-US', { timeZone: name, timeZoneName: 'longOffset' });
      this.lookUp = (time) => offsetIn(format.format(time * 1000));
    }
  }

  /** How many seconds the clocks are ahead of UTC. Asking the rules is slow, so only a day with a change does so again. */
  offsetAt(time: number): number {
    const day = Math.floor(time / DAY);
    const offset = this.offsetAtStartOf(day);
    return offset === this.offsetAtStartOf(day + 1) ? offset : this.lookUp(time);
  }

  /** When the clocks showed this: never if they skipped it, and twice if they were put back. The earlier time is first. */
  timesOf(wallClock: Moment): number[] {
    const shown = secondsOf(wallClock);
    const offsets = new Set([this.offsetAt(shown - DAY), this.offsetAt(shown), this.offsetAt(shown + DAY)]);
    return [...offsets].flatMap((offset) => (this.offsetAt(shown - offset) === offset ? shown - offset : []));
  }

  /** When the clocks jumped over a reading that they never showed. */
  jumpOver(wallClock: Moment): number {
    const shown = secondsOf(wallClock);
    let [before, after] = [shown - DAY, shown + DAY];
    while (after - before > 1) {
      const middle = Math.floor((before + after) / 2);
      if (middle + this.offsetAt(middle) < shown) before = middle;
      else after = middle;
    }
    return after;
  }

  private offsetAtStartOf(day: number): number {
    let offset = this.offsetsByDay.get(day);
    if (offset === undefined) {
      if (this.offsetsByDay.size >= REMEMBERED_DAYS) this.offsetsByDay.clear();
      this.offsetsByDay.set(day, (offset = this.lookUp(day * DAY)));
    }
    return offset;
  }
}
