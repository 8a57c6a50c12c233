import { Box, Flex, Text } from '@mantine/core';
import { useInterval } from '@mantine/hooks';
import { useState, type ReactNode } from 'react';
import { changesOf, isActive } from '../../src-shared/runs.ts';
import { formatBytes, formatNumber, formatSeconds } from '../parts/format.ts';
import { Hint } from '../parts/Hint.tsx';
import { changeLabels } from '../parts/run-labels.ts';
import classes from './Console.module.css';
import { elapsedSeconds, rate, secondsLeft, throughput, type LiveRun } from './progress.ts';

const CHART = { width: 100, height: 30, least: 4, slices: 48 };

function Chart({ rates }: { rates: number[] }): ReactNode {
  const peak = Math.max(1, ...rates);
  const { width, height } = CHART;
  const line = rates.map((each, at) => `${(at / (rates.length - 1)) * width},${height - (each / peak) * (height - 2)}`);
  return (
    <svg
      role="img"
      aria-label={`Throughput, at most ${formatNumber(peak)} rows a second`}
      className={classes.chart}
      viewBox={`0 0 ${width} ${height}`}
      preserveAspectRatio="none"
    >
      <polygon points={`0,${height} ${line.join(' ')} ${width},${height}`} />
      <polyline points={line.join(' ')} />
    </svg>
  );
}

/** Rows, speed and time, with the throughput of a run that the page has watched. */
export function Figures({ run }: { run: LiveRun }): ReactNode {
  const [tick, setTick] = useState(() => Date.now());
  const active = isActive(run.status);
  useInterval(() => active && setTick(Date.now()), 500, { autoInvoke: true });
  const now = Math.max(tick, run.samples.at(-1)?.at ?? 0);
  const left = secondsLeft(run, now);
  const rates = throughput(run.samples, CHART.slices);
  const changes = changesOf(run);
  const held = run.lag?.heldBytes ?? run.result?.heldBytes;
  const figures = {
    [active || run.result ? 'Rows' : 'Rows read']: formatNumber(run.rows),
    ...(changes && Object.fromEntries(changeLabels.map(([count, label]) => [label, formatNumber(changes[count])]))),
    ...(run.result?.resumedRows && { 'Resumed with': formatNumber(run.result.resumedRows) }),
    'Rows a second': formatNumber(rate(run, now)),
    Elapsed: formatSeconds(elapsedSeconds(run, now)),
    ...(!active && { Size: formatBytes(run.bytes) }),
    ...(active && !run.lag && { 'Time left': left === undefined ? '–' : formatSeconds(left) }),
    ...(run.lag && { Lag: formatSeconds(run.lag.seconds) }),
    ...(held !== undefined && { 'Log held by the source': formatBytes(held) }),
  };
  return (
    <Flex wrap="wrap" rowGap={8} columnGap="md" style={{ fontVariantNumeric: 'tabular-nums' }}>
      {Object.entries(figures).map(([label, value]) => (
        <Box key={label} role="group" aria-label={label} miw="5.25rem">
          <Hint>{label}</Hint>
          <Text size="lg" fw={600}>
            {value}
          </Text>
        </Box>
      ))}
      {rates.length >= CHART.least && (
        <Box flex="1 1 8rem" maw="26rem">
          <Hint>Throughput</Hint>
          <Chart rates={rates} />
        </Box>
      )}
    </Flex>
  );
}
