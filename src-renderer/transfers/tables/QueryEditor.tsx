import { Button, Group, Stack, Textarea } from '@mantine/core';
import type { ReactNode } from 'react';
import { QUERY_TABLE } from '../../../src-shared/transfer.ts';
import type { PanelProps } from '../../draft/draft.ts';
import { monospace, plainText } from '../../parts/text.ts';
import { DestinationName } from './TableSettings.tsx';

export function QueryEditor({ transfer, edit, onOpen }: PanelProps & { onOpen: () => void }): ReactNode {
  return (
    <Group flex={1} p="sm" gap="sm" wrap="nowrap" align="stretch">
      <Textarea
        flex={1}
        aria-label="Query"
        placeholder="SELECT * FROM orders WHERE placed_at >= :StartDate"
        styles={{ wrapper: { height: '100%' }, input: { ...monospace.input, height: '100%' } }}
        {...plainText(transfer.query ?? '', (query) => edit({ query }))}
      />
      <Stack w={200} gap="xs">
        <DestinationName transfer={transfer} table={QUERY_TABLE} />
        <Button variant="default" onClick={onOpen}>
          Preview and Shape
        </Button>
      </Stack>
    </Group>
  );
}
