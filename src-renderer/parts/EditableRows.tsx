import { Button, Text } from '@mantine/core';
import { IconPlus, IconTrash } from '@tabler/icons-react';
import { Fragment, useRef, type ReactNode } from 'react';
import { flushSync } from 'react-dom';
import { IconButton } from './IconButton.tsx';

export interface Keyed {
  key: string;
  name: string;
}

interface EditableRowsProps<Row extends Keyed> {
  /** What one row is, as in "Add User". */
  noun: string;
  /** By heading. `label` is the field's accessible name. */
  fields: Record<string, (row: Row, edit: (changes: Partial<Row>) => void, label: string) => ReactNode>;
  rows: Row[];
  blank: Omit<Row, 'key'>;
  onChange: (rows: Row[]) => void;
}

/** A short list whose rows are edited in place. */
export function EditableRows<Row extends Keyed>({
  noun,
  fields,
  rows,
  blank,
  onChange,
}: EditableRowsProps<Row>): ReactNode {
  const entries = Object.entries(fields);
  const gridTemplateColumns = `repeat(${entries.length}, minmax(0, 1fr)) auto`;
  const editor = (row: Row) => (changes: Partial<Row>) =>
    onChange(rows.map((each) => (each === row ? { ...row, ...changes } : each)));
  const list = useRef<HTMLDivElement>(null);
  const add = (): void => {
    flushSync(() => onChange([...rows, { ...blank, key: crypto.randomUUID() } as Row]));
    [...(list.current?.querySelectorAll('input') ?? [])].at(-entries.length)?.focus();
  };
  return (
    <div ref={list}>
      {rows.length > 0 && (
        <div style={{ display: 'grid', gridTemplateColumns, gap: '4px 8px', alignItems: 'center', marginBottom: 6 }}>
          {[...Object.keys(fields), ''].map((heading) => (
            <Text key={heading} size="xs" fw={550}>
              {heading}
            </Text>
          ))}
          {rows.map((row, index) => (
            <Fragment key={row.key}>
              {entries.map(([heading, field]) => (
                <Fragment key={heading}>{field(row, editor(row), `${heading} ${index + 1}`)}</Fragment>
              ))}
              <IconButton
                icon={IconTrash}
                label={`Remove ${row.name || `row ${index + 1}`}`}
                onClick={() => onChange(rows.filter((each) => each !== row))}
              />
            </Fragment>
          ))}
        </div>
      )}
      <Button variant="default" size="xs" leftSection={<IconPlus size={14} />} onClick={add}>
        Add {noun}
      </Button>
    </div>
  );
}
