import { Text, type TextProps } from '@mantine/core';
import type { ComponentProps, ReactNode } from 'react';

/** Small, dimmed text that explains or labels something else. */
export function Hint(props: TextProps & Pick<ComponentProps<'p'>, 'children' | 'role'>): ReactNode {
  return <Text size="xs" c="dimmed" {...props} />;
}
