import { Autocomplete, Checkbox, NativeSelect, Table, Text, TextInput } from '@mantine/core';
import { IconTrash } from '@tabler/icons-react';
import type { ReactNode } from 'react';
import type { Discovery, FeedColumn } from '../../src-shared/feeds.ts';
import { fileTypeExamples, parseFileType } from '../../src-shared/file-types.ts';
import { IconButton } from '../parts/IconButton.tsx';
import { optionalText, plainText } from '../parts/text.ts';

const SAMPLE_ROWS = 5;

const marks = [
  { value: '', label: 'From the file' },
  { value: 'point', label: 'Point: 1,234.5' },
  { value: 'comma', label: 'Comma: 1.234,5' },
];
const orders = [
  { value: '', label: 'From the file' },
  { value: 'day-first', label: 'Day first' },
  { value: 'month-first', label: 'Month first' },
];

interface RowProps {
  column: FeedColumn;
  /** Names the row's controls, and does not change as its name is typed. */
  number: number;
  onChange: (changes: Partial<FeedColumn>) => void;
}

/** What decides a column's spelling depends on its type. */
function Spelling({ column, number, onChange }: RowProps): ReactNode {
  const kind = parseFileType(column.type)?.kind ?? 'text';
  if (kind === 'text' || kind === 'boolean') return <Table.Td colSpan={2} />;
  const isNumber = ['integer', 'decimal', 'float'].includes(kind);
  const setting = isNumber ? 'decimalMark' : 'dateOrder';
  return (
    <>
      <Table.Td>
        <NativeSelect
          aria-label={`${isNumber ? 'Decimal mark' : 'Date order'} of column ${number}`}
          data={isNumber ? marks : orders}
          disabled={!isNumber && Boolean(column.format)}
          value={column[setting] ?? ''}
          onChange={(event) => onChange({ [setting]: event.currentTarget.value || undefined })}
        />
      </Table.Td>
      <Table.Td>
        {!isNumber && (
          <TextInput
            aria-label={`Date format of column ${number}`}
            placeholder="dd/MM/yy"
            {...optionalText(column.format, (format) => onChange({ format }))}
          />
        )}
      </Table.Td>
    </>
  );
}

interface SchemaColumnsProps {
  columns: FeedColumn[];
  sample?: Discovery;
  onChange: (columns: FeedColumn[]) => void;
}

/** One line for each column: its settings, and beside them its values in the first rows. */
export function SchemaColumns({ columns, sample, onChange }: SchemaColumnsProps): ReactNode {
  const rows = sample?.rows.slice(0, SAMPLE_ROWS) ?? [];
  const headers: [string, number][] = [
    ['Name', 150],
    ['Type', 130],
    ['Spelling', 160],
    ['Date Format', 120],
    ['Required', 66],
    ['Remove', 60],
  ];
  return (
    <Table
      aria-label="Columns"
      stickyHeader
      verticalSpacing={3}
      horizontalSpacing={4}
      layout="fixed"
      miw={720 + rows.length * 110}
    >
      <Table.Thead>
        <Table.Tr>
          {headers.map(([header, width]) => (
            <Table.Th key={header} w={width}>
              {header}
            </Table.Th>
          ))}
          {rows.map((_, row) => (
            <Table.Th key={row}>Row {row + 1}</Table.Th>
          ))}
        </Table.Tr>
      </Table.Thead>
      <Table.Tbody>
        {columns.map((column, index) => {
          const number = index + 1;
          const change = (changes: Partial<FeedColumn>): void =>
            onChange(columns.with(index, { ...column, ...changes }));
          const position =
            sample?.columns.findIndex(({ name }) => name.toLowerCase() === column.name.toLowerCase()) ?? -1;
          return (
            <Table.Tr key={index}>
              <Table.Td>
                <TextInput
                  aria-label={`Name of column ${number}`}
                  {...plainText(column.name, (name) => change({ name }))}
                />
              </Table.Td>
              <Table.Td>
                <Autocomplete
                  aria-label={`Type of column ${number}`}
                  data={fileTypeExamples}
                  filter={({ options }) => options}
                  error={!parseFileType(column.type)}
                  value={column.type}
                  onChange={(type) => change({ type })}
                />
              </Table.Td>
              <Spelling column={column} number={number} onChange={change} />
              <Table.Td>
                <Checkbox
                  aria-label={`Column ${number} is required`}
                  checked={column.required ?? false}
                  onChange={(event) => change({ required: event.currentTarget.checked || undefined })}
                />
              </Table.Td>
              <Table.Td>
                <IconButton
                  icon={IconTrash}
                  label={`Remove column ${number}`}
                  onClick={() => onChange(columns.toSpliced(index, 1))}
                />
              </Table.Td>
              {rows.map((values, row) => (
                <Table.Td key={row} title={values[position] ?? undefined}>
                  <Text
                    truncate
                    c={values[position] == null ? 'dimmed' : undefined}
                    fs={values[position] == null ? 'italic' : undefined}
                  >
                    {position < 0 ? 'not in the file' : (values[position] ?? 'NULL')}
                  </Text>
                </Table.Td>
              ))}
            </Table.Tr>
          );
        })}
      </Table.Tbody>
    </Table>
  );
}
