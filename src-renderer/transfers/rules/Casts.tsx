import { TextInput } from '@mantine/core';
import { useState, type ReactNode } from 'react';
import type { PanelProps } from '../../draft/draft.ts';
import { optionalText } from '../../parts/text.ts';
import { RuleList } from './RuleList.tsx';

const HELP =
  'Each is exact, or the run fails. The Plan suggests some. A type may go on with “using unix seconds”, “using microseconds”, “using pattern dd/MM/yyyy”, “using zone Europe/Berlin” or “using encoding windows-1252”.';

export function Casts({ transfer: { casts = {} }, edit }: PanelProps): ReactNode {
  const [entry, setEntry] = useState<{ from?: string; to?: string }>({});
  const [from, to] = [entry.from?.trim(), entry.to?.trim()];
  const rules = Object.entries(casts).map(([type, rule], at, all) => ({
    text: `${type} → ${rule}`,
    remove: () => edit({ casts: all.length > 1 ? Object.fromEntries(all.toSpliced(at, 1)) : undefined }),
  }));
  const add = (): void => {
    if (from && to) edit({ casts: { ...casts, [from]: to } });
    setEntry({});
  };
  return (
    <RuleList title="Casts" help={HELP} rules={rules} addLabel="Add Cast" add={from && to ? add : undefined}>
      <TextInput
        flex={1}
        aria-label="Source Type"
        placeholder="Source type: tinyint(1)"
        {...optionalText(entry.from, (value) => setEntry({ ...entry, from: value }))}
      />
      <TextInput
        flex={2}
        aria-label="Destination Type"
        placeholder="Destination type: boolean"
        {...optionalText(entry.to, (value) => setEntry({ ...entry, to: value }))}
      />
    </RuleList>
  );
}
