import { Button, Code, Group, Stack, Text } from '@mantine/core';
import { IconPlus, IconTrash } from '@tabler/icons-react';
import type { ReactNode } from 'react';
import { Hint } from '../../parts/Hint.tsx';
import { IconButton } from '../../parts/IconButton.tsx';

interface RuleListProps {
  title: string;
  help: string;
  rules: { text: string; remove: () => void }[];
  /** The inputs for a new rule. */
  children: ReactNode;
  addLabel: string;
  /** Absent while the new rule is unfinished. */
  add?: () => void;
}

/** Rules of one kind, each with a button that removes it, above the inputs for another. */
export function RuleList({ title, help, rules, children, addLabel, add }: RuleListProps): ReactNode {
  return (
    <Stack role="group" aria-label={title} gap={4}>
      <Text fw={550}>{title}</Text>
      <Hint>{help}</Hint>
      {rules.map(({ text, remove }) => (
        <Group key={text} gap="xs" wrap="nowrap">
          <Code flex={1} style={{ overflowWrap: 'anywhere' }}>
            {text}
          </Code>
          <IconButton icon={IconTrash} label={`Remove ${text}`} onClick={remove} />
        </Group>
      ))}
      <Group gap="xs" wrap="nowrap">
        {children}
        <Button variant="default" flex="none" leftSection={<IconPlus size={16} />} disabled={!add} onClick={add}>
          {addLabel}
        </Button>
      </Group>
    </Stack>
  );
}
