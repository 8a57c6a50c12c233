import { NativeSelect } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Endpoint } from '../../src-shared/endpoint.ts';
import { useConnector } from './connectors.ts';

const ENCODINGS = Object.entries({
  'utf-8': 'Unicode',
  'utf-16le': 'Unicode',
  'utf-16be': 'Unicode',
  'windows-1252': 'Western',
  macintosh: 'Western, Mac',
  cp850: 'Western, DOS',
  'windows-1250': 'Central European',
  'iso-8859-2': 'Central European',
  'windows-1257': 'Baltic',
  'windows-1254': 'Turkish',
  'windows-1251': 'Cyrillic',
  'windows-1253': 'Greek',
  'windows-1255': 'Hebrew',
  'windows-1256': 'Arabic',
  'windows-874': 'Thai',
  'windows-1258': 'Vietnamese',
  shift_jis: 'Japanese',
  gb18030: 'Simplified Chinese',
  big5: 'Traditional Chinese',
  'euc-kr': 'Korean',
}).map(([value, script]) => ({ value, label: `${script} (${value})` }));

interface EncodingPickerProps {
  source: Endpoint;
  onChange: (source: Endpoint) => void;
}

/** Stands beside a file's rows, so that its encoding can be chosen by sight. Shows nothing for other sources. */
export function EncodingPicker({ source, onChange }: EncodingPickerProps): ReactNode {
  const connector = useConnector(source.connector);
  const { encoding = '', ...others } = source.settings;
  const isWorkbook = /\.xls[xm]$/i.test(String(others.path));
  if (isWorkbook || !connector?.fields.some(({ name }) => name === 'encoding')) return null;
  const chosen = String(encoding);
  const typed = chosen === '' || ENCODINGS.some(({ value }) => value === chosen) ? [] : [chosen];
  return (
    <NativeSelect
      aria-label="Encoding"
      data={[{ value: '', label: 'Encoding: found in the file' }, ...typed, ...ENCODINGS]}
      value={chosen}
      onChange={({ currentTarget: { value } }) =>
        onChange({ ...source, settings: value === '' ? others : { ...others, encoding: value } })
      }
    />
  );
}
