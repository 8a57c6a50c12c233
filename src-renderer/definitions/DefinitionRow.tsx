import { Box, Group, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { DefinitionSummary } from '../../src-shared/definitions.ts';
import { Clipped } from '../parts/Clipped.tsx';
import { formatBrief, formatCount } from '../parts/format.ts';
import { statusOf } from '../parts/run-labels.ts';
import { StatusIcon } from '../parts/StatusIcon.tsx';
import { ScheduleMark } from '../schedules/ScheduleMark.tsx';
import { PasswordChoice } from './PasswordChoice.tsx';

interface DefinitionRowProps {
  definition: DefinitionSummary;
  /** Whether it is the one in the fields. */
  loaded: boolean;
  tabIndex: number;
}

/** A definition's name, its last result, and whether remote requests need a password. */
export function DefinitionRow({ definition, loaded, tabIndex }: DefinitionRowProps): ReactNode {
  const { name, from, to, lastRun } = definition;
  const rows = lastRun?.status === 'succeeded' ? `, ${formatCount(lastRun.rows, 'row')}` : '';
  return (
    <Box flex={1} miw={0} title={`${from} → ${to}`}>
      <Group gap={6} wrap="nowrap">
        <Clipped flex={1} fw={550} c={loaded ? 'indigo' : undefined}>
          {name}
        </Clipped>
        <ScheduleMark definition={name} />
      </Group>
      <Group gap={4} wrap="nowrap" c="dimmed" mb={5}>
        {lastRun && <StatusIcon run={lastRun} size={14} />}
        <Clipped flex={1} size="xs">
          {lastRun ? statusOf(lastRun).label + rows : 'Never run'}
        </Clipped>
        {lastRun && <Text size="xs">{formatBrief(lastRun.endedAt ?? lastRun.queuedAt)}</Text>}
      </Group>
      <PasswordChoice definitions={[definition]} tabIndex={tabIndex} />
    </Box>
  );
}
