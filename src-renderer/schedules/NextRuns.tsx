import { List, Stack, Text } from '@mantine/core';
import { useDebouncedValue } from '@mantine/hooks';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { trpc } from '../api.ts';
import { failureOf } from '../parts/failure.ts';

/** The times that the fields come to, in their own time zone, as the service works them out. */
export function NextRuns({ when, timeZone, paused }: { when: string; timeZone: string; paused: boolean }): ReactNode {
  const [typed] = useDebouncedValue(when, 250);
  const { data, error } = useQuery({
    ...trpc.schedules.forecast.queryOptions({ when: typed, timeZone }),
    placeholderData: keepPreviousData,
  });
  const format = new Intl.DateTimeFormat(undefined, {
    timeZone,
    weekday: 'short',
    month: 'short',
    day: 'numeric',
    hour: '2-digit',
    minute: '2-digit',
  });
  return (
    <Stack component="section" aria-label="Next runs" gap={2} w={190} flex="none">
      <Text fw={600}>Next runs</Text>
      <Text size="xs" c={error ? 'red' : 'dimmed'} role="status">
        {error ? failureOf(error).message : data?.description}
      </Text>
      {paused && <Text>None while it is paused.</Text>}
      {data && !error && !paused && (
        <List listStyleType="none" size="sm" p={0} style={{ fontVariantNumeric: 'tabular-nums' }}>
          {data.next.map((time) => (
            <List.Item key={time}>{format.format(new Date(time))}</List.Item>
          ))}
        </List>
      )}
    </Stack>
  );
}
