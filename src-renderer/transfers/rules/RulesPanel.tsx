import { NativeSelect, Stack, TagsInput, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import type { NameStyle } from '../../../src-shared/name-styles.ts';
import type { PanelProps } from '../../draft/draft.ts';
import { FieldGrid } from '../../parts/FieldGrid.tsx';
import { optionalText } from '../../parts/text.ts';
import { Casts } from './Casts.tsx';
import { WildcardRules } from './WildcardRules.tsx';

const styles = [
  { value: '', label: 'As in the source' },
  { value: 'lower', label: 'Lower case: orderlines' },
  { value: 'snake', label: 'Snake case: order_lines' },
];

/** The rules that hold for a whole database. */
export function RulesPanel(props: PanelProps): ReactNode {
  const { transfer, edit } = props;
  return (
    <Stack p="sm" gap="sm" maw={900}>
      <FieldGrid spacing="lg" verticalSpacing="sm">
        <TextInput
          label="Destination Schema"
          placeholder="The login's own"
          {...optionalText(transfer.toSchema, (toSchema) => edit({ toSchema }))}
        />
        <NativeSelect
          label="Names"
          data={styles}
          value={transfer.names ?? ''}
          onChange={({ currentTarget: { value } }) => edit({ names: (value || undefined) as NameStyle | undefined })}
        />
        <TagsInput
          label="Excluded Tables"
          placeholder={transfer.exclude ? undefined : 'By name or wildcard: tmp_*'}
          disabled={transfer.query !== undefined}
          value={transfer.exclude ?? []}
          onChange={(patterns) => edit({ exclude: patterns.length > 0 ? patterns : undefined })}
        />
      </FieldGrid>
      <Casts {...props} />
      <WildcardRules {...props} />
    </Stack>
  );
}
