import { TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import { CopyButton } from './CopyButton.tsx';
import { monospace } from './text.ts';

/** A value to be copied. */
export function Shown({ label, value }: { label: string; value: string }): ReactNode {
  const copy = <CopyButton value={value} label={`Copy the ${label.toLowerCase()}`} />;
  return <TextInput readOnly label={label} value={value} styles={monospace} rightSection={copy} />;
}
