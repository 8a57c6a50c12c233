import { Anchor, Badge, Button, Checkbox, Group, Text, ThemeIcon } from '@mantine/core';
import { IconAdjustmentsHorizontal, IconColumns3, IconFilter, type Icon } from '@tabler/icons-react';
import type { ReactNode } from 'react';
import { styledName } from '../../../src-shared/name-styles.ts';
import { pruned } from '../../../src-shared/objects.ts';
import { tableLabel, type TableSummary } from '../../../src-shared/schema.ts';
import { hasWildcard } from '../../../src-shared/wildcards.ts';
import { shapeOf, type PanelProps } from '../../draft/draft.ts';
import { Clipped } from '../../parts/Clipped.tsx';
import { numberColumn } from '../../parts/columns.tsx';
import { formatCount } from '../../parts/format.ts';
import { Grid, type GridColumn } from '../../parts/Grid.tsx';
import { IconButton } from '../../parts/IconButton.tsx';
import { modes, useLoad } from '../../parts/modes.ts';
import { chosenLabels, excludedLabels, withTicks } from './choice.ts';

interface TableGridProps extends PanelProps {
  tables: TableSummary[];
  /** Those that the search leaves. */
  rows: TableSummary[];
  onOpen: (label: string) => void;
}

function Mark({ icon: Shape, label }: { icon: Icon; label: string }): ReactNode {
  return (
    <ThemeIcon role="img" aria-label={label} title={label} variant="light" size={20} radius="sm">
      <Shape size={14} />
    </ThemeIcon>
  );
}

/** Settings that another source, or a table since dropped, has left behind, and that no row would show. */
function Leftovers({ transfer, edit, tables }: TableGridProps): ReactNode {
  const labels = new Set(tables.map(tableLabel));
  const shapes = Object.entries(pruned(transfer.shapes) ?? {});
  const kept = shapes.filter(([label]) => labels.has(label) || hasWildcard(label));
  if (kept.length === shapes.length) return null;
  const absent = shapes.filter((shape) => !kept.includes(shape)).map(([label]) => label);
  return (
    <Group px="sm" py={4} gap="xs" wrap="nowrap" bg="var(--mantine-color-yellow-light)">
      <Clipped
        flex={1}
      >{`There are settings under names that this source does not list: ${absent.join(', ')}`}</Clipped>
      <Button size="compact-xs" variant="default" onClick={() => edit({ shapes: Object.fromEntries(kept) })}>
        Remove Them
      </Button>
    </Group>
  );
}

export function TableGrid(props: TableGridProps): ReactNode {
  const { transfer, edit, tables, rows, onOpen } = props;
  const inherited = useLoad(transfer);
  const chosen = chosenLabels(tables, transfer.tables);
  const excluded = excludedLabels(tables, transfer);
  const tick = (which: TableSummary[], ticked: boolean): void =>
    edit({ tables: withTicks(tables, transfer.tables, which.map(tableLabel), ticked) });
  const isChosen = (table: TableSummary): boolean => chosen.has(tableLabel(table)) && !excluded.has(tableLabel(table));
  const plain = rows.filter((table) => table.kind === 'table' && !excluded.has(tableLabel(table)));
  const all = rows.some(isChosen) && plain.every(isChosen);
  const ifChosen = (cell: (label: string) => ReactNode) => (table: TableSummary) =>
    isChosen(table) && cell(tableLabel(table));

  const columns: GridColumn<TableSummary>[] = [
    {
      width: '1rem',
      header: (
        <Checkbox
          aria-label="Copy all tables"
          checked={all}
          indeterminate={!all && rows.some(isChosen)}
          onChange={() => tick(all ? rows : plain, !all)}
        />
      ),
      cell: (table, tabIndex) => (
        <Checkbox
          aria-label={`Copy ${tableLabel(table)}`}
          tabIndex={tabIndex}
          checked={isChosen(table)}
          disabled={excluded.has(tableLabel(table))}
          onChange={() => tick([table], !isChosen(table))}
        />
      ),
    },
    {
      header: 'Table',
      cell: (table, tabIndex) => (
        <>
          <Anchor component="button" size="sm" truncate tabIndex={tabIndex} onClick={() => onOpen(tableLabel(table))}>
            {tableLabel(table)}
          </Anchor>
          {excluded.has(tableLabel(table)) && (
            <Badge color="gray" flex="none">
              excluded
            </Badge>
          )}
          {table.kind === 'view' && (
            <Badge color="gray" flex="none">
              view
            </Badge>
          )}
        </>
      ),
    },
    numberColumn('Rows (est.)', '6rem', (row) => row.estimatedRows),
    {
      header: <span style={{ marginLeft: 16 }}>Destination Table</span>,
      width: 'minmax(0, 1fr)',
      cell: ifChosen((label) => {
        const { as, filter, columns: shaped = {} } = pruned(shapeOf(transfer, label)) ?? {};
        const count = Object.keys(shaped).length;
        return (
          <>
            <Clipped ml={16} c={as ? undefined : 'dimmed'}>
              {as ??
                label
                  .split('.')
                  .map((part) => styledName(part, transfer.names))
                  .join('.')}
            </Clipped>
            {filter && <Mark icon={IconFilter} label={`Only rows where ${filter}`} />}
            {count > 0 && <Mark icon={IconColumns3} label={`${formatCount(count, 'column')} shaped`} />}
          </>
        );
      }),
    },
    {
      header: 'Load Mode',
      width: '9rem',
      cell: ifChosen((label) => {
        const own = shapeOf(transfer, label).load?.mode;
        return <Text c={own ? undefined : 'dimmed'}>{modes[own ?? inherited.mode].label}</Text>;
      }),
    },
    {
      width: '1.75rem',
      cell: (table) => (
        <IconButton
          icon={IconAdjustmentsHorizontal}
          label={`Preview and shape ${tableLabel(table)}`}
          tabIndex={-1}
          onClick={() => onOpen(tableLabel(table))}
        />
      ),
    },
  ];
  return (
    <>
      <Leftovers {...props} />
      <Grid
        label="Source tables"
        rows={rows}
        keyOf={tableLabel}
        rowHeight={30}
        columns={columns}
        onOpen={(table) => onOpen(tableLabel(table))}
        shortcuts={{ ' ': (table) => tick([table], !isChosen(table)) }}
      />
    </>
  );
}
