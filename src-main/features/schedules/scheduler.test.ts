import { setImmediate } from 'node:timers/promises';
import { pino } from 'pino';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import type { ScheduleView } from '../../../src-shared/schedules.ts';
import { startApi } from '../../../test-support/api.ts';
import {
  absentDatabase,
  createCli,
  createDatabase,
  freePort,
  missing,
  scratchFolder,
} from '../../../test-support/index.ts';
import { createGate, patiently, serve } from '../../../test-support/service.ts';
import { folderContent, testStore } from '../../../test-support/store.ts';
import { parseEndpoint } from '../../connectors/endpoints.ts';
import { retention } from '../runs/retention.ts';
import { Runs } from '../runs/runs.ts';
import { createWorkerEngine } from '../runs/worker-engine.ts';
import { saveSchedule } from './edit.ts';
import { Scheduler } from './scheduler.ts';

const EVERY_SECOND = '* * * * * *';

async function oneRow() {
  const source = await createDatabase('sqlite');
  await source.exec('CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1)');
  return source;
}

/** An installation whose clock the test sets. Its definition "daily" is due at 02:00 UTC. */
async function withClock(catchUp: boolean) {
  vi.useFakeTimers({ toFake: ['Date'], now: new Date('2030-01-01T12:00Z') });
  onTestFinished(() => void vi.useRealTimers());
  const store = await testStore();
  const transfer = { from: parseEndpoint((await oneRow()).url), to: parseEndpoint(absentDatabase('sqlite').url) };
  await store.definitions.save({ name: 'daily', transfer, passwordRequired: true });
  // The history is pruned every few seconds, and must keep its runs while the clock is years ahead.
  await store.settings.update(retention, { days: 36_500 });
  await saveSchedule(store, 'daily', { when: 'every day at 02:00', timeZone: 'UTC', catchUp });
  // Each tick of the scheduler ends with this call.
  let ticks = 0;
  const takeUnreported = store.history.takeUnreported.bind(store.history);
  store.history.takeUnreported = () => (ticks++, takeUnreported());
  return {
    /** Waits for a tick that starts after now to end. */
    wholeTick: () => expect.poll(() => ticks, patiently).toBeGreaterThan(ticks + 1),
    start: async () => {
      const engine = createWorkerEngine();
      const runs = await Runs.open(store, engine, 'service');
      const scheduler = new Scheduler({ store, runs, log: pino({ enabled: false }) });
      onTestFinished(async () => void [await scheduler.close(), await runs.close(), await engine.close()]);
    },
    /** Waits until the schedule is due on that day and nothing runs, and gives the number of runs so far. */
    runsOnceDue: async (day: string) => {
      await expect.poll(async () => (await store.schedules.find('daily'))?.due, patiently).toBe(`${day}T02:00:00.000Z`);
      await expect.poll(() => store.history.claims(), patiently).toEqual([]);
      return (await store.history.list({ limit: 10 })).runs.filter(({ status }) => status === 'succeeded').length;
    },
  };
}

