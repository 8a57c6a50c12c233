import { Button, Group } from '@mantine/core';
import { useState, type ReactNode } from 'react';
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { pruned } from '../../../src-shared/objects.ts';
import { useAskValues } from '../../draft/AskValues.tsx';
import { draft, edit, shapeOf } from '../../draft/draft.ts';
import { Dialog } from '../../parts/Dialog.tsx';
import { EncodingPicker } from '../../parts/EncodingPicker.tsx';
import { Hint } from '../../parts/Hint.tsx';
import { Problem } from '../../parts/Problem.tsx';
import { Tabbed } from '../../parts/Tabbed.tsx';
import { Waiting } from '../../parts/Waiting.tsx';
import { Columns } from './Columns.tsx';
import { listTables } from './listing.ts';
import { PreviewRows } from './PreviewRows.tsx';
import { usePreview } from './queries.ts';
import { TableSettings } from './TableSettings.tsx';

/** The list of tables behind the dialog stays. */
function changeSource(from: Endpoint): void {
  edit({ from });
  listTables(from);
}

/** One table, or the query: its first rows, its types side by side, and its shaping. Edits go straight to the fields. */
export function TableDialog({ table, onClose }: { table: string; onClose: () => void }): ReactNode {
  const fields = draft.use((now) => now);
  const { transfer } = fields;
  const [open, setOpen] = useState('Preview');
  const [askValues, question] = useAskValues();
  const source = usePreview(fields, table, undefined);
  const columns = source.data?.columns;
  const unread = source.error ? <Problem inset error={source.error} /> : <Waiting>Reading the source…</Waiting>;
  return (
    <Dialog title={transfer.query === undefined ? table : 'SQL Query'} size={1120} onClose={onClose}>
      <Tabbed
        label="Table"
        value={open}
        onChange={setOpen}
        style={{ height: 'min(36rem, 100dvh - 11.5rem)' }}
        actions={
          <>
            <EncodingPicker source={transfer.from} onChange={changeSource} />
            {Boolean(transfer.parameters?.length) && (
              <Button variant="default" onClick={() => askValues('Use These', () => undefined)}>
                Parameter Values
              </Button>
            )}
          </>
        }
        tabs={[
          { label: 'Preview', content: columns ? <PreviewRows fields={fields} table={table} /> : unread },
          {
            label: 'Columns and Types',
            content: columns ? <Columns fields={fields} table={table} columns={columns} /> : unread,
          },
          {
            label: 'Name, Filter and Load Mode',
            content: <TableSettings transfer={transfer} table={table} columns={columns?.map(({ name }) => name)} />,
          },
        ]}
      />
      <Group gap="xs">
        <Hint mr="auto">Changes hold for the next TRANSFER NOW. Store keeps them.</Hint>
        <Button
          variant="default"
          disabled={!pruned(shapeOf(transfer, table))}
          onClick={() => edit({ shapes: { ...transfer.shapes, [table]: {} } })}
        >
          Undo All Shaping
        </Button>
        <Button onClick={onClose}>Done</Button>
      </Group>
      {question}
    </Dialog>
  );
}
