import { styledName } from '../../../src-shared/name-styles.ts';
import type { Note } from '../../../src-shared/report.ts';
import {
  type ForeignKey,
  type Index,
  type TableRef,
  tableKey,
  tableLabel,
  tableRef,
  verbatimSql,
} from '../../../src-shared/schema.ts';
import { shortened } from '../../../src-shared/wording.ts';
import type { Inventory, NameRules } from '../destination.ts';
import { findNamed } from '../lookup.ts';
import { NameSpace, identity, nameSpaces } from '../names.ts';
import { listed, oneOf, partOf } from '../notes.ts';
import { demotePrimaryKey } from '../parts.ts';
import { type ColumnPlan, type FindCopy, type Planning, type TablePlan, noteOn } from '../plan/types.ts';
import { digitsOf, widest } from '../values/types.ts';
import { staleSql } from './columns.ts';

/** Longer values than this may not fit in an index entry. */
const LONGEST_WHOLE_ENTRY = 500;

/** A foreign key may spell its parent's columns in another letter case. */
function columnsNamed(plan: TablePlan, names: string[]): ColumnPlan[] | undefined {
  const found = names.flatMap((name) => {
    const column = findNamed(plan.source.columns, name, (each) => each.name);
    return plan.columns.find(({ from }) => from === column) ?? [];
  });
  return found.length === names.length ? found : undefined;
}

/** The destination's names for source columns, unless one of them is ignored. */
function copiedNames(plan: TablePlan, names: string[]): string[] | undefined {
  return columnsNamed(plan, names)?.map(({ to }) => to.name);
}

/** Widens the numbers at the two ends of each foreign key to one type, as some vendors demand. */
export function matchKeyTypes(plans: TablePlan[]): void {
  const bySource = new Map(plans.map((plan) => [tableKey(plan.source), plan]));
  const pairs = plans.flatMap((plan) =>
    plan.source.foreignKeys.flatMap((key) => {
      const parent = bySource.get(tableKey(key.parent));
      const ends = (parent && columnsNamed(parent, key.parentColumns)) ?? [];
      return (columnsNamed(plan, key.columns) ?? []).flatMap((one, at) => (ends[at] ? [[one, ends[at]]] : []));
    }),
  );
  const groups = new Map<ColumnPlan, Set<ColumnPlan>>();
  for (const pair of pairs.filter((ends) => ends.every(({ fixed, needs }) => !fixed && digitsOf(needs)))) {
    const [group = new Set(), other] = pair
      .map((end) => groups.get(end) ?? new Set([end]))
      .sort((a, b) => b.size - a.size);
    for (const column of [...(other === group ? [] : (other ?? [])), ...pair]) groups.set(column, group.add(column));
  }
  for (const group of new Set(groups.values())) {
    const type = [...group].map(({ needs }) => needs).reduce(widest);
    for (const column of group) column.needs = type;
  }
}

function carriedIndex(
  plan: TablePlan,
  index: Index,
  sameVendor: boolean,
  isStale: (sql: string) => boolean,
): Index | undefined {
  const names = index.columns.map(({ name }) => name);
  const columns = columnsNamed(plan, names);
  const sql = sameVendor && index.sql !== undefined && !isStale(index.sql) ? index.sql : undefined;
  if (!columns || (columns.length === 0 && sql === undefined)) return undefined;
  const parts = index.columns.map((part, at) => {
    const { to, from } = columns[at] as ColumnPlan;
    // An index over the whole of a short value serves as well as one over its start, and is no stricter.
    const isShort = 'length' in from.type && (from.type.length ?? Infinity) <= LONGEST_WHOLE_ENTRY;
    return { ...part, name: to.name, prefix: isShort && !sameVendor ? undefined : part.prefix };
  });
  return { ...index, columns: parts, sql };
}

