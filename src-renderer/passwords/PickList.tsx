import { Checkbox, Radio, Stack, Text } from '@mantine/core';
import { useState, type ReactNode } from 'react';
import { Clipped } from '../parts/Clipped.tsx';
import { Frame } from '../parts/Frame.tsx';
import { Grid } from '../parts/Grid.tsx';
import { Hint } from '../parts/Hint.tsx';
import { Search, searched } from '../parts/Search.tsx';

interface PickListProps {
  label: string;
  /** What to do about an empty list. */
  empty: string;
  items: { key: string; name: string; detail: string }[];
  single: boolean;
  picked: string[];
  onChange: (keys: string[]) => void;
}

export function PickList({ label, empty, items, single, picked, onChange }: PickListProps): ReactNode {
  const [search, setSearch] = useState('');
  const rows = searched(items, search, ({ name }) => name);
  const Mark = single ? Radio.Indicator : Checkbox.Indicator;
  return (
    <Stack gap={4}>
      <Text size="xs" fw={550}>
        {label}
      </Text>
      <Search label={`Search ${label}`} value={search} onChange={setSearch} />
      <Frame flex={1}>
        {rows.length === 0 ? (
          <Text c="dimmed" m="auto" p="sm" ta="center">
            {items.length === 0 ? empty : 'Nothing matches.'}
          </Text>
        ) : (
          <Grid
            key={search}
            label={label}
            rows={rows}
            keyOf={({ key }) => key}
            selection={{ mode: single ? 'single' : 'toggle', keys: picked, onChange }}
            columns={[
              {
                cell: ({ key, name, detail }) => (
                  <>
                    <Mark size="xs" checked={picked.includes(key)} />
                    <Clipped flex={1}>{name}</Clipped>
                    <Hint>{detail}</Hint>
                  </>
                ),
              },
            ]}
          />
        )}
      </Frame>
    </Stack>
  );
}
