import { Button, Group, SegmentedControl, TagsInput, Text } from '@mantine/core';
import { IconRefresh, IconTable } from '@tabler/icons-react';
import { useState, type ReactNode } from 'react';
import { tableLabel, type TableSummary } from '../../../src-shared/schema.ts';
import { QUERY_TABLE } from '../../../src-shared/transfer.ts';
import type { PanelProps } from '../../draft/draft.ts';
import { useConnector } from '../../parts/connectors.ts';
import { Empty } from '../../parts/Empty.tsx';
import { formatNumber } from '../../parts/format.ts';
import { Hint } from '../../parts/Hint.tsx';
import { IconButton } from '../../parts/IconButton.tsx';
import { Problem } from '../../parts/Problem.tsx';
import { Search, searched } from '../../parts/Search.tsx';
import { Waiting } from '../../parts/Waiting.tsx';
import { chosenLabels, excludedLabels } from './choice.ts';
import { listTables, useTables } from './listing.ts';
import { QueryEditor } from './QueryEditor.tsx';
import { TableDialog } from './TableDialog.tsx';
import { TableGrid } from './TableGrid.tsx';

/** The entries of the choice that no tick in the grid stands for. */
function Wildcards({ transfer, edit, tables = [] }: PanelProps & { tables?: TableSummary[] }): ReactNode {
  const labels = new Set(tables.map(tableLabel));
  const ticked = transfer.tables?.filter((entry) => labels.has(entry)) ?? [];
  const patterns = transfer.tables?.filter((entry) => !labels.has(entry)) ?? [];
  // Before the tables are listed, every tick of a stored choice would be a tag.
  if (patterns.length > 20) return <Text flex={1}>{formatNumber(patterns.length)} tables are chosen by name.</Text>;
  return (
    <TagsInput
      flex={1}
      aria-label="Choose by name or wildcard"
      placeholder={patterns.length > 0 ? undefined : 'Choose by wildcard: order*'}
      value={patterns}
      onChange={(next) => edit({ tables: ticked.length + next.length > 0 ? [...ticked, ...next] : undefined })}
    />
  );
}

function countChosen(tables: TableSummary[], transfer: PanelProps['transfer']): number {
  const excluded = excludedLabels(tables, transfer);
  return [...chosenLabels(tables, transfer.tables)].filter((label) => !excluded.has(label)).length;
}

export function TablesPanel(props: PanelProps): ReactNode {
  const { transfer, edit } = props;
  const [search, setSearch] = useState('');
  const [opened, setOpened] = useState<string>();
  const [lastQuery, setLastQuery] = useState('');
  const { data: tables, error, isLoading } = useTables();
  const noSql = useConnector(transfer.from.connector)?.noSql;
  const querying = transfer.query !== undefined;
  const switchKind = (): void => {
    const { [QUERY_TABLE]: _, ...shapes } = transfer.shapes ?? {};
    if (querying) setLastQuery(transfer.query ?? '');
    edit(querying ? { query: undefined, shapes } : { query: lastQuery });
  };
  const list = (): void => listTables(transfer.from);

  const body = (): ReactNode => {
    if (querying) return <QueryEditor {...props} onOpen={() => setOpened(QUERY_TABLE)} />;
    if (isLoading) return <Waiting>Reading the source&apos;s tables…</Waiting>;
    if (error) return <Problem inset error={error} />;
    if (tables) {
      const rows = searched(tables, search, tableLabel);
      if (rows.length > 0) return <TableGrid key={search} {...props} tables={tables} rows={rows} onOpen={setOpened} />;
      return (
        <Text c="dimmed" m="auto">
          {tables.length > 0 ? 'No table matches the search.' : 'The source shows no tables.'}
        </Text>
      );
    }
    const show = (
      <Button variant="light" onClick={list}>
        Show Tables
      </Button>
    );
    return (
      <Empty
        icon={IconTable}
        title={transfer.tables ? 'The chosen tables are copied' : 'Every table is copied'}
        action={show}
      >
        List the source&apos;s tables to choose, preview or shape them.
      </Empty>
    );
  };

  return (
    <>
      <Group gap={8} wrap="nowrap" flex="none" py={6} pl="sm" pr={8} style={{ borderBottom: '1px solid var(--line)' }}>
        {(querying || !noSql) && (
          <SegmentedControl
            size="xs"
            flex="none"
            aria-label="What to read"
            data={['Tables', 'SQL Query']}
            value={querying ? 'SQL Query' : 'Tables'}
            onChange={switchKind}
          />
        )}
        {querying ? (
          <Hint lh="32px">One SELECT, which runs read-only. Its result arrives as a table.</Hint>
        ) : (
          <>
            {tables && <Search label="Search tables" w={150} value={search} onChange={setSearch} />}
            <Wildcards {...props} tables={tables} />
            {tables && (
              <Hint role="status">
                {formatNumber(countChosen(tables, transfer))} of {formatNumber(tables.length)} chosen
              </Hint>
            )}
            <IconButton icon={IconRefresh} label="Read the tables again" onClick={list} />
          </>
        )}
      </Group>
      {body()}
      {opened !== undefined && <TableDialog table={opened} onClose={() => setOpened(undefined)} />}
    </>
  );
}