/** Gives a new table its primary key, indexes and checks, but for those that are `translated` later. */
export function carryKeys(plan: TablePlan, sameVendor: boolean, translated: boolean): Note[] {
  const { source, target } = plan;
  const isStale = staleSql(plan);
  const notes: Note[] = [];
  const { label } = plan.chosen;
  const lost = (heading: string, name?: string, detail = '', weight?: Note['weight']): [] => {
    const item = name === undefined ? `"${label}"${detail}` : partOf(label, name);
    notes.push({ ...listed('not-carried', heading, item, label), weight });
    return [];
  };
  const reshaped = 'that use an ignored or renamed column are not carried';

  const indexes = source.indexes.flatMap((index) => {
    if (translated && index.columns.length === 0) return [];
    const carried = carriedIndex(plan, index, sameVendor, isStale);
    const isReshaped = sameVendor || index.columns.length > 0;
    const what = index.unique ? 'Unique indexes' : index.constraint ? 'Exclusion constraints' : 'Indexes';
    const weight = what === 'Indexes' ? 'low' : 'high';
    const fate = isReshaped ? reshaped : 'that have no equivalent are not carried';
    if (!carried) return lost(`${what} ${fate}`, index.name, '', weight);
    if (carried.sql === undefined)
      for (const extra of index.extras ?? []) lost(`Indexes arrive without ${extra}`, index.name);
    return [carried];
  });
  target.indexes.unshift(...indexes);
  target.checks = source.checks.flatMap((check) => {
    if (sameVendor && !isStale(check.sql)) return [check];
    if (translated) return [];
    const fate = sameVendor ? reshaped : "are in the source's own SQL, and are not carried";
    return lost(`Checks ${fate}`, check.name, ` CHECK (${shortened(check.sql, 60)})`);
  });

  if (!source.primaryKey) return notes;
  const key = columnsNamed(plan, source.primaryKey.columns);
  if (!key) {
    lost('Primary keys that use an ignored column are not carried', undefined, '', 'high');
    return notes;
  }
  const { name, sql, extras = [] } = source.primaryKey;
  const isWhole = sameVendor && sql !== undefined && !isStale(sql);
  target.primaryKey = { name, columns: key.map(({ to }) => to.name), sql: isWhole ? sql : undefined };
  if (!isWhole) for (const extra of extras) lost(`Primary keys arrive without ${extra}`);
  // A vendor whose own statement declares a key with NULL takes one.
  const takesNull =
    sameVendor &&
    verbatimSql(source, 'table') !== undefined &&
    key.every(({ from, to }) => from.nullable === to.nullable);
  if (!takesNull && key.some(({ to }) => to.nullable) && demotePrimaryKey(plan.target, true, plan.parts)) {
    lost('Primary keys with a column that takes NULL arrive as unique indexes');
  }
  return notes;
}

function isUniqueIn({ source }: TablePlan, columns: string[]): boolean {
  const keys = source.indexes.filter(({ unique }) => unique).map((index) => index.columns.map(({ name }) => name));
  return [source.primaryKey?.columns ?? [], ...keys].some(
    (key) => key.length === columns.length && key.every((name) => findNamed(columns, name, String)),
  );
}

