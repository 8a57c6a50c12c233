import { List, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { describeObjects } from '../../src-shared/database-objects.ts';
import type { ObjectReport } from '../../src-shared/report.ts';

/** A count of a run's views, routines and the like, which opens to name each one. */
export function Objects({ objects, isPlan }: { objects?: ObjectReport[]; isPlan?: boolean }): ReactNode {
  if (!objects) return null;
  return (
    <details>
      <Text component="summary" size="sm" style={{ cursor: 'pointer' }}>
        {describeObjects(objects, isPlan)}
      </Text>
      <List size="sm" aria-label="Other objects" withPadding>
        {objects.map(({ label, action }) => (
          <List.Item key={label}>
            {label}: {action}
          </List.Item>
        ))}
      </List>
    </details>
  );
}
