import { Autocomplete, Checkbox, NativeSelect, TagsInput, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import {
  loadModes,
  modeOptions,
  type LoadMode,
  type LoadOption,
  type LoadOptions,
} from '../../../src-shared/transfer.ts';
import { FieldGrid } from '../../parts/FieldGrid.tsx';
import { modes, withMode } from '../../parts/modes.ts';
import { optionalText } from '../../parts/text.ts';

interface LoadFieldsProps {
  load?: LoadOptions;
  /** For one table: the transfer's options, which hold where the table has none of its own. */
  inherited?: LoadOptions;
  /** Column names to offer. */
  columns?: string[];
  onChange: (load: LoadOptions) => void;
}

const BOUND = 'Such as 2025-01-31, or a :Parameter.';

function wording(mode: LoadMode): Record<LoadOption, { label: string; placeholder?: string; description: string }> {
  const incremental = mode === 'incremental';
  return {
    key: { label: 'Key Columns', placeholder: 'The primary key', description: 'They identify a row. Enter adds one.' },
    cursor: incremental
      ? { label: 'Cursor Column', description: 'It grows with each new or changed row.' }
      : { label: 'Date Column', description: 'It places a row in time.' },
    lookBack: { label: 'Look-Back Window', description: 'For late rows: “10 minutes”, or a number.' },
    trustCursor: { label: 'Trust the Cursor', description: 'Skips the check for missing rows behind the look-back.' },
    period: { label: 'Period', description: 'A span that ends now, such as “7 days”.' },
    start: { label: incremental ? 'Start Date' : 'Start', placeholder: 'Open-ended', description: BOUND },
    end: { label: 'End', placeholder: 'Open-ended', description: BOUND },
  };
}

/** A load mode and the options that it takes, for a whole transfer or for one table. */
export function LoadFields({ load = {}, inherited, columns = [], onChange }: LoadFieldsProps): ReactNode {
  const fallback = inherited?.mode ?? 'snapshot';
  const mode = load.mode ?? fallback;
  const words = wording(mode);
  const set = (changes: LoadOptions): void => onChange({ ...load, ...changes });
  const input = (option: LoadOption): ReactNode => {
    if (option === 'trustCursor') {
      const trusts = inherited?.trustCursor ?? false;
      const onTrust = (checked: boolean): void => set({ trustCursor: checked === trusts ? undefined : checked });
      return (
        <Checkbox
          key={option}
          {...words[option]}
          style={{ gridColumn: '1 / -1' }}
          checked={load.trustCursor ?? trusts}
          onChange={(event) => onTrust(event.currentTarget.checked)}
        />
      );
    }
    const text = { ...words[option], placeholder: inherited?.[option]?.toString() ?? words[option].placeholder };
    if (option === 'key') {
      const placeholder = load.key ? undefined : text.placeholder;
      const onKeys = (key: string[]): void => set({ key: key.length > 0 ? key : undefined });
      return (
        <TagsInput
          key={option}
          {...text}
          placeholder={placeholder}
          data={columns}
          value={load.key ?? []}
          onChange={onKeys}
        />
      );
    }
    if (option === 'cursor') {
      const onCursor = (cursor: string): void => set({ cursor: cursor || undefined });
      return <Autocomplete key={option} {...text} data={columns} value={load.cursor ?? ''} onChange={onCursor} />;
    }
    return <TextInput key={option} {...text} {...optionalText(load[option], (value) => set({ [option]: value }))} />;
  };
  // A table's own mode may use an option that is set here for all, so whatever is set stays in sight.
  const shown = new Set([...modeOptions[mode], ...(Object.keys(words) as LoadOption[]).filter((each) => load[each])]);
  return (
    <FieldGrid cols={3}>
      <NativeSelect
        label="Load Mode"
        description={modes[mode].help}
        style={{ gridRow: 'span 2' }}
        data={[
          ...(inherited ? [{ value: '', label: `As the transfer: ${modes[fallback].label}` }] : []),
          ...loadModes.map((value) => ({ value, label: modes[value].label })),
        ]}
        value={load.mode ?? (inherited ? '' : mode)}
        onChange={(event) => onChange(withMode(load, (event.currentTarget.value as LoadMode) || undefined, fallback))}
      />
      {[...shown].map(input)}
    </FieldGrid>
  );
}
