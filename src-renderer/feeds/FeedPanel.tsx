import { Badge, Button, Group, Stack, Text } from '@mantine/core';
import { useState, type ReactNode } from 'react';
import type { Endpoint, FieldInfo } from '../../src-shared/endpoint.ts';
import { type FeedSchema, schemaOf } from '../../src-shared/feeds.ts';
import type { PanelProps } from '../draft/draft.ts';
import { ConnectionField } from '../parts/ConnectionField.tsx';
import { useConnector } from '../parts/connectors.ts';
import { FieldGrid } from '../parts/FieldGrid.tsx';
import { formatCount } from '../parts/format.ts';
import { LogDialog } from './LogDialog.tsx';
import { SchemaDialog } from './SchemaDialog.tsx';

/** An imported definition's schema may be broken. A run says how, and discovering replaces it. */
function readSchema(from: Endpoint): FeedSchema | undefined {
  try {
    return schemaOf(from);
  } catch {
    return undefined;
  }
}

function statusOf(schema: FeedSchema | undefined): { label: string; color: string; text: string } {
  if (!schema)
    return { label: 'No schema', color: 'gray', text: 'Discover it from the files, check it, and mark it verified.' };
  if (!schema.verified)
    return { label: 'Not verified', color: 'yellow', text: 'Runs load nothing until the schema is verified.' };
  return {
    label: 'Verified',
    color: 'teal',
    text: `Runs load each new file that fits the schema's ${formatCount(schema.columns.length, 'column')}.`,
  };
}

/** Where a feed stands between discovery and loading, and the settings that the source's form leaves to this tab. */
export function FeedPanel(props: PanelProps): ReactNode {
  const { from } = props.transfer;
  const schema = readSchema(from);
  const { label, color, text } = statusOf(schema);
  const settings = useConnector(from.connector)?.fields.filter(({ hidden, name }) => hidden && name !== 'schema') ?? [];
  const inputs = (type: FieldInfo['type']): ReactNode =>
    settings
      .filter((field) => field.type === type)
      .map(({ name }) => (
        <ConnectionField
          key={name}
          name={name}
          role="source"
          endpoint={from}
          onChange={(next) => props.edit({ from: next })}
        />
      ));
  const [open, setOpen] = useState<'schema' | 'log'>();
  const close = (): void => setOpen(undefined);
  return (
    <Stack px="sm" py={8} gap={8}>
      <Group gap="xs" wrap="nowrap">
        <Badge color={color} flex="none">
          {label}
        </Badge>
        <Text flex={1}>{text}</Text>
        <Button variant={schema?.verified ? 'default' : 'light'} flex="none" onClick={() => setOpen('schema')}>
          {schema ? 'Edit Schema' : 'Discover Schema'}
        </Button>
        <Button variant="default" flex="none" onClick={() => setOpen('log')}>
          Feed Log
        </Button>
      </Group>
      <Group gap="xl" wrap="nowrap" align="flex-start">
        {inputs('boolean')}
      </Group>
      <FieldGrid cols={3} maw={900}>
        {inputs('string')}
      </FieldGrid>
      {open === 'schema' && <SchemaDialog {...props} schema={schema} onClose={close} />}
      {open === 'log' && <LogDialog from={from} onClose={close} />}
    </Stack>
  );
}
