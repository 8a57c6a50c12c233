import { NativeSelect, TextInput } from '@mantine/core';
import { useState, type ReactNode } from 'react';
import { hasWildcard } from '../../../src-shared/wildcards.ts';
import type { PanelProps } from '../../draft/draft.ts';
import { optionalText } from '../../parts/text.ts';
import { RuleList } from './RuleList.tsx';
import { columnSettings, describeRule, tableSettings, wildcardRules, withRule } from './wildcard-rules.ts';

const HELP =
  'For all tables or columns that match * and ?. Leave the columns empty for a rule about tables. What is set for one table or column takes precedence.';

type Entry = Partial<Record<'tables' | 'columns' | 'setting' | 'text', string>>;

export function WildcardRules({ transfer: { shapes }, edit }: PanelProps): ReactNode {
  const [entry, setEntry] = useState<Entry>({});
  const { tables = '*', columns } = entry;
  const settings = Object.entries(columns === undefined ? tableSettings : columnSettings);
  const [setting, { choices, parse }] = (settings.find(([name]) => name === entry.setting) ??
    settings[0]) as (typeof settings)[0];
  const text = choices && !choices.includes(entry.text ?? '') ? choices[0] : entry.text;
  const add = (): void => {
    edit({ shapes: withRule(shapes, { tables, columns, setting, value: parse?.(text ?? '') ?? text }) });
    setEntry({});
  };
  const rules = wildcardRules(shapes).map((rule) => ({
    text: describeRule(rule),
    remove: () => edit({ shapes: withRule(shapes, { ...rule, value: undefined }) }),
  }));
  const input = (name: keyof Entry): object =>
    optionalText(entry[name], (value) => setEntry({ ...entry, [name]: value }));
  const isFinished = text !== undefined && hasWildcard(tables + (columns ?? ''));
  return (
    <RuleList
      title="Rules with Wildcards"
      help={HELP}
      rules={rules}
      addLabel="Add Rule"
      add={isFinished ? add : undefined}
    >
      <TextInput flex={1} aria-label="Tables of the Rule" placeholder="Tables: *" {...input('tables')} />
      <TextInput flex={1} aria-label="Columns of the Rule" placeholder="Columns: *_at" {...input('columns')} />
      <NativeSelect
        flex={1}
        aria-label="Setting"
        data={settings.map(([value, { label }]) => ({ value, label }))}
        value={setting}
        onChange={({ currentTarget: { value } }) => setEntry({ ...entry, setting: value, text: undefined })}
      />
      {choices ? (
        <NativeSelect
          flex={1}
          aria-label="Value"
          data={choices}
          value={text}
          onChange={({ currentTarget: { value } }) => setEntry({ ...entry, text: value })}
        />
      ) : (
        <TextInput flex={1} aria-label="Value" placeholder="Value" {...input('text')} />
      )}
    </RuleList>
  );
}
