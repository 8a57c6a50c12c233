import type { Command } from 'commander';
import { describeLag } from '../../../../src-shared/log.ts';
import { concernOf, type DefinitionOverview, type RunPoint, stateOf } from '../../../../src-shared/overview.ts';
import { command, examples, wholeNumber } from '../options.ts';
import { columns, type JsonOption, localTime, report } from '../output.ts';
import { withFlags } from '../remedies.ts';
import { withRuns } from '../with-store.ts';

const BAR_WIDTH = 20;

const took = (run?: RunPoint): string => (run?.seconds === undefined ? '' : `${run.seconds.toFixed(1)} s`);

function next({ schedule, lag }: DefinitionOverview): string {
  if (lag) return describeLag(lag);
  return schedule?.nextRun ? localTime(schedule.nextRun) : schedule?.paused ? 'paused' : '';
}

function definitionTable(definitions: DefinitionOverview[], now: number): string[] {
  const rows = definitions.map((definition) => {
    const { name, lastSuccess: last } = definition;
    const when = definition.lag ? 'ongoing' : last?.endedAt ? localTime(last.endedAt) : 'never';
    return [name, stateOf(definition, now), when, last?.rows ?? '', took(last), next(definition)];
  });
  const failures = definitions.flatMap(({ name, lastFailure }) =>
    lastFailure?.failure ? ['', `${name}, run ${lastFailure.id}: ${withFlags(lastFailure.failure)}`] : [],
  );
  return [
    ...columns([['DEFINITION', 'STATE', 'LAST SUCCESS', 'ROWS', 'TOOK', 'NEXT RUN OR LAG'], ...rows]),
    ...failures,
  ];
}

/** A line for each run, with bars for its rows and its duration. */
function runChart(runs: RunPoint[]): string[] {
  const bar = (run: RunPoint, figure: 'rows' | 'seconds'): string => {
    const most = Math.max(...runs.map((each) => each[figure] ?? 0));
    return '█'.repeat(Math.ceil((BAR_WIDTH * (run[figure] ?? 0)) / (most || 1)));
  };
  const rows = runs.map((run) => {
    const { id, queuedAt, status, rows } = run;
    return [String(id), localTime(queuedAt), status, rows, bar(run, 'rows'), took(run), bar(run, 'seconds')];
  });
  return rows.length > 0 ? ['', ...columns([['RUN', 'TIME', 'STATUS', 'ROWS', '', 'TOOK', ''], ...rows])] : [];
}

async function show(name: string | undefined, options: JsonOption & { runs: number; check?: boolean }): Promise<void> {
  const { readOverview } = await import('../../../features/overview/overview.ts');
  const all = await withRuns((store) => readOverview(store, { name, runs: options.runs }));
  const now = Date.now();
  const fails = options.check && all.some((definition) => concernOf(definition, now) !== undefined);
  const definitions = all.map((definition) => ({ ...definition, state: stateOf(definition, now) }));
  const lines = [...definitionTable(all, now), ...(name === undefined ? [] : runChart(all[0]?.runs ?? []))];
  report(options, { success: !fails, definitions }, all.length > 0 ? lines : ['There are no definitions.']);
  if (fails) process.exitCode = 1;
}

export function addOverview(program: Command): void {
  command(program, 'overview [NAME]', "show each definition's last success and next run or lag, or chart one's runs")
    .option('--runs <COUNT>', 'how many of the latest runs', wholeNumber(1, 10_000), 20)
    .option('--check', 'exit with 1 if a definition needs attention')
    .addHelpText('after', examples('dataportal overview', 'dataportal overview nightly --runs 50'))
    .action(show);
}
