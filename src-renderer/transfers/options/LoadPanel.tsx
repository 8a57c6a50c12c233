import { Checkbox, Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import { usesMode } from '../../../src-shared/transfer.ts';
import { draft, type PanelProps } from '../../draft/draft.ts';
import { Hint } from '../../parts/Hint.tsx';
import { useLoad, WITHOUT_LOG } from '../../parts/modes.ts';
import { LoadFields } from './LoadFields.tsx';
import { LogFields } from './LogFields.tsx';

export function LoadPanel({ transfer, edit }: PanelProps): ReactNode {
  const load = useLoad(transfer);
  const resetWatermarks = draft.use((fields) => fields.resetWatermarks);
  return (
    <Stack gap="xs" p="sm" maw={900}>
      <LoadFields load={load} onChange={(next) => edit({ load: next, ...(next.mode !== 'sync' && WITHOUT_LOG) })} />
      {(load?.mode === 'sync' || transfer.fromLog) && <LogFields transfer={transfer} edit={edit} />}
      {usesMode(transfer, 'incremental') ? (
        <Checkbox
          label="Reset the watermarks in the next run, which then reads from the start date again"
          checked={resetWatermarks}
          onChange={(event) => draft.change({ resetWatermarks: event.currentTarget.checked })}
        />
      ) : (
        <Hint>A table can have a mode of its own: open it under Tables.</Hint>
      )}
    </Stack>
  );
}
