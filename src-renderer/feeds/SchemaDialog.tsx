import { Box, Button, Group, SegmentedControl, Text, Textarea } from '@mantine/core';
import { useMutation, useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { type FeedColumn, type FeedSchema, parseFeedSchema, withSchema } from '../../src-shared/feeds.ts';
import { client, fresh, trpc } from '../api.ts';
import { draft, type PanelProps } from '../draft/draft.ts';
import { storeFields } from '../draft/store.ts';
import { Dialog, DialogButtons } from '../parts/Dialog.tsx';
import { EncodingPicker } from '../parts/EncodingPicker.tsx';
import { formatCount } from '../parts/format.ts';
import { Notes } from '../parts/Notes.tsx';
import { Problem } from '../parts/Problem.tsx';
import { Success } from '../parts/Success.tsx';
import { monospace } from '../parts/text.ts';
import { Waiting } from '../parts/Waiting.tsx';
import { SchemaColumns } from './SchemaColumns.tsx';

interface SchemaDialogProps extends PanelProps {
  schema?: FeedSchema;
  onClose: () => void;
}

export function SchemaDialog({ transfer, edit, definition, schema, onClose }: SchemaDialogProps): ReactNode {
  const [feed, setFeed] = useState({ from: transfer.from, loadedFrom: draft.get().stored?.name });
  const sample = useQuery({ ...trpc.feeds.discover.queryOptions(feed), ...fresh });
  const [edited, setEdited] = useState(schema?.columns);
  /** The text, while the schema is edited as JSON. */
  const [json, setJson] = useState<string>();
  const columns = edited ?? sample.data?.columns;
  const asJson = (some = columns): string => JSON.stringify({ columns: some }, undefined, 2);

  const act = useMutation({
    async mutationFn(action: 'view' | 'check' | 'save' | 'verify') {
      const current = parseFeedSchema(json ?? asJson()).columns;
      if (action === 'check') return client.feeds.check.mutate({ ...feed, columns: current });
      if (action === 'view') {
        setEdited(current);
        setJson(undefined);
        return undefined;
      }
      edit({ from: withSchema(feed.from, { verified: action === 'verify', columns: current }) });
      const takenName = definition === undefined ? undefined : await storeFields();
      if (takenName) throw new Error(`Another definition has taken the name “${takenName}”. Nothing was stored.`);
      onClose();
      return undefined;
    },
  });
  const change = (next: FeedColumn[]): void => {
    act.reset();
    setEdited(next);
    if (json !== undefined) setJson(asJson(next));
  };
  const fitting = act.data;
  // What discovery remarked holds only for the columns as it found them.
  const asDiscovered = columns === sample.data?.columns;
  const remarks = fitting?.refused ?? (asDiscovered ? (sample.data?.remarks ?? []) : []);

  return (
    <Dialog guarded title="Feed Schema" size={1320} onClose={onClose}>
      {!columns && !sample.error && <Waiting>Reading the files…</Waiting>}
      <Problem error={sample.error} />
      {columns && (
        <>
          <Group gap="xs">
            <SegmentedControl
              aria-label="View"
              data={['Columns', 'JSON']}
              value={json === undefined ? 'Columns' : 'JSON'}
              onChange={(view) => (view === 'JSON' ? setJson(asJson()) : act.mutate('view'))}
            />
            <Text c="dimmed" flex={1} truncate>
              {sample.data && `Sample rows from ${sample.data.files[0]}`}
            </Text>
            <Button
              variant="default"
              disabled={json !== undefined}
              onClick={() => change([...columns, { name: '', type: 'text' }])}
            >
              Add Column
            </Button>
            <Button
              variant="default"
              disabled={!sample.data}
              onClick={() => sample.data && change(sample.data.columns)}
            >
              Use Discovered Columns
            </Button>
            <Button
              variant="default"
              loading={act.isPending && act.variables === 'check'}
              onClick={() => act.mutate('check')}
            >
              Check Files
            </Button>
          </Group>
          {json === undefined ? (
            <Box mah="45vh" style={{ overflow: 'auto' }}>
              <SchemaColumns columns={columns} sample={sample.data} onChange={change} />
            </Box>
          ) : (
            <Textarea
              aria-label="Schema as JSON"
              rows={14}
              spellCheck={false}
              styles={monospace}
              value={json}
              onChange={(event) => {
                act.reset();
                setJson(event.currentTarget.value);
              }}
            />
          )}
          {fitting && fitting.fit.length > 0 && (
            <Success>{formatCount(fitting.fit.length, 'file')} would load.</Success>
          )}
          {remarks.length > 0 && <Notes notes={remarks.map((message) => ({ kind: 'caution', message }))} />}
          <Problem error={act.error} />
        </>
      )}
      <DialogButtons onCancel={onClose}>
        <EncodingPicker source={feed.from} onChange={(from) => setFeed({ ...feed, from })} />
        <Button variant="default" disabled={!columns} onClick={() => act.mutate('save')}>
          Save Unverified
        </Button>
        <Button disabled={!columns} onClick={() => act.mutate('verify')}>
          Mark Verified
        </Button>
      </DialogButtons>
    </Dialog>
  );
}
