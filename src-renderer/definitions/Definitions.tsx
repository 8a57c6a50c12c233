import { Box, Button, Group, Text } from '@mantine/core';
import { IconBookmarks, IconKey, IconPlus } from '@tabler/icons-react';
import { useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { client, refresh, trpc } from '../api.ts';
import { blankTransfer, draft, fill, hasEdits, scheduleLoss } from '../draft/draft.ts';
import { Empty } from '../parts/Empty.tsx';
import { formatCount } from '../parts/format.ts';
import { Grid } from '../parts/Grid.tsx';
import { IconButton } from '../parts/IconButton.tsx';
import { Names } from '../parts/Names.tsx';
import { notifyLasting, notifyProblem } from '../parts/notify.ts';
import { Problem } from '../parts/Problem.tsx';
import { confirm, discarding } from '../parts/questions.ts';
import { Search, searched } from '../parts/Search.tsx';
import { Section } from '../parts/Section.tsx';
import { MANAGE_PASSWORDS, ManagePasswords } from '../passwords/ManagePasswords.tsx';
import { DefinitionRow } from './DefinitionRow.tsx';
import { ExportButton, ImportButton } from './Exchange.tsx';
import { Selected } from './Selected.tsx';

const divided = { borderTop: '1px solid var(--line)' };

function replaceFields(action: () => void): void {
  const fields = draft.get();
  discarding(
    hasEdits(fields) ? 'The fields have changes that are not stored.' : scheduleLoss(fields.scheduleEdits),
    action,
  );
}

function fillFrom(name: string): void {
  client.definitions.get.query({ name }).then((stored) => fill(stored.transfer, stored), notifyProblem);
}

async function remove(names: string[]): Promise<void> {
  const { slots } = await client.definitions.delete.mutate({ names });
  if (slots.length > 0) notifyLasting(slots.join(' '));
  if (names.includes(draft.get().stored?.name ?? ''))
    draft.change({ stored: undefined, changedElsewhere: undefined, scheduleEdits: undefined });
  await refresh(trpc.definitions.list, trpc.users);
}

function askDelete(names: string[]): void {
  if (names.length === 0) return;
  confirm({
    title: `Delete ${formatCount(names.length, 'definition')}?`,
    action: 'Delete',
    loss: (
      <>
        <Names label="Definitions" names={names} />
        Stored passwords and users&apos; access go too. Tables in the destination stay.
      </>
    ),
    onConfirm: () => remove(names),
  });
}

/** The list of stored definitions. */
export function Definitions(): ReactNode {
  const { data: all, error } = useQuery(trpc.definitions.list.queryOptions());
  const loaded = draft.use(({ stored }) => stored?.name);
  const [search, setSearch] = useState('');
  // Loading or storing a definition selects it.
  const [selection, setSelection] = useState<{ loaded?: string; names: string[] }>({ names: [] });
  const [managing, setManaging] = useState(false);
  const load = (name: string): void => replaceFields(() => fillFrom(name));
  const rows = searched(all ?? [], search, ({ name, from, to }) => `${name} ${from} ${to}`);
  const picked = new Set(selection.loaded === loaded ? selection.names : [loaded]);
  // What the search hides is never acted on.
  const selected = rows.filter(({ name }) => picked.has(name));
  const names = selected.map(({ name }) => name);

  return (
    <Section
      title="Definitions"
      icon={IconBookmarks}
      flush
      actions={
        <Group gap={0} wrap="nowrap" mr={-6}>
          <ImportButton />
          <ExportButton names={names} disabled={!all?.length} />
          <ExportButton names={names} disabled={!all?.length} withVariables />
          <IconButton icon={IconPlus} label="New transfer" onClick={() => replaceFields(() => fill(blankTransfer))} />
        </Group>
      }
    >
      <Problem inset error={error} />
      {all?.length === 0 ? (
        <Empty icon={IconBookmarks} title="Nothing is stored yet">
          Name a transfer and press Store to run it again later, by URL or from the command line.
        </Empty>
      ) : (
        <Search label="Search definitions" m={8} value={search} onChange={setSearch} />
      )}
      {rows.length > 0 && (
        <Grid
          key={search}
          label="Stored definitions"
          rows={rows}
          rowHeight={72}
          keyOf={({ name }) => name}
          columns={[
            {
              cell: (row, tabIndex) => (
                <DefinitionRow definition={row} tabIndex={tabIndex} loaded={row.name === loaded} />
              ),
            },
          ]}
          selection={{ mode: 'multiple', keys: names, onChange: (next) => setSelection({ loaded, names: next }) }}
          onOpen={({ name }) => load(name)}
          shortcuts={{ Delete: () => askDelete(names) }}
        />
      )}
      {rows.length === 0 && all?.length !== 0 && (
        <Text c="dimmed" m="auto">
          {all && 'No definition matches.'}
        </Text>
      )}
      {Boolean(all?.length) && (
        <Box p="sm" style={divided}>
          <Selected selected={selected} onLoad={load} onDelete={() => askDelete(names)} />
        </Box>
      )}
      <Box p={6} style={divided}>
        <Button
          fullWidth
          variant="subtle"
          justify="flex-start"
          h={42}
          px={6}
          styles={{ label: { whiteSpace: 'normal', textAlign: 'left', lineHeight: 1.25, textBox: 'normal' } }}
          leftSection={<IconKey size={18} />}
          onClick={() => setManaging(true)}
        >
          {MANAGE_PASSWORDS}
        </Button>
      </Box>
      {managing && <ManagePasswords onClose={() => setManaging(false)} />}
    </Section>
  );
}
