import { List, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { describeObjects } from '../../src-shared/database-objects.ts';
import { describeTranslated, type LeftOut, leftOutFile } from '../../src-shared/left-out.ts';
import type { ObjectReport } from '../../src-shared/report.ts';
import { DownloadButton } from './DownloadButton.tsx';

/** A count that opens to name each item. */
function Foldout({ summary, label, items }: { summary: string; label: string; items: string[] }): ReactNode {
  return (
    <details>
      <Text component="summary" size="sm" style={{ cursor: 'pointer' }}>
        {summary}
      </Text>
      <List size="sm" aria-label={label} withPadding>
        {items.map((item, at) => (
          <List.Item key={at}>{item}</List.Item>
        ))}
      </List>
    </details>
  );
}

interface ObjectsProps {
  report?: { objects?: ObjectReport[]; translated?: string[]; leftOut?: LeftOut[] };
  isPlan?: boolean;
}

/** What becomes of the source's views, routines and other SQL, with a button that saves the SQL which is left out. */
export function Objects({ report: { objects, translated, leftOut } = {}, isPlan }: ObjectsProps): ReactNode {
  const actions = objects?.map(({ label, action }) => `${label}: ${action}`) ?? [];
  return (
    <>
      {objects && <Foldout summary={describeObjects(objects, isPlan)} label="Other objects" items={actions} />}
      {translated && (
        <Foldout summary={describeTranslated(translated)} label="Translated and proved" items={translated} />
      )}
      {leftOut && (
        <DownloadButton size="xs" w="fit-content" flex="none" text={leftOutFile(leftOut)} fileName="left-out.sql">
          Save the SQL that is left out
        </DownloadButton>
      )}
    </>
  );
}