describe.skipIf(missing('sqlite'))('a schedule', () => {
  test.each([
    [true, 1],
    [false, 0],
  ])('with catch-up %s makes up for days off with %i run', async (catchUp, count) => {
    const { start, runsOnceDue } = await withClock(catchUp);
    vi.setSystemTime('2030-01-05T02:00:10Z');
    await start();
    expect(await runsOnceDue('2030-01-06')).toBe(count);
  });

  test('neither skips nor doubles a run when the clock is set', async () => {
    const { start, runsOnceDue, wholeTick } = await withClock(false);
    await start();
    // The first tick has read the clock by then.
    await setImmediate();
    vi.setSystemTime('2030-01-02T03:00Z');
    expect(await runsOnceDue('2030-01-03')).toBe(1);
    for (const time of ['2030-01-02T01:59Z', '2030-01-02T02:00:01Z']) {
      vi.setSystemTime(time);
      await wholeTick();
    }
    expect(await runsOnceDue('2030-01-03')).toBe(1);

    // A clock that was years ahead leaves no schedule waiting for years.
    vi.setSystemTime('2040-01-01T12:00Z');
    expect(await runsOnceDue('2040-01-02')).toBe(2);
    vi.setSystemTime('2030-01-02T12:00Z');
    expect(await runsOnceDue('2030-01-03')).toBe(2);
  });

  test('is set, changed, paused and removed by commands, and goes with its definition', async () => {
    const cli = createCli();
    const run = async (...args: string[]) =>
      JSON.parse((await cli.run(['schedules', ...args, '--json'])).stdout) as { schedule: ScheduleView; error: object };
    await cli.run(['definitions', 'add', 'd', '--from', 'a.db', '--to', 'b.db', '--declare', 'Since:date']);
    expect((await run('set', 'absent', 'hourly')).error).toMatchObject({ kind: 'not-found' });
    expect((await cli.run(['schedules', 'set', 'd', 'hourly'])).stderr).toContain('"Since" has no default');
    const options = [
      '--param',
      'since=2025-01-01',
      '--time-zone',
      'Asia/Tokyo',
      '--webhook',
      'https://chat.example/hunter2',
    ];
    await run('set', 'd', 'hourly', ...options, '--catch-up');
    const { schedule } = await run('set', 'd', '30 6 * * 1-5');
    expect(schedule).toMatchObject({
      description: 'At 06:30, Monday through Friday',
      catchUp: true,
      webhookHost: 'chat.example',
    });
    expect(schedule.next.map((time) => time.slice(11, 16))).toEqual(Array(5).fill('21:30'));
    expect(JSON.stringify(schedule) + folderContent(cli.home)).not.toContain('hunter2');
    expect((await run('pause', 'd')).schedule.next).toEqual([]);
    expect((await run('resume', 'd')).schedule).toEqual({
      ...schedule,
      next: Array(5).fill(expect.stringContaining('T21:30')),
    });
    expect((await run('set', 'd', 'hourly', '--no-webhook')).schedule.webhookHost).toBeUndefined();
    await cli.run(['definitions', 'remove', 'd']);
    expect(await run('list')).toMatchObject({ schedules: [] });
  });

  test('tells its webhook of a failure, and again if need be', async () => {
    const { origin, asked } = await startApi((_, index) => new Response(null, { status: index === 0 ? 503 : 204 }));
    const cli = createCli();
    await cli.run(['definitions', 'add', '<!all>', '--from', `${scratchFolder()}/absent.db`, '--to', 'copy.db']);
    const webhook = `${origin.replace('//', '//me:pw@')}/hook?key=1`;
    await cli.run(['schedules', 'set', '<!all>', EVERY_SECOND, '--webhook', webhook]);
    await serve(cli);
    await expect.poll(() => asked.filter(({ body }) => body === asked[0]?.body).length, patiently).toBe(2);
    const { url, headers, body } = asked[0]!;
    expect([url.href, headers.authorization]).toEqual([`${origin}/hook?key=1`, 'Basic bWU6cHc=']);
    expect(JSON.parse(body)).toMatchObject({
      text: expect.stringMatching(/^DataPortal: "&lt;!all&gt;" failed in run \d+\. .*absent\.db/),
      run: { status: 'failed' },
    });
  });

  test('whose passwords cannot be opened leaves a failed run that says so', async () => {
    const cli = createCli();
    await cli.run([
      'definitions',
      'add',
      'd',
      '--from',
      (await oneRow()).url,
      '--to',
      `mysql://me:pw@127.0.0.1:${await freePort()}/shop`,
    ]);
    await cli.run(['schedules', 'set', 'd', EVERY_SECOND]);
    const { api, ended } = await serve(createCli({ ...cli.env, DATAPORTAL_KEY: 'another' }));
    await expect.poll(async () => (await api.runs.history.query({})).runs.length, patiently).toBeGreaterThan(0);
    expect((await ended(1)).failure?.message).toMatch(/key to the stored passwords/);
  });
});

test.skipIf(missing('postgres'))('a run never overlaps itself, and only one waits behind it', async () => {
  const [gate, cli] = [await createGate(), createCli()];
  await cli.run(['definitions', 'add', 'slow', ...gate.args, '--to', 'copy.db']);
  const { api, ended } = await serve(cli);
  await cli.run(['schedules', 'set', 'slow', EVERY_SECOND]);
  const statuses = async () => (await api.runs.history.query({ definition: 'slow' })).runs.map(({ status }) => status);
  await expect.poll(statuses, patiently).toEqual(['queued', 'running']);
  // Another schedule shows that more of its times have come and gone.
  await cli.run(['definitions', 'add', 'clock', '--from', 'absent.db', '--to', 'clock.db']);
  await cli.run(['schedules', 'set', 'clock', EVERY_SECOND]);
  const struck = async () => (await api.runs.history.query({ definition: 'clock' })).runs.length;
  await expect.poll(struck, patiently).toBeGreaterThan(1);
  expect(await statuses()).toEqual(['queued', 'running']);
  await gate.open();
  const [first, second] = [await ended(1), await ended(2)];
  expect(second).toMatchObject({ status: 'succeeded', trigger: { kind: 'schedule' } });
  expect(second.startedAt! >= first.endedAt!).toBe(true);
});
