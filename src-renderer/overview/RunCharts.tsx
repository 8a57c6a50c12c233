import { Flex, Stack, Tooltip } from '@mantine/core';
import { useState, type ReactNode } from 'react';
import type { RunPoint } from '../../src-shared/overview.ts';
import { formatCount, formatMoment, formatNumber, formatSeconds } from '../parts/format.ts';
import { showRun } from '../parts/navigation.ts';
import { Panes } from '../parts/Panes.tsx';
import { statusOf } from '../parts/run-labels.ts';
import classes from './Overview.module.css';

type Figure = 'rows' | 'seconds';

/** A few runs would otherwise make bars as wide as they are high. */
const FEWEST_SLOTS = 16;

function describeRun(run: RunPoint): string {
  const figures = [formatCount(run.rows, 'row'), ...(run.seconds === undefined ? [] : [formatSeconds(run.seconds)])];
  return `Run ${run.id}, ${formatMoment(run.queuedAt)}: ${[statusOf(run).label, ...figures].join(', ')}`;
}

/** The top of a scale: a round number whose half is round too. */
function ceiling(runs: RunPoint[], figure: Figure): number {
  const most = Math.max(figure === 'rows' ? 2 : 0.2, ...runs.map((run) => run[figure] ?? 0));
  const power = 10 ** Math.floor(Math.log10(most));
  return power * ([1, 1.2, 1.6, 2, 4, 6, 8].find((step) => step * power >= most) ?? 10);
}

/** A run that failed at once has no rows, but must not be missed, so its bar has a tint of full height behind it. */
function Bar({ run, share }: { run: RunPoint; share: number }): ReactNode {
  const { color } = statusOf(run);
  const fill = `var(--mantine-color-${color}-6)`;
  const top = `max(3px, ${100 * share}%)`;
  const isFailure = run.status === 'failed' || run.status === 'interrupted';
  const tinted = `linear-gradient(to top, ${fill} ${top}, color-mix(in srgb, ${fill} 22%, transparent) ${top})`;
  return <span style={isFailure ? { height: '100%', background: tinted } : { height: top, background: fill }} />;
}

/** The durations of the latest runs, small enough for a row of a list. */
export function RunStrip({ runs }: { runs: RunPoint[] }): ReactNode {
  const most = Math.max(0.1, ...runs.map(({ seconds = 0 }) => seconds));
  const succeeded = runs.filter(({ status }) => status === 'succeeded').length;
  return (
    <div
      role="img"
      aria-label={`${succeeded} of ${formatCount(runs.length, 'run')} succeeded`}
      className={classes.strip}
    >
      {runs.map((run) => (
        <div key={run.id} className={classes.slot} title={describeRun(run)}>
          <Bar run={run} share={(run.seconds ?? 0) / most} />
        </div>
      ))}
    </div>
  );
}

const charts: { title: string; figure: Figure; format: (value: number) => string }[] = [
  { title: 'Rows', figure: 'rows', format: formatNumber },
  { title: 'Duration', figure: 'seconds', format: formatSeconds },
];

/** Rows and duration side by side, with a bar for each run. A click on one opens its run in the Console. */
export function RunCharts({ runs }: { runs: RunPoint[] }): ReactNode {
  const [pointed, setPointed] = useState<number>();
  const [first, last] = [runs[0], runs.at(-1)].map((run) => run && formatMoment(run.queuedAt));
  const filled = { width: `${Math.min(100, (100 * runs.length) / FEWEST_SLOTS)}%`, '--bar-count': runs.length };
  return (
    <Panes flex="1 0 auto" mih="10rem" mah="26rem" spacing={24} onMouseLeave={() => setPointed(undefined)}>
      {charts.map(({ title, figure, format }) => {
        const top = ceiling(runs, figure);
        return (
          <div key={figure} role="group" aria-label={`${title} of each run`} className={classes.chart}>
            <h3>{title}</h3>
            {/* Each label stands level with its line. */}
            <Stack gap={0} justify="space-between" align="flex-end" my="-0.5em" lh={1}>
              <span>{format(top)}</span>
              <span>{format(top / 2)}</span>
              <span>0</span>
            </Stack>
            <div className={classes.plot}>
              <Flex style={filled}>
                {runs.map((run) => (
                  <Tooltip key={run.id} label={describeRun(run)} openDelay={0}>
                    <button
                      className={classes.slot}
                      aria-label={describeRun(run)}
                      data-pointed={run.id === pointed || undefined}
                      // Both charts have the same buttons.
                      tabIndex={figure === 'rows' ? 0 : -1}
                      onMouseEnter={() => setPointed(run.id)}
                      onClick={() => showRun(run.id)}
                    >
                      <Bar run={run} share={(run[figure] ?? 0) / top} />
                    </button>
                  </Tooltip>
                ))}
              </Flex>
            </div>
            <div style={{ gridColumn: 2 }}>{first === last ? first : `${first} – ${last}`}</div>
          </div>
        );
      })}
    </Panes>
  );
}
