import { NativeSelect, type NativeSelectProps } from '@mantine/core';
import type { ReactNode } from 'react';

interface NameSelectProps extends Omit<NativeSelectProps, 'data' | 'value' | 'onChange'> {
  names: string[];
  /** Shown while nothing is chosen. */
  prompt: string;
  value: string;
  onChange: (name: string) => void;
}

/** A choice among names that come and go. The chosen one stays, also when it is no longer among them. */
export function NameSelect({ names, prompt, value, onChange, ...rest }: NameSelectProps): ReactNode {
  return (
    <NativeSelect
      data={value === '' ? [{ value, label: prompt, disabled: true }, ...names] : [...new Set([...names, value])]}
      value={value}
      onChange={(event) => onChange(event.currentTarget.value)}
      {...rest}
    />
  );
}
