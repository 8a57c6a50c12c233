import { Button, Checkbox, Code, Group, NativeSelect, Stack, TextInput } from '@mantine/core';
import { IconPlus, IconTrash, IconVariable } from '@tabler/icons-react';
import type { ReactNode } from 'react';
import type { Parameter } from '../../../src-shared/transfer.ts';
import type { PanelProps } from '../../draft/draft.ts';
import { Empty } from '../../parts/Empty.tsx';
import { Hint } from '../../parts/Hint.tsx';
import { IconButton } from '../../parts/IconButton.tsx';
import { plainText } from '../../parts/text.ts';

const types = [
  { value: 'text', label: 'Text' },
  { value: 'number', label: 'Number' },
  { value: 'date', label: 'Date' },
];

const usage = (
  <>
    A value that is given at each run. Write <Code>:Name</Code> in the query, a filter, a range bound or a destination
    table&apos;s name.
  </>
);

export function ParametersPanel({ transfer: { parameters = [] }, edit }: PanelProps): ReactNode {
  const change = (index: number, changes: Partial<Parameter>): void =>
    edit({ parameters: parameters.map((each, at) => (at === index ? { ...each, ...changes } : each)) });
  const add = (
    <Button
      variant="default"
      flex="none"
      leftSection={<IconPlus size={16} />}
      onClick={() => edit({ parameters: [...parameters, { name: '', type: 'text' }] })}
    >
      Add Parameter
    </Button>
  );
  if (parameters.length === 0) {
    return (
      <Empty icon={IconVariable} title="No parameters" action={add}>
        {usage}
      </Empty>
    );
  }
  return (
    <Stack gap={6} p="sm" maw={900}>
      {parameters.map((parameter, index) => {
        const label = (text: string): object => ({ 'aria-label': `${text} ${index + 1}`, label: index === 0 && text });
        return (
          <Group key={index} gap="xs" wrap="nowrap" align="flex-end">
            <TextInput
              {...label('Parameter Name')}
              flex={1}
              autoFocus={parameter.name === ''}
              {...plainText(parameter.name, (name) => change(index, { name: name.trim() }))}
            />
            <NativeSelect
              {...label('Type')}
              w={110}
              data={types}
              value={parameter.type}
              onChange={(event) => change(index, { type: event.currentTarget.value as Parameter['type'] })}
            />
            <TextInput
              {...label('Default')}
              flex={1}
              placeholder={parameter.default === undefined ? 'None' : 'Empty'}
              value={parameter.default ?? ''}
              onChange={(event) => change(index, { default: event.currentTarget.value })}
            />
            <Checkbox
              mb={7}
              label="Must be given"
              checked={parameter.default === undefined}
              onChange={(event) => change(index, { default: event.currentTarget.checked ? undefined : '' })}
            />
            <IconButton
              icon={IconTrash}
              size={32}
              label={`Remove ${parameter.name || 'this parameter'}`}
              onClick={() => edit({ parameters: parameters.toSpliced(index, 1) })}
            />
          </Group>
        );
      })}
      <Group gap="sm" wrap="nowrap" mt={4}>
        {add}
        <Hint>{usage}</Hint>
      </Group>
    </Stack>
  );
}
