import type { Command } from 'commander';
import { describeWarnings, type ScheduleView } from '../../../../src-shared/schedules.ts';
import type { StoredSchedule } from '../../../features/schedules/schedules.ts';
import type { Store } from '../../store.ts';
import { command, commandGroup, repeated } from '../options.ts';
import { columns, type JsonOption, listing, localTime, report } from '../output.ts';
import { storeAction, withStore } from '../with-store.ts';

interface SetOptions extends JsonOption {
  timeZone?: string;
  catchUp?: boolean;
  param?: string[];
  /** `--no-webhook` makes it false. */
  webhook?: string | false;
}

const load = (): Promise<typeof import('../../../features/schedules/edit.ts')> =>
  import('../../../features/schedules/edit.ts');

async function stored({ schedules }: Store, definition: string): Promise<StoredSchedule> {
  const schedule = await schedules.find(definition);
  if (!schedule) throw (await import('../../../features/schedules/schedules.ts')).noSchedule(definition);
  return schedule;
}

async function show(store: Store, definition: string, options: JsonOption): Promise<void> {
  const schedule = (await load()).viewSchedule(await stored(store, definition), 5);
  const { description, timeZone, catchUp, paused, values, webhookHost, next } = schedule;
  const lines = columns([
    ['definition', definition],
    ['runs', `${description}, in ${timeZone}${paused ? ' (paused)' : ''}`],
    ['if missed', catchUp ? 'runs once at the next start' : 'is skipped'],
    ...Object.entries(values).map(([name, value]) => ['parameter', `${name}=${value}`]),
    ['webhook', webhookHost ?? 'none'],
    ...next.map((time, index) => [index === 0 ? 'next' : '', localTime(time, timeZone)]),
    ...describeWarnings(schedule.warnings, (time) => localTime(time, timeZone)).map((each) => ['warning', each]),
  ]);
  const { isService } = await import('../../../platform/store/presence.ts');
  if (!(await store.presence.living()).some(isService))
    lines.push('', 'Schedules run while the app or "dataportal serve" does, and neither does now.');
  report(options, { schedule }, lines);
}

/** What `changes` leaves out stays. */
function change(definition: string, options: SetOptions, changes: { when?: string; paused: boolean }): Promise<void> {
  return withStore(async (store) => {
    const before = await (changes.when === undefined ? stored(store, definition) : store.schedules.find(definition));
    const { saveSchedule } = await load();
    await saveSchedule(store, definition, {
      when: changes.when ?? before?.when ?? '',
      paused: changes.paused,
      timeZone: options.timeZone ?? before?.timeZone ?? Intl.DateTimeFormat().resolvedOptions().timeZone,
      catchUp: options.catchUp ?? before?.catchUp,
      values: options.param ? (await import('../rules.ts')).readValues(options) : before?.values,
      webhook: options.webhook === false ? '' : options.webhook,
    });
    await show(store, definition, options);
  });
}

function listRow({ definition, description, timeZone, paused, next: [time] }: ScheduleView): string[] {
  return [definition, description, timeZone, time ? localTime(time, timeZone) : paused ? 'paused' : 'never'];
}

async function list(options: JsonOption): Promise<void> {
  const { viewSchedule } = await load();
  const schedules = (await withStore((store) => store.schedules.list())).map((each) => viewSchedule(each, 1));
  const table = listing(['DEFINITION', 'RUNS', 'TIME ZONE', 'NEXT'], schedules.map(listRow), 'There are no schedules.');
  report(options, { schedules }, table);
}

async function remove(definition: string, options: JsonOption): Promise<void> {
  await withStore(({ schedules }) => schedules.remove(definition));
  report(options, { removed: definition }, [`Removed the schedule of "${definition}".`]);
}

export function addSchedules(program: Command): void {
  const group = commandGroup(program, 'schedules', 'run definitions at set times', [
    'dataportal schedules set nightly "every day at 02:00" --time-zone Europe/Berlin --catch-up',
    'dataportal schedules set ledger "30 6 * * 1-5" --webhook https://chat.example/hooks/1',
  ]).alias('schedule');
  command(group, 'list', 'list the schedules, with their next times', true).action(list);
  command(
    group,
    'set <DEFINITION> <WHEN>',
    'schedule a definition: "every 15 minutes", "every Monday at 18:30", or cron',
  )
    .option('--time-zone <ZONE>', "such as Europe/Berlin (default: as it was, at first this machine's)")
    .option('--catch-up', 'if a time passed while DataPortal was off, run once at its start')
    .option('--no-catch-up', 'skip such times (the default)')
    .option('--param <NAME=VALUE>', "a parameter's value; repeatable", repeated)
    .option('--webhook <URL>', 'gets a POST when a scheduled run fails')
    .option('--no-webhook', 'remove the webhook')
    .action((name: string, when: string, options: SetOptions) => change(name, options, { when, paused: false }));
  command(group, 'show <DEFINITION>', 'print a schedule and its next times').action(storeAction(show));
  for (const [name, description] of Object.entries({
    pause: 'start no runs until it is resumed',
    resume: 'go on from now',
  }))
    command(group, `${name} <DEFINITION>`, description).action((definition: string, options: JsonOption) =>
      change(definition, options, { paused: name === 'pause' }),
    );
  command(group, 'dismiss <DEFINITION>', 'forget its warnings of a missed time or a failed webhook').action(
    storeAction(async (store, definition: string, options: JsonOption) => {
      await store.schedules.dismissWarnings(definition);
      await show(store, definition, options);
    }),
  );
  command(group, 'remove <DEFINITION>', 'delete a schedule, and keep its definition').action(remove);
}
