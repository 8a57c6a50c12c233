import type { Command } from 'commander';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { describeLag } from '../../../../src-shared/log.ts';
import { describeRefusals, isActive, type RunSummary, type Trigger } from '../../../../src-shared/runs.ts';
import { counted } from '../../../../src-shared/wording.ts';
import { command, commandGroup, wholeNumber } from '../options.ts';
import { columns, type JsonOption, localTime, messageLines, report } from '../output.ts';
import { withFlags } from '../remedies.ts';
import { withRuns, withStore } from '../with-store.ts';

const starter = ({ kind, user, address }: Trigger): string => [kind, user, address].filter(Boolean).join(', ');

function runTable(runs: RunSummary[]): string[] {
  const rows = runs.map(({ id, queuedAt, status, rows, trigger, definition, from, to, ...run }) => [
    String(id),
    localTime(queuedAt),
    run.lag ? `following, ${describeLag(run.lag)}` : [status, describeRefusals(run)].filter(Boolean).join(', '),
    rows,
    run.inserted ?? '',
    run.updated ?? '',
    run.deleted ?? '',
    starter(trigger),
    definition === undefined ? `${from} → ${to}` : `${definition}${run.edited ? ' (edited)' : ''}`,
  ]);
  return columns([
    ['RUN', 'TIME', 'STATUS', 'ROWS', 'INSERTED', 'UPDATED', 'DELETED', 'STARTED BY', 'TRANSFER'],
    ...rows,
  ]);
}

async function list(options: JsonOption & { definition?: string; limit: number; before?: number }): Promise<void> {
  const { definition, limit, before } = options;
  const { runs } = await withRuns(({ history }) => history.list({ definition, limit, cursor: before }));
  report(options, { runs }, runs.length > 0 ? runTable(runs) : ['There are no runs.']);
}

async function show(id: number, options: JsonOption): Promise<void> {
  const { detailLines } = await import('../reports.ts');
  const stored = await withRuns(({ history }) => history.get(id));
  // The log's last line repeats the failure.
  const flagged = (message: string): string =>
    message.startsWith('FINISHED') ? withFlags({ message, remedies: stored.failure?.remedies }) : message;
  const run = { ...stored, log: stored.log.map((line) => ({ ...line, message: flagged(line.message) })) };
  const log = run.log.flatMap(({ at, message }) => messageLines(`${localTime(at)}  ${message}`));
  report(options, { run }, [...runTable([run]), '', ...log, ...(run.result ? ['', ...detailLines(run.result)] : [])]);
}

async function cancel(id: number, options: JsonOption): Promise<void> {
  await withRuns(async ({ history }) => {
    if (!isActive((await history.get(id)).status)) throw new DataPortalError('failed', `Run ${id} has ended already.`);
    await history.requestCancel(id);
  });
  report(options, { run: id }, [`Asked run ${id} to stop.`]);
}

async function keep(options: JsonOption & { days?: number; runs?: number }): Promise<void> {
  const { pruneHistory, retention } = await import('../../../features/runs/retention.ts');
  const { days, runs, removed } = await withStore(async (store) => {
    const changed = (options.days ?? options.runs) !== undefined;
    if (changed) await store.settings.update(retention, { days: options.days, runs: options.runs });
    return { ...(await store.settings.get(retention)), removed: changed ? await pruneHistory(store) : 0 };
  });
  const limits = `The history keeps the last ${counted(runs, 'run')}, for ${counted(days, 'day')}.`;
  report(options, { days, runs, removed }, [limits, ...(removed > 0 ? [`Removed ${counted(removed, 'run')}.`] : [])]);
}

export function addHistory(program: Command): void {
  const runId = wholeNumber(1, 2 ** 31 - 1);
  const group = commandGroup(program, 'history', 'show, cancel or repeat runs', [
    'dataportal history --definition nightly',
    'dataportal history show 12',
  ]);
  const ofRun = (name: string, description: string): Command =>
    command(group, name, description).argument('<RUN>', "the run's number", runId);
  command(group, 'list', 'list the runs, newest first', true)
    .option('--definition <NAME>', 'only the runs of this definition')
    .option('--limit <COUNT>', 'how many', wholeNumber(1, 100_000), 20)
    .option('--before <RUN>', 'only runs older than this one', runId)
    .action(list);
  command(group, 'retention', 'show or change how much is kept')
    .option('--days <COUNT>', 'delete runs that ended longer ago', wholeNumber(1, 36_500))
    .option('--runs <COUNT>', 'delete all but the newest runs', wholeNumber(1, 1e9))
    .action(keep);
  ofRun('show', "print a run's log and result").action(show);
  ofRun('cancel', 'stop a run, in whichever process').action(cancel);
  ofRun('again', 'repeat a run; a definition runs as it is now')
    .option('-q, --quiet', 'show no progress')
    .action(async (id: number, options: JsonOption) => (await import('../perform.ts')).runAgain(id, options));
}
