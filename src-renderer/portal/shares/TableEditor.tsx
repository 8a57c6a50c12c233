import { Autocomplete, Checkbox, Fieldset, Group, NativeSelect, Text, TextInput } from '@mantine/core';
import { useDebouncedValue } from '@mantine/hooks';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import type { DefinitionView } from '../../../src-shared/definitions.ts';
import { tableLabel } from '../../../src-shared/schema.ts';
import { editsColumns, loadTypes, modeOf, type ShareTable } from '../../../src-shared/shares.ts';
import { type LoadMode, type LoadOptions, modeOptions } from '../../../src-shared/transfer.ts';
import { client, fresh, trpc } from '../../api.ts';
import { FieldGrid } from '../../parts/FieldGrid.tsx';
import { FormDialog } from '../../parts/FormDialog.tsx';
import { Frame } from '../../parts/Frame.tsx';
import { modes, withMode } from '../../parts/modes.ts';
import { optionalText } from '../../parts/text.ts';
import { ColumnGrid } from '../../transfers/tables/Columns.tsx';
import { refreshShares, tablesChanged } from './changes.ts';

const offered: LoadMode[] = ['snapshot', 'replace-rows', 'incremental', 'period'];

/** A new table lists the columns that the editor had. One that its grid showed unticked is ignored from now on. */
function asSeen(table: ShareTable, names?: string[]): ShareTable {
  const { allowedColumns = names } = table;
  const unticked = modeOf(table) === 'snapshot' ? [] : (names?.filter((name) => !allowedColumns?.includes(name)) ?? []);
  const ignored = Object.fromEntries(unticked.map((name) => [name, { ignore: true }]));
  return { ...table, allowedColumns, columns: { ...ignored, ...table.columns } };
}

interface TableEditorProps {
  share: DefinitionView;
  /** Absent for a table that is being added. */
  stored?: ShareTable;
  onClose: () => void;
}

export function TableEditor({ share: { name, transfer }, stored, onClose }: TableEditorProps): ReactNode {
  const [table, setTable] = useState<ShareTable>(stored ?? { source: '' });
  const edit = (changes: Partial<ShareTable>): void => setTable({ ...table, ...changes });
  const editLoad = (changes: LoadOptions): void => edit({ load: { ...table.load, ...changes } });
  const { source } = table;
  const mode = modeOf(table);

  const { from } = transfer;
  const listing = useQuery(
    trpc.transfer.tables.queryOptions({ from, definition: name }, { ...fresh, enabled: !stored }),
  );
  const free = listing.data?.map(tableLabel).filter((label) => !transfer.tables?.includes(label)) ?? [];
  const asked = { definition: name, table: source, transfer: { from, tables: [source] } };
  const preview = useQuery(trpc.transfer.preview.queryOptions(asked, { ...fresh, enabled: source !== '' }));
  const columns = preview.data?.columns;
  const names = columns?.map((column) => column.name);
  const allow = (column: string, allowed: boolean): void =>
    edit({
      allowedColumns: names?.filter((each) => (each === column ? allowed : table.allowedColumns?.includes(each))),
    });
  const unlisted = names?.filter((column) => stored?.allowedColumns?.includes(column) === false) ?? [];
  const [settled] = useDebouncedValue(table, 500);
  // Beside its list of allowed columns, a table may have rules for columns that the source has lost or renamed.
  const seen = asSeen(settled, names);
  const shape = { columns: seen.columns, allowedColumns: settled.allowedColumns };
  const alone = { from, to: transfer.to, tables: [source], shapes: { [source]: shape } };
  const enabled = columns !== undefined && mode !== 'snapshot';
  const plan = useQuery(
    trpc.transfer.plan.queryOptions(
      { definition: name, transfer: alone },
      { ...fresh, enabled, placeholderData: keepPreviousData },
    ),
  );
  const save = (): Promise<void> =>
    client.shares.putTable.mutate({ name, table: asSeen(table, names), before: stored }).then(tablesChanged);

  return (
    <FormDialog
      title={stored ? `Edit “${source}”` : 'Add a Table'}
      size={1040}
      guarded
      action={stored ? 'Save' : 'Add'}
      disabled={source === ''}
      error={listing.error ?? preview.error}
      onSubmit={save}
      onReload={() => refreshShares().then(onClose)}
      onClose={onClose}
    >
      <FieldGrid cols={3}>
        <NativeSelect
          label="Source Table"
          data-autofocus
          disabled={Boolean(stored)}
          data={
            stored ? [source] : [{ value: '', label: listing.isPending ? 'Reading the source…' : 'Choose…' }, ...free]
          }
          value={source}
          onChange={(event) => setTable({ source: event.currentTarget.value, load: { mode } })}
        />
        <TextInput
          label="Name in the Workspace"
          placeholder={source}
          {...optionalText(table.as, (as) => edit({ as }))}
        />
        <NativeSelect
          label="Load Type"
          // A clone would bring back the columns that are ignored.
          data={[...new Set([...offered, mode])].map((value) => ({
            value,
            label: loadTypes[value],
            disabled: value === 'snapshot' && editsColumns(table),
          }))}
          value={mode}
          onChange={(event) => edit({ load: withMode(table.load ?? {}, event.currentTarget.value as LoadMode, mode) })}
        />
        <TextInput
          label="Row Filter"
          placeholder="All rows"
          {...optionalText(table.filter, (filter) => edit({ filter }))}
        />
        {modeOptions[mode].includes('cursor') && (
          <Autocomplete
            label="Date Column"
            data={names}
            value={table.load?.cursor ?? ''}
            onChange={(cursor) => editLoad({ cursor: cursor || undefined })}
          />
        )}
        {mode === 'period' && (
          <TextInput
            label="Period"
            placeholder="7 days"
            {...optionalText(table.load?.period, (period) => editLoad({ period }))}
          />
        )}
      </FieldGrid>
      <Text c="dimmed">
        {mode === 'snapshot'
          ? `Structure and types stay as they are. To change or ignore columns, choose ${loadTypes['replace-rows']}.`
          : `${modes[mode].help} A column that is not ticked is ignored, and never read.`}{' '}
        A column that the source gains later stays out until you tick it.
      </Text>
      {mode === 'snapshot' && unlisted.length > 0 && (
        <Fieldset legend="New at the source">
          <Group gap="sm">
            {unlisted.map((column) => (
              <Checkbox
                key={column}
                label={`Share ${column}`}
                checked={table.allowedColumns?.includes(column)}
                onChange={(event) => allow(column, event.currentTarget.checked)}
              />
            ))}
          </Group>
        </Fieldset>
      )}
      {enabled && (
        <Frame h="min(18rem, 100dvh - 25rem)">
          <ColumnGrid columns={columns} given={table} plan={plan} onChange={edit} />
        </Frame>
      )}
    </FormDialog>
  );
}
