import { Button, Group, SegmentedControl } from '@mantine/core';
import { IconGitCompare, IconTable } from '@tabler/icons-react';
import { useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import type { Run } from '../../src-shared/runs.ts';
import { client, fresh } from '../api.ts';
import { Clipped } from '../parts/Clipped.tsx';
import { Dialog } from '../parts/Dialog.tsx';
import { formatCount, formatNumber, shortLocation } from '../parts/format.ts';
import { Frame } from '../parts/Frame.tsx';
import { Grid } from '../parts/Grid.tsx';
import { Hint } from '../parts/Hint.tsx';
import { Panes } from '../parts/Panes.tsx';
import { Problem } from '../parts/Problem.tsx';
import { SampleRows } from '../parts/SampleRows.tsx';
import { Waiting } from '../parts/Waiting.tsx';
import { Comparison } from '../transfers/run/Comparison.tsx';

interface DialogProps {
  run: Run;
  onClose: () => void;
}

const LIMITS = [100, 1000];

function DestinationRows({ run: { id, to, result }, onClose }: DialogProps): ReactNode {
  const tables = [...new Set(result?.tables.map(({ destination }) => destination))];
  const [table, setTable] = useState(tables[0] ?? '');
  const [rows, setRows] = useState(100);
  const { data, error } = useQuery({
    ...fresh,
    queryKey: ['destination rows', id, table, rows],
    queryFn: ({ signal }) => client.runs.rows.query({ id, table, rows }, { signal }),
  });
  const count = data && formatCount(data.rows.length, 'row');
  return (
    <Dialog title={`Rows in ${shortLocation(to)}`} size={1180} onClose={onClose}>
      <Panes widths="13rem minmax(0, 1fr)" h="min(36rem, 100dvh - 11.5rem)">
        <Frame>
          <Grid
            label="Tables of the destination"
            rows={tables}
            keyOf={(label) => label}
            columns={[{ header: 'Table', cell: (label) => <Clipped>{label}</Clipped> }]}
            selection={{ mode: 'single', keys: [table], onChange: ([label = table]) => setTable(label) }}
          />
        </Frame>
        <Frame>
          <Problem inset error={error} />
          {!data && !error && <Waiting>Reading the destination…</Waiting>}
          {data && <SampleRows {...data} />}
        </Frame>
      </Panes>
      <Group gap="xs">
        <Hint mr="auto">
          {data && `${data.rows.length < rows ? `${table} has ${count}` : `The first ${count} that ${table} has`} now.`}
        </Hint>
        <SegmentedControl
          size="xs"
          aria-label="Rows to read"
          data={LIMITS.map((limit) => ({ value: String(limit), label: `${formatNumber(limit)} Rows` }))}
          value={String(rows)}
          onChange={(limit) => setRows(Number(limit))}
        />
        <Button variant="default" onClick={onClose}>
          Done
        </Button>
      </Group>
    </Dialog>
  );
}

function CompareEnds({ run: { id }, onClose }: DialogProps): ReactNode {
  const { data, error, isPending } = useQuery({
    ...fresh,
    queryKey: ['compare run', id],
    queryFn: ({ signal }) => client.runs.compare.mutate({ id }, { signal }),
  });
  return (
    <Dialog title="Compare" size={1180} onClose={onClose}>
      {isPending && <Waiting>Comparing every row…</Waiting>}
      <Problem error={error} />
      {data && <Comparison result={data} />}
      <Button variant="default" ml="auto" onClick={onClose}>
        {isPending ? 'Cancel' : 'Done'}
      </Button>
    </Dialog>
  );
}

/** Buttons that look at a successful run's destination as it is now. They need the passwords that Run Again does. */
export function RunInspection({ run }: { run: Run }): ReactNode {
  const [open, setOpen] = useState<'rows' | 'comparison'>();
  const close = (): void => setOpen(undefined);
  if (!run.result?.tables.length || !run.repeatable) return null;
  return (
    <Group gap={6} wrap="nowrap" flex="none">
      <Button variant="default" px={10} leftSection={<IconTable size={16} />} onClick={() => setOpen('rows')}>
        View Rows
      </Button>
      {/* The settings of an edited run are not kept, and the stored ones would compare something else. */}
      {!run.edited && (
        <Button
          variant="default"
          px={10}
          leftSection={<IconGitCompare size={16} />}
          onClick={() => setOpen('comparison')}
        >
          Compare
        </Button>
      )}
      {open === 'rows' && <DestinationRows run={run} onClose={close} />}
      {open === 'comparison' && <CompareEnds run={run} onClose={close} />}
    </Group>
  );
}
