import { Button } from '@mantine/core';
import { IconPlus, type Icon } from '@tabler/icons-react';
import type { ComponentProps, ReactNode } from 'react';
import { Empty } from './Empty.tsx';
import { Grid } from './Grid.tsx';
import { Problem } from './Problem.tsx';
import { Section } from './Section.tsx';

const ROW_HEIGHT = 34;
const MOST_ROWS = 8;

interface ListSectionProps<Row> extends Omit<ComponentProps<typeof Grid<Row>>, 'rows' | 'label'> {
  title: string;
  icon: Icon;
  /** The button that adds a row. */
  add?: { label: string; onClick: () => void };
  query: { data?: Row[]; error: unknown };
  empty: { title: string; text: string };
}

/** A section that holds one list, and grows with it up to a few rows. */
export function ListSection<Row>({ title, icon, add, query, empty, ...grid }: ListSectionProps<Row>): ReactNode {
  const rows = query.data ?? [];
  const height = (Math.min(rows.length, MOST_ROWS) + 1) * ROW_HEIGHT;
  const actions = add && (
    <Button size="xs" leftSection={<IconPlus size={14} />} onClick={add.onClick}>
      {add.label}
    </Button>
  );
  return (
    <Section title={title} icon={icon} actions={actions} flush>
      <Problem inset error={query.error} />
      {rows.length > 0 && (
        <div style={{ display: 'flex', flexDirection: 'column', height }}>
          <Grid label={title} rows={rows} rowHeight={ROW_HEIGHT} {...grid} />
        </div>
      )}
      {query.data?.length === 0 && (
        <Empty icon={icon} title={empty.title}>
          {empty.text}
        </Empty>
      )}
    </Section>
  );
}
