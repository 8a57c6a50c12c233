import { Button, Group, NativeSelect } from '@mantine/core';
import { IconPencil, IconPlayerPlay, IconPlus, IconTable, IconTrash } from '@tabler/icons-react';
import { useMutation, useQuery } from '@tanstack/react-query';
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
import { trpc } from '../../api.ts';
import { Clipped } from '../../parts/Clipped.tsx';
import { Confirm } from '../../parts/Confirm.tsx';
import { Dialog, DialogButtons } from '../../parts/Dialog.tsx';
import { Empty } from '../../parts/Empty.tsx';
import { Grid, type GridColumn } from '../../parts/Grid.tsx';
import { Problem } from '../../parts/Problem.tsx';
import { RowButtons } from '../../parts/RowButtons.tsx';
import { tablesChanged } from './changes.ts';
import { TableEditor } from './TableEditor.tsx';

interface QuestionProps {
  name: string;
  onClose: () => void;
}

function Import({ name, onClose }: QuestionProps): ReactNode {
  const others =
    useQuery(trpc.definitions.list.queryOptions()).data?.flatMap((each) => (each.name === name ? [] : [each.name])) ??
    [];
  const [chosen, setChosen] = useState<string>();
  const definition = chosen ?? others[0];
  const { mutate, isPending, error } = useMutation(
    trpc.shares.importTables.mutationOptions({ onSuccess: (change) => tablesChanged(change).then(onClose) }),
  );
  return (
    <Dialog title="Import from a Definition" onClose={onClose}>
      <NativeSelect
        label="Definition"
        description="All its tables are added, with their settings. What this share hides stays hidden. A share without tables takes its source too."
        data={others}
        value={definition}
        onChange={(event) => setChosen(event.currentTarget.value)}
      />
      <Problem error={error} />
      <DialogButtons onCancel={onClose}>
        <Button
          disabled={definition === undefined}
          loading={isPending}
          onClick={() => mutate({ name, definition: definition ?? '' })}
        >
          Import
        </Button>
      </DialogButtons>
    </Dialog>
  );
}

function Remove({ name, table, onClose }: QuestionProps & { table: string }): ReactNode {
  const removal = useMutation(
    trpc.shares.removeTables.mutationOptions({ onSuccess: (change) => tablesChanged(change).then(onClose) }),
  );
  return (
    <Confirm
      title={`Stop sharing “${table}”?`}
      action="Remove"
      mutation={removal}
      onClose={onClose}
      onConfirm={() => removal.mutate({ name, tables: [table] })}
    >
      It is removed from the workspace now. The source stays as it is.
    </Confirm>
  );
}

export function ShareTables({
  share,
  newColumns,
  onRun,
}: {
  share: DefinitionView;
  newColumns: NewColumns;
  onRun: (tables?: string[]) => void;
}): ReactNode {
  const [asked, setAsked] = useState<ReactNode>();
  const question = { name: share.name, onClose: () => setAsked(undefined) };
  const edit = (stored?: ShareTable): void =>
    setAsked(<TableEditor share={share} stored={stored} onClose={question.onClose} />);
  const remove = ({ source }: ShareTable): void => setAsked(<Remove {...question} table={source} />);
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
    {
      width: '5.5rem',
      align: 'end',
      cell: (table, tabIndex) => (
        <RowButtons
          tabIndex={tabIndex}
          buttons={[
            { icon: IconPlayerPlay, label: `Run ${table.source}`, onClick: () => onRun([table.source]) },
            { icon: IconPencil, label: `Edit ${table.source}`, onClick: () => edit(table) },
            { icon: IconTrash, label: `Remove ${table.source}`, onClick: () => remove(table) },
          ]}
        />
      ),
    },
  ];
  return (
    <>
      <Group gap="xs" p="xs">
        <Button variant="light" leftSection={<IconPlus size={14} />} onClick={() => edit()}>
          Add Table
        </Button>
        <Button variant="default" onClick={() => setAsked(<Import {...question} />)}>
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