/** Gives new tables their foreign keys. `earlier` finds a parent that an earlier run copied from this source. */
export function carryForeignKeys(plans: TablePlan[], earlier: FindCopy, { sameVendor, transfer }: Planning): Note[] {
  const bySource = new Map(plans.map((plan) => [tableKey(plan.source), plan]));
  const carried = (plan: TablePlan, key: ForeignKey): ForeignKey | string => {
    const parentPlan = bySource.get(tableKey(key.parent));
    const parent = parentPlan ? tableRef(parentPlan.target) : earlier(key.parent);
    if (!parent) return `"${tableLabel(key.parent)}" is not part of the transfer`;
    if (transfer.independentTables && [plan, parentPlan].some((each) => each?.chosen.load.mode !== 'snapshot'))
      return 'the two tables are loaded independently';
    const columns = copiedNames(plan, key.columns);
    const parentColumns = parentPlan
      ? copiedNames(parentPlan, key.parentColumns)
      : key.parentColumns.map((name) => styledName(name, plan.chosen.style));
    if (!columns || !parentColumns) return 'it uses a column that is ignored';
    if (key.unenforced && !sameVendor) return 'the source does not enforce it';
    if (key.period && !sameVendor) return 'it refers to a period';
    if (!sameVendor && parentPlan && !isUniqueIn(parentPlan, key.parentColumns)) {
      return `the columns that it refers to are not a key of "${tableLabel(key.parent)}"`;
    }
    if (key.onDeleteColumns && !sameVendor) return 'its ON DELETE action sets only some of its columns';
    const onDeleteColumns = key.onDeleteColumns && copiedNames(plan, key.onDeleteColumns);
    return { ...key, columns, parent, parentColumns, onDeleteColumns };
  };
  return plans.flatMap((plan) =>
    (plan.merge ? [] : plan.source.foreignKeys).flatMap((key) => {
      const result = carried(plan, key);
      if (typeof result === 'string') {
        const { label } = plan.chosen;
        const note = noteOn(plan, 'not-carried', `Foreign key "${key.name}" of "${label}" is not carried: ${result}.`);
        const cause = `A foreign key is not carried where ${result.replace(`"${tableLabel(key.parent)}"`, 'its parent table')}`;
        return [{ ...note, ...oneOf(cause, partOf(label, key.name)) }];
      }
      plan.target.foreignKeys.push(result);
      return [];
    }),
  );
}

/** Makes the names of new tables' keys legal and unique. `leaving` are the tables that the run replaces or drops. */
export function nameKeys(plans: TablePlan[], inventory: Inventory, leaving: TableRef[], rules: NameRules): Note[] {
  const gone = new Set(leaving.map((table) => identity(table, rules)));
  const caseSensitive = rules.caseSensitiveTables && rules.caseSensitiveColumns;
  const [indexSpace, keySpace] = [nameSpaces(rules, caseSensitive), nameSpaces(rules, caseSensitive)];
  const staying = [...inventory.tables, ...inventory.others].filter((table) => !gone.has(identity(table, rules)));
  for (const { schema, name } of [...staying, ...plans.map(({ target }) => target)]) indexSpace(schema).reserve(name);
  for (const { table, name } of inventory.keyNames.filter((each) => !gone.has(identity(each.table, rules)))) {
    indexSpace(table.schema).reserve(name);
    keySpace(table.schema).reserve(name);
  }

  const notes: Note[] = [];
  for (const plan of plans.filter(({ merge }) => !merge)) {
    const { target } = plan;
    const { style } = plan.chosen;
    const indexes = rules.indexScope === 'schema' ? indexSpace(target.schema) : new NameSpace(rules, caseSensitive);
    const keys = rules.foreignKeyScope === 'schema' ? keySpace(target.schema) : new NameSpace(rules, caseSensitive);
    const rename = (space: NameSpace, what: string, key: { name: string }): void => {
      const wanted = styledName(key.name, style);
      const name = space.take(wanted, `${target.name}_${wanted}`);
      if (name !== wanted) {
        const item = `${partOf(plan.chosen.label, key.name)} to "${name}"`;
        notes.push(
          listed('renamed', `${what} whose names are taken or not allowed are renamed`, item, plan.chosen.label),
        );
      }
      key.name = name;
    };
    const { primaryKey } = target;
    const fallback = `${target.name}_pkey`;
    if (primaryKey) primaryKey.name = indexes.take(styledName(primaryKey.name ?? fallback, style), fallback);
    if (style) {
      const checks = new NameSpace(rules, caseSensitive);
      target.checks = target.checks.map((check) => ({
        ...check,
        name: check.name && checks.take(styledName(check.name, style)),
      }));
    }
    for (const index of target.indexes) rename(indexes, 'Indexes', index);
    for (const key of target.foreignKeys) rename(keys, 'Foreign keys', key);
  }
  return notes;
}
