import { type ComboboxItem, Select } from '@mantine/core';
import type { ReactNode } from 'react';
import { searched } from '../parts/Search.tsx';

/** Browsers list these zones under names that the time zone database has since changed. Both names are valid. */
const RENAMED: Record<string, string> = {
  'Africa/Asmera': 'Africa/Asmara',
  'America/Coral_Harbour': 'America/Atikokan',
  'America/Godthab': 'America/Nuuk',
  'Asia/Calcutta': 'Asia/Kolkata',
  'Asia/Katmandu': 'Asia/Kathmandu',
  'Asia/Rangoon': 'Asia/Yangon',
  'Asia/Saigon': 'Asia/Ho_Chi_Minh',
  'Atlantic/Faeroe': 'Atlantic/Faroe',
  'Europe/Kiev': 'Europe/Kyiv',
  'Pacific/Enderbury': 'Pacific/Kanton',
  'Pacific/Ponape': 'Pacific/Pohnpei',
  'Pacific/Truk': 'Pacific/Chuuk',
};
const FORMER = new Map(Object.entries(RENAMED).map(([former, present]) => [present, former]));
const MOST_SHOWN = 50;

const presentName = (zone: string): string => RENAMED[zone] ?? zone;

export const localZone = presentName(Intl.DateTimeFormat().resolvedOptions().timeZone);

const zones = [localZone, 'UTC', ...Intl.supportedValuesOf('timeZone').map(presentName)];

/** "São Paulo" then finds America/Sao_Paulo. */
const plain = (text: string): string =>
  text
    .normalize('NFD')
    .replace(/\p{M}|['.]/gu, '')
    .replaceAll('_', ' ');

export function TimeZoneField({ value, onChange }: { value: string; onChange: (zone: string) => void }): ReactNode {
  return (
    <Select
      label="Time Zone"
      flex={1}
      miw={130}
      searchable
      nothingFoundMessage="No such zone. Try the nearest large city."
      data={[...new Set([value, ...zones])]}
      filter={({ options, search }) =>
        searched(options as ComboboxItem[], plain(search), ({ value: zone }) =>
          plain(`${zone} ${FORMER.get(zone) ?? ''}`),
        ).slice(0, MOST_SHOWN)
      }
      value={value}
      onChange={(zone) => onChange(zone ?? value)}
    />
  );
}
