import { Box, SimpleGrid, Stack } from '@mantine/core';
import { IconBulb } from '@tabler/icons-react';
import { useState, type ReactNode } from 'react';
import { Definitions } from '../definitions/Definitions.tsx';
import { definitionOf, draft, edit, type PanelProps } from '../draft/draft.ts';
import { useFollowStored } from '../draft/follow-stored.ts';
import { useConnector } from '../parts/connectors.ts';
import { Tabbed } from '../parts/Tabbed.tsx';
import { Workspace } from '../parts/Workspace.tsx';
import { ChangedElsewhere } from './ChangedElsewhere.tsx';
import { Destination } from './ends/Destination.tsx';
import { Source } from './ends/Source.tsx';
import { panels } from './panels.ts';
import { Checks } from './run/Checks.tsx';
import { RunBar } from './run/RunBar.tsx';
import { useSample } from './sample.ts';
import classes from './Transfers.module.css';

function Panels(): ReactNode {
  const [open, setOpen] = useState('');
  const props: PanelProps = {
    transfer: draft.use(({ transfer }) => transfer),
    edit,
    definition: draft.use(definitionOf),
  };
  const source = useConnector(props.transfer.from.connector);
  return (
    <Tabbed
      label="What to transfer, and how"
      value={open}
      onChange={setOpen}
      style={{ flex: '1 0 13.5rem' }}
      actions={<Checks />}
      tabs={panels
        .filter(({ when }) => !when || when(source))
        .map(({ label, Panel, inUse }) => ({
          label,
          mark: inUse?.(props) && <Box component="span" w={6} h={6} bdrs="50%" bg="var(--mantine-color-indigo-text)" />,
          content: <Panel {...props} />,
        }))}
    />
  );
}

export function TransfersTab(): ReactNode {
  const generation = draft.use((fields) => fields.generation);
  const sample = useSample();
  useFollowStored();
  return (
    <Workspace>
      <Definitions />
      {sample.settled && (
        <Stack key={generation} gap="xs" mih={0}>
          <Stack gap="xs" flex={1} mih={0} style={{ overflow: 'auto' }}>
            <SimpleGrid cols={2} spacing="xs" flex="none">
              <Source />
              <Destination />
            </SimpleGrid>
            <Panels />
          </Stack>
          {sample.untouched && (
            <div className={classes.hint}>
              <IconBulb size={16} />
              This is a sample on your own Portal. Press TRANSFER NOW to copy it into a SQLite file.
            </div>
          )}
          <ChangedElsewhere />
          <RunBar />
        </Stack>
      )}
    </Workspace>
  );
}
