import { Badge, Group, Text } from '@mantine/core';
import type { ReactNode } from 'react';

/** An item of a list: a sentence behind a badge that gives its kind. */
export function Remark({ label, color, children }: { label: string; color: string; children: ReactNode }): ReactNode {
  return (
    <Group role="listitem" gap="xs" wrap="nowrap" align="flex-start">
      <Badge color={color} w={108} px={4} flex="none">
        {label}
      </Badge>
      <Text style={{ overflowWrap: 'anywhere' }}>{children}</Text>
    </Group>
  );
}
