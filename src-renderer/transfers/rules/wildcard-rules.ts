/** The shapes whose table or column is a pattern, as a list of single rules. */
import { ownValue, pruned } from '../../../src-shared/objects.ts';
import { type ColumnShape, type LoadOptions, type Transfer, loadModes } from '../../../src-shared/transfer.ts';
import { hasWildcard } from '../../../src-shared/wildcards.ts';

type Shapes = Transfer['shapes'];
type Value = string | boolean | string[];

export interface Rule {
  tables: string;
  /** Absent in a rule for tables. */
  columns?: string;
  setting: string;
  value?: Value;
}

interface Setting {
  label: string;
  choices?: readonly string[];
  /** Default: the text itself. */
  parse?: (text: string) => Value;
}

const yesOrNo: Omit<Setting, 'label'> = { choices: ['yes', 'no'], parse: (text) => text === 'yes' };

export const columnSettings: Record<keyof ColumnShape, Setting> = {
  type: { label: 'Type' },
  ignore: { label: 'Ignore', ...yesOrNo },
  as: { label: 'Name' },
  nullable: { label: 'Nullable', ...yesOrNo },
  default: { label: 'Default' },
  onMisfit: { label: 'Misfit Rule', choices: ['null', 'strip', 'fail'] },
};

export const tableSettings: Partial<Record<keyof LoadOptions | 'filter', Setting>> = {
  filter: { label: 'Filter' },
  mode: { label: 'Load Mode', choices: loadModes },
  key: { label: 'Key Columns', parse: (text) => text.split(',').map((name) => name.trim()) },
  cursor: { label: 'Cursor Column' },
  lookBack: { label: 'Look-Back Window' },
  period: { label: 'Period' },
  start: { label: 'Start' },
  end: { label: 'End' },
};

export function wildcardRules(shapes: Shapes): Rule[] {
  const rulesOf = (tables: string, settings: object, columns?: string): Rule[] =>
    hasWildcard(tables + (columns ?? ''))
      ? Object.entries(settings).map(([setting, value]) => ({ tables, columns, setting, value: value as Value }))
      : [];
  return Object.entries(pruned(shapes) ?? {}).flatMap(([tables, { columns = {}, load, ...rest }]) => [
    ...rulesOf(tables, { ...rest, ...load }),
    ...Object.entries(columns).flatMap(([name, shape]) => rulesOf(tables, shape, name)),
  ]);
}

/** A rule without a value is removed. */
export function withRule(shapes: Shapes, { tables, columns, setting, value }: Rule): Shapes {
  const shape = ownValue(shapes, tables) ?? {};
  const change = { [setting]: value };
  const isLoadOption = !['as', 'filter', 'allowedColumns'].includes(setting);
  const changes =
    columns !== undefined
      ? { columns: { ...shape.columns, [columns]: { ...ownValue(shape.columns, columns), ...change } } }
      : isLoadOption
        ? { load: { ...shape.load, ...change } }
        : change;
  return { ...shapes, [tables]: { ...shape, ...changes } };
}

export function describeRule({ tables, columns, setting, value }: Rule): string {
  const settings: Record<string, Setting> = columns === undefined ? tableSettings : columnSettings;
  const shown = typeof value === 'boolean' ? (value ? 'yes' : 'no') : String(value);
  return `${tables}${columns === undefined ? '' : `.${columns}`} – ${settings[setting]?.label ?? setting}: ${shown}`;
}
