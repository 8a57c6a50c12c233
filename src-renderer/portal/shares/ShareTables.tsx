import { Button, Group, NativeSelect } from '@mantine/core';
import { IconPencil, IconPlayerPlay, IconPlus, IconTable, IconTrash } from '@tabler/icons-react';
import { useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import type { DefinitionView } from '../../../src-shared/definitions.ts';
import {
  ignoredColumns,
  loadTypes,
  modeOf,
  type NewColumns,
  type ShareTable,
  tablesOf,
} from '../../../src-shared/shares.ts';
import { client, trpc } from '../../api.ts';
import { Clipped } from '../../parts/Clipped.tsx';
import { buttonsColumn } from '../../parts/columns.tsx';
import { Empty } from '../../parts/Empty.tsx';
import { FormDialog } from '../../parts/FormDialog.tsx';
import { Grid, type GridColumn } from '../../parts/Grid.tsx';
import { confirm } from '../../parts/questions.ts';
import { tablesChanged } from './changes.ts';
import { TableEditor } from './TableEditor.tsx';

function Import({ name, onClose }: { name: string; onClose: () => void }): ReactNode {
  const others =
    useQuery(trpc.definitions.list.queryOptions()).data?.flatMap((each) => (each.name === name ? [] : [each.name])) ??
    [];
  const [chosen, setChosen] = useState<string>();
  const definition = chosen ?? others[0] ?? '';
  const submit = (): Promise<void> => client.shares.importTables.mutate({ name, definition }).then(tablesChanged);
  return (
    <FormDialog
      title="Import from a Definition"
      action="Import"
      disabled={!definition}
      onSubmit={submit}
      onClose={onClose}
    >
      <NativeSelect
        label="Definition"
        description="All its tables are added, with their settings. What this share hides stays hidden. A share without tables takes its source too."
        data={others}
        value={definition}
        onChange={(event) => setChosen(event.currentTarget.value)}
      />
    </FormDialog>
  );
}

interface ShareTablesProps {
  share: DefinitionView;
  newColumns: NewColumns;
  onRun: (tables?: string[]) => void;
}

export function ShareTables({ share, newColumns, onRun }: ShareTablesProps): ReactNode {
  const [asked, setAsked] = useState<ReactNode>();
  const onClose = (): void => setAsked(undefined);
  const edit = (stored?: ShareTable): void => setAsked(<TableEditor share={share} stored={stored} onClose={onClose} />);
  const remove = ({ source }: ShareTable): void =>
    confirm({
      title: `Stop sharing “${source}”?`,
      action: 'Remove',
      loss: 'It is removed from the workspace now. The source stays as it is.',
      onConfirm: () => client.shares.removeTables.mutate({ name: share.name, tables: [source] }).then(tablesChanged),
    });
  const leftOut = new Map(Object.entries(newColumns));
  const tables = tablesOf(share.transfer);
  const columns: GridColumn<ShareTable>[] = [
    { header: 'Source Table', cell: ({ source }) => <Clipped fw={550}>{source}</Clipped> },
    { header: 'In the Workspace', cell: ({ source, as }) => <Clipped>{as ?? source}</Clipped> },
    { header: 'Load Type', cell: (table) => <Clipped>{loadTypes[modeOf(table)]}</Clipped> },
    { header: 'Ignored', cell: (table) => <Clipped c="dimmed">{ignoredColumns(table).join(', ')}</Clipped> },
    {
      header: 'New, Not Shared',
      cell: ({ source }) => <Clipped fw={550}>{leftOut.get(source)?.join(', ') ?? ''}</Clipped>,
    },
    buttonsColumn('5.5rem', (table) => [
      { icon: IconPlayerPlay, label: `Run ${table.source}`, onClick: () => onRun([table.source]) },
      { icon: IconPencil, label: `Edit ${table.source}`, onClick: () => edit(table) },
      { icon: IconTrash, label: `Remove ${table.source}`, onClick: () => remove(table) },
    ]),
  ];
  return (
    <>
      <Group gap="xs" p="xs">
        <Button variant="light" leftSection={<IconPlus size={14} />} onClick={() => edit()}>
          Add Table
        </Button>
        <Button variant="default" onClick={() => setAsked(<Import name={share.name} onClose={onClose} />)}>
          Import from a Definition
        </Button>
        <Button
          ml="auto"
          leftSection={<IconPlayerPlay size={14} />}
          disabled={tables.length === 0}
          onClick={() => onRun()}
        >
          Run All Tables
        </Button>
      </Group>
      {tables.length > 0 ? (
        <Grid
          label="Shared tables"
          rows={tables}
          keyOf={({ source }) => source}
          rowHeight={34}
          columns={columns}
          onOpen={edit}
          shortcuts={{ Delete: remove }}
        />
      ) : (
        <Empty icon={IconTable} title="No tables yet">
          The reader sees the tables that you add and run here, and nothing else.
        </Empty>
      )}
      {asked}
    </>
  );
}
