import { Checkbox, NativeSelect, TextInput } from '@mantine/core';
import { useDebouncedValue } from '@mantine/hooks';
import type { ReactNode } from 'react';
import { ownValue } from '../../../src-shared/objects.ts';
import type { PlanReport } from '../../../src-shared/report.ts';
import type { Column } from '../../../src-shared/schema.ts';
import { matchesName } from '../../../src-shared/table-patterns.ts';
import type { ColumnShape, TableShape } from '../../../src-shared/transfer.ts';
import { editShape, shapeOf, type Draft } from '../../draft/draft.ts';
import { Clipped } from '../../parts/Clipped.tsx';
import { Grid, type GridColumn } from '../../parts/Grid.tsx';
import { Notes } from '../../parts/Notes.tsx';
import { Problem } from '../../parts/Problem.tsx';
import { optionalText } from '../../parts/text.ts';
import { wildcardRules } from '../rules/wildcard-rules.ts';
import { respelt } from './choice.ts';
import { useTablePlan } from './queries.ts';
import classes from './Tables.module.css';

interface Row extends Column {
  shape: ColumnShape;
  set: (changes: ColumnShape) => void;
  /** What the destination would have, once the plan is known. */
  planned?: { destination: string; destinationType: string };
}

const misfits = [
  { value: 'fail', label: 'Fail the run' },
  { value: 'null', label: 'Make it NULL' },
  { value: 'strip', label: 'Strip the misfit' },
];

function common(label: string, { name, shape }: Row): object {
  return { size: 'xs', flex: 1, 'aria-label': `${label} of ${name}`, disabled: shape.ignore };
}

function textColumn(
  header: string,
  setting: 'as' | 'type' | 'default',
  share: number,
  usual: (row: Row) => string | undefined,
): GridColumn<Row> {
  return {
    header,
    width: `minmax(0, ${share}fr)`,
    cell: (row) => (
      <TextInput
        {...common(header, row)}
        placeholder={usual(row)}
        title={row.shape[setting] ?? usual(row)}
        {...optionalText(row.shape[setting], (value) => row.set({ [setting]: value }))}
      />
    ),
  };
}

/** The input takes a constant. A default that cannot be typed as one, such as an expression, is only said to stay. */
function defaultHint({ default: given, defaultSql, type }: Row): string | undefined {
  const isTypable = given?.kind === 'value' && given.value !== '' && !['binary', 'variant'].includes(type.kind);
  return isTypable ? given.value : (given ?? defaultSql) && '(same)';
}

const gridColumns: GridColumn<Row>[] = [
  {
    header: 'Copy',
    width: '2rem',
    cell: ({ name, shape, set }) => (
      <Checkbox
        aria-label={`Copy ${name}`}
        checked={!shape.ignore}
        onChange={() => set({ ignore: !shape.ignore || undefined })}
      />
    ),
  },
  { header: 'Source Column', cell: ({ name }) => <Clipped fw={550}>{name}</Clipped> },
  { header: 'Source Type', width: 'minmax(0, 0.9fr)', cell: ({ native }) => <Clipped size="xs">{native}</Clipped> },
  textColumn('Destination Type', 'type', 1.55, ({ planned }) => planned?.destinationType),
  textColumn('Destination Column', 'as', 1.1, ({ planned, name }) => planned?.destination ?? name),
  {
    header: 'Nullable',
    width: '7.25rem',
    cell: (row) => (
      <NativeSelect
        {...common('Nullable', row)}
        data={[{ value: '', label: `Same (${row.nullable ? 'yes' : 'no'})` }, 'Yes', 'No']}
        value={row.shape.nullable === undefined ? '' : row.shape.nullable ? 'Yes' : 'No'}
        onChange={({ currentTarget: { value } }) => row.set({ nullable: value ? value === 'Yes' : undefined })}
      />
    ),
  },
  textColumn('Default', 'default', 0.7, defaultHint),
  {
    header: 'If a Value Does Not Fit',
    width: '8.5rem',
    cell: (row) => (
      <NativeSelect
        {...common('Misfit Rule', row)}
        data={misfits}
        value={row.shape.onMisfit ?? 'fail'}
        onChange={({ currentTarget: { value } }) =>
          row.set({ onMisfit: value === 'fail' ? undefined : (value as 'null' | 'strip') })
        }
      />
    ),
  },
];

type ColumnChoice = Pick<TableShape, 'columns' | 'allowedColumns'>;

interface ColumnGridProps {
  columns: Column[];
  given: ColumnChoice;
  /** The patterns of the columns that rules with wildcards leave out of this table. */
  ignoredByRules?: string[];
  /** Of this table alone. */
  plan: { data?: PlanReport; error: object | null };
  onChange: (choice: ColumnChoice) => void;
}

/** Source and destination types side by side. What the engine would choose stands in each empty input. */
export function ColumnGrid({ columns, given, ignoredByRules = [], plan, onChange }: ColumnGridProps): ReactNode {
  const planned = new Map(plan.data?.tables[0]?.columns.map((column) => [column.source, column]));
  const shapes = respelt(
    given.columns ?? {},
    columns.map(({ name }) => name),
  );
  const rows = columns.map((column): Row => {
    const { name } = column;
    const shape = ownValue(shapes, name) ?? {};
    // A share's table leaves out what is not on its list. Such a column's only live input is its tick.
    const isUnlisted = given.allowedColumns?.includes(name) === false;
    const allowedColumns = isUnlisted ? given.allowedColumns?.concat(name) : given.allowedColumns;
    const isIgnoredByRule = ignoredByRules.some((pattern) => matchesName(pattern, name));
    const set = (changes: ColumnShape): void => {
      // Only a rule of its own brings such a column back.
      const overruling = isIgnoredByRule && 'ignore' in changes && !changes.ignore && { ignore: false };
      onChange({ columns: { ...shapes, [name]: { ...shape, ...changes, ...overruling } }, allowedColumns });
    };
    const isIgnored = isUnlisted || (shape.ignore ?? isIgnoredByRule);
    return { ...column, shape: isIgnored ? { ...shape, ignore: true } : shape, set, planned: planned.get(name) };
  });
  // Keys to the other tables are missing only from this plan of one table.
  const notes = plan.data?.notes.filter(({ kind }) => kind !== 'not-carried') ?? [];
  return (
    <>
      <Grid label="Columns" rows={rows} keyOf={({ name }) => name} rowHeight={38} columns={gridColumns} />
      {(plan.error ?? notes.length > 0) && (
        <div className={classes.foot} tabIndex={0}>
          {plan.error ? <Problem error={plan.error} /> : <Notes notes={notes} />}
        </div>
      )}
    </>
  );
}

export function Columns({ fields, table, columns }: { fields: Draft; table: string; columns: Column[] }): ReactNode {
  const [settled] = useDebouncedValue(fields, 500);
  const plan = useTablePlan(
    settled,
    table,
    shapeOf(settled.transfer, table),
    columns.map(({ name }) => name),
  );
  const given = shapeOf(fields.transfer, table);
  const ignored = wildcardRules(fields.transfer.shapes).flatMap(({ tables, columns: pattern, setting, value }) =>
    setting === 'ignore' && value === true && pattern && matchesName(tables, table) ? pattern : [],
  );
  return (
    <ColumnGrid
      ignoredByRules={ignored}
      columns={columns}
      given={given}
      plan={plan}
      onChange={(next) => editShape(table, next)}
    />
  );
}
