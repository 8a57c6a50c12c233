/** Finds the shapes that apply to each table and column. A rule with wildcards yields to one with an exact name. */
import { DataPortalError } from '../../../src-shared/errors.ts';
import { present } from '../../../src-shared/objects.ts';
import { advised, remedy } from '../../../src-shared/remedies.ts';
import { type Column, type Table, type TableRef, tableLabel } from '../../../src-shared/schema.ts';
import { matchesName, matchesTable } from '../../../src-shared/table-patterns.ts';
import { type ColumnShape, ONLY_TABLE, type TableShape, type Transfer } from '../../../src-shared/transfer.ts';
import { hasWildcard } from '../../../src-shared/wildcards.ts';
import { nameList } from '../../../src-shared/wording.ts';
import { findColumn, findNamed } from '../lookup.ts';

/** A column's rule that was given for a pattern of tables, not all of which need have such a column. */
interface SweepingRule {
  tables: string;
  column: string;
  shape: ColumnShape;
}

/** All that shapes one table. */
export interface Shaping {
  shape: TableShape;
  sweeping: SweepingRule[];
}

/** An order in which each name may override those before it. A stored definition keeps no order of its own. */
function broadestFirst(a: string, b: string): number {
  // Of two spellings of one name, the later is an edit of the earlier.
  if (!hasWildcard(a + b)) return 0;
  const literalLength = (name: string): number => name.replace(/[*?]/g, '').length;
  return (
    Number(hasWildcard(b)) - Number(hasWildcard(a)) ||
    literalLength(a) - literalLength(b) ||
    (a < b ? -1 : Number(a > b))
  );
}

function laidOver(earlier: TableShape, shape: TableShape): TableShape {
  const load = earlier.load && shape.load && { load: { ...earlier.load, ...present(shape.load) } };
  const columns = new Map(Object.entries(earlier.columns ?? {}));
  for (const [name, each] of Object.entries(shape.columns ?? {})) columns.set(name, { ...columns.get(name), ...each });
  return { ...earlier, ...present(shape), ...load, columns: Object.fromEntries(columns) };
}

/**
 * By table label. A shape that fits none of the `known` tables is an error: a misspelt name must not let an ignored
 * column through.
 */
export function shapingByLabel(
  shapes: Transfer['shapes'],
  known: TableRef[],
  taken: TableRef[],
  defaultSchema: string | undefined,
): Map<string, Shaping> {
  const found = new Map<string, Shaping>();
  const apply = (table: TableRef, shape: TableShape, rules: SweepingRule[] = []): void => {
    const earlier = found.get(tableLabel(table)) ?? { shape: {}, sweeping: [] };
    found.set(tableLabel(table), { shape: laidOver(earlier.shape, shape), sweeping: [...earlier.sweeping, ...rules] });
  };
  const exact: [TableRef, TableShape][] = [];
  for (const [name, shape] of Object.entries(shapes ?? {}).sort(([a], [b]) => broadestFirst(a, b))) {
    const table =
      name === ONLY_TABLE
        ? undefined
        : (findNamed(known, name, tableLabel) ??
          findNamed(known, name, (each) => tableLabel({ schema: defaultSchema, ...each })));
    if (table) {
      exact.push([table, shape]);
      continue;
    }
    const fits = (each: TableRef): boolean => hasWildcard(name) && matchesTable(name, each, defaultSchema);
    if (!known.some(fits)) {
      const has = nameList(known.map(tableLabel));
      throw new DataPortalError('not-found', `There are settings for "${name}", but the source has only ${has}.`);
    }
    const tables = taken.filter(fits);
    if (shape.as !== undefined && tables.length > 1) {
      const has = nameList(tables.map(tableLabel));
      throw new DataPortalError(
        'usage',
        advised`There are settings for one table, but the source has ${has}. ${remedy('Choose one', { option: 'tables' })}.`,
      );
    }
    const { columns = {}, ...rest } = shape;
    const rules = Object.entries(columns).map(([column, each]) => ({ tables: name, column, shape: each }));
    for (const each of tables) apply(each, rest, rules);
  }
  for (const [table, shape] of exact) apply(table, shape);
  return found;
}

/** A name that a column really has is no pattern, whatever signs it holds. */
function columnsMatching(name: string, { columns }: Table): Column[] {
  const named = findNamed(columns, name, (column) => column.name);
  return named ? [named] : columns.filter((column) => !column.implicit && matchesName(name, column.name));
}

export function columnShapes({ shape, sweeping }: Shaping, source: Table): Map<Column, ColumnShape> {
  const shapes = new Map<Column, ColumnShape>();
  const { allowedColumns } = shape;
  const apply = (columns: Column[], each: ColumnShape): void => {
    // In a share, no rule brings back a column that another one hides.
    for (const column of columns.filter((one) => !(allowedColumns && shapes.get(one)?.ignore)))
      shapes.set(column, { ...shapes.get(column), ...each });
  };
  for (const rule of sweeping.toSorted((a, b) => broadestFirst(a.column, b.column)))
    apply(columnsMatching(rule.column, source), rule.shape);

  for (const [name, each] of Object.entries(shape.columns ?? {}).sort(([a], [b]) => broadestFirst(a, b))) {
    const columns = hasWildcard(name) ? columnsMatching(name, source) : [];
    // Beside a list of allowed columns, a rule for a column that has left the source lets nothing through.
    if (columns.length === 0 && allowedColumns && !findNamed(source.columns, name, (column) => column.name)) continue;
    apply(columns.length > 0 ? columns : [findColumn(source, name)], each);
  }
  for (const column of source.columns)
    if (allowedColumns && !allowedColumns.includes(column.name)) shapes.set(column, { ignore: true });
  return shapes;
}

/** Refuses a rule for a pattern of tables none of which has its column. `tables` are those of `shapings`, in order. */
export function refuseIdleRules(shapings: Shaping[], tables: Table[]): void {
  const used = new Set(
    shapings.flatMap(({ sweeping }, at) =>
      sweeping.filter(({ column }) => columnsMatching(column, tables[at] as Table).length > 0),
    ),
  );
  const idle = shapings.flatMap(({ sweeping }) => sweeping).find((rule) => !used.has(rule));
  if (!idle) return;
  // For a single table, the error can list the columns that it has.
  if (tables.length === 1) findColumn(tables[0] as Table, idle.column);
  throw new DataPortalError(
    'not-found',
    `No chosen table that matches "${idle.tables}" has a column "${idle.column}".`,
  );
}
