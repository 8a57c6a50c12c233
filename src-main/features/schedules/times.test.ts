import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatPlain, parsePlain, steps } from '../../../src-shared/schedules.ts';
import { forecast } from './edit.ts';
import { cronOf, nextTimes } from './times.ts';

const times = (when: string, timeZone: string, after: string, count: number) =>
  nextTimes({ when, timeZone }, new Date(after), count).map((time) => time.toISOString().slice(5, 16));

test.each([
  ['every minute', '* * * * *'],
  ['Every 15 Minutes', '*/15 * * * *'],
  ['hourly', '0 * * * *'],
  ['every 6 hours', '0 */6 * * *'],
  ['every day at 02:00', '0 2 * * *'],
  ['daily at 12am', '0 0 * * *'],
  ['every weekday at 6:30 pm', '30 18 * * 1,2,3,4,5'],
  ['every fri, Mondays and Sunday at 7.05', '5 7 * * 0,1,5'],
  ['every month on day 28 at 23:59', '59 23 28 * *'],
  ['every month on the last day at 12pm', '0 12 L * *'],
  ['30 6 * * 1-5', '30 6 * * 1-5'],
])('"%s" is %s', (when, cron) => {
  expect(cronOf(when)).toBe(cron);
});

test('every plain choice reads back as itself', () => {
  const time = fc
    .date({ noInvalidDate: true, min: new Date(0), max: new Date(864e5) })
    .map((date) => date.toISOString().slice(11, 16));
  const plain = fc.oneof(
    ...(['minute', 'hour'] as const).map((every) =>
      fc.record({ every: fc.constant(every), count: fc.constantFrom(...steps[every]) }),
    ),
    fc.record({ every: fc.constant('day'), time }),
    fc.record({ every: fc.constant('week'), days: fc.subarray([0, 1, 2, 3, 4, 5, 6], { minLength: 1 }), time }),
    fc.record({
      every: fc.constant('month'),
      day: fc.oneof(fc.integer({ min: 1, max: 28 }), fc.constant('last')),
      time,
    }),
  );
  fc.assert(
    fc.property(plain, (choice) => void expect(parsePlain(formatPlain(choice))).toEqual(choice)),
    { seed: 1 },
  );
});

test.each([
  ['every 7 minutes', 'UTC', /not a schedule.*every 15 minutes/],
  ['every day at 24:00', 'UTC', /not a schedule/],
  ['every month on day 31 at 02:00', 'UTC', /not a schedule/],
  ['2030-01-01T00:00:00', 'UTC', /not a schedule/],
  ['61 * * * *', 'UTC', /not a cron pattern.*minute: 61/],
  ['* * *', 'UTC', /not a cron pattern/],
  ['0 0 30 2 *', 'UTC', /no time that is still to come/],
  ['0 2 * * *', 'Europe/Atlantis', /time zone "Europe\/Atlantis" is unknown/],
])('"%s" in %s is refused', (when, timeZone, message) => {
  expect(() => forecast({ when, timeZone })).toThrow(message);
});

test('a time that the clocks skip comes when they have jumped, and one that they repeat comes once', () => {
  expect(times('30 2 * * *', 'Europe/Berlin', '2027-03-27T12:00Z', 2)).toEqual(['03-28T01:00', '03-29T00:30']);
  expect(times('0 2,3 * * *', 'Europe/Berlin', '2027-10-30T12:00Z', 3)).toEqual([
    '10-31T00:00',
    '10-31T02:00',
    '11-01T01:00',
  ]);
});

const changes = [
  ['Europe/Berlin', '2027-03-28', '2027-10-31'],
  ['America/New_York', '2027-03-14', '2027-11-07'],
  ['America/Santiago', '2027-04-04', '2027-09-05'],
  ['Australia/Lord_Howe', '2027-04-04', '2027-10-03'],
].flatMap(([zone = '', ...days]) => days.map((day) => [zone, day]));

test.each(changes)('in %s around %s, no daily time is skipped or doubled', (timeZone, day) => {
  const start = new Date(Date.parse(day) - 2 * 864e5);
  for (const hour of [23, 0, 1, 2, 3])
    for (const minute of [0, 15, 30, 45]) {
      const found = nextTimes({ when: `${minute} ${hour} * * *`, timeZone }, start, 5).map(Number);
      const gaps = found.slice(1).map((time, index) => (time - found[index]!) / 36e5);
      expect(
        gaps.filter((gap) => gap < 23 || gap > 25),
        `${hour}:${minute}`,
      ).toEqual([]);
    }
});

test.each(changes)('in %s around %s, a quarter of an hour stays one', (timeZone, day) => {
  const found = nextTimes({ when: 'every 15 minutes', timeZone }, new Date(Date.parse(day) - 12 * 36e5), 96).map(
    Number,
  );
  expect(new Set(found.slice(1).map((time, index) => time - found[index]!))).toEqual(new Set([9e5]));
});
