import { useClipboard } from '@mantine/hooks';
import { IconCheck, IconCopy } from '@tabler/icons-react';
import type { ReactNode } from 'react';
import { IconButton } from './IconButton.tsx';

/** `label` says what is copied, as in "Copy URL". */
export function CopyButton({ value, label, tabIndex }: { value: string; label: string; tabIndex?: number }): ReactNode {
  const { copy, copied } = useClipboard({ timeout: 1500 });
  return (
    <IconButton
      icon={copied ? IconCheck : IconCopy}
      color={copied ? 'teal' : 'gray'}
      label={copied ? 'Copied' : label}
      tabIndex={tabIndex}
      onClick={() => copy(value)}
    />
  );
}
