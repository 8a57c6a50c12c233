import { DataPortalError } from '../../../src-shared/errors.ts';
import { styledName } from '../../../src-shared/name-styles.ts';
import { advised, remedy } from '../../../src-shared/remedies.ts';
import type { Note } from '../../../src-shared/report.ts';
import type { Column, LogicalType, Table } from '../../../src-shared/schema.ts';
import { columnOf, nameList, shortened, shown } from '../../../src-shared/wording.ts';
import type { Capabilities } from '../destination.ts';
import { NameSpace, legalName, mentionOf } from '../names.ts';
import { listed, lostCounter, partOf } from '../notes.ts';
import { castBetween, castRuleFor, parseTypeRule } from '../plan/casts.ts';
import type { Chosen } from '../plan/scope.ts';
import { columnShapes } from '../plan/shapes.ts';
import type { ColumnPlan, Ends, Reading, TablePlan } from '../plan/types.ts';
import { specialConverter } from '../values/casts.ts';
import { converter } from '../values/convert.ts';
import { isZeroDate } from '../values/times.ts';
import { emptyOf, familyOf } from '../values/types.ts';

/** Tells whether SQL from the source may speak of a column that the destination lacks, or has under another name. */
export function staleSql({ source, columns, chosen }: Reading): (sql: string) => boolean {
  const kept = new Set(columns.filter(({ isInSql }) => isInSql).map(({ from }) => from));
  const stale = source.columns.filter((column) => !kept.has(column));
  const patterns = stale.flatMap(({ name }) => [name, styledName(name, chosen.style)]).map(mentionOf);
  return (sql) => patterns.some((pattern) => pattern.test(sql));
}

function portable({ name, type, native, nullable, counter, comment, inherited, ...rest }: Column): Column {
  const fallback = rest.default ?? inherited?.default;
  return { name, type, native, nullable: nullable && !inherited?.notNull, counter, comment, default: fallback };
}

/** What another vendor's type must hold. A column that is meant for bytes keeps them, and its other values become bytes. */
function needsOf({ type, native }: Column): LogicalType {
  if (type.kind === 'variant' && /blob|binary/i.test(native)) return { kind: 'binary' };
  return type.kind === 'text' ? { ...type, repertoire: undefined } : type;
}

/** Names the destination's columns and applies the user's shaping. Types that are not fixed are chosen later. */
export function pairColumns(chosen: Chosen, source: Table, { destination, sameVendor }: Ends): ColumnPlan[] {
  const { capabilities } = destination;
  const shapes = columnShapes(chosen, source);
  const ruleOf = (column: Column): string | undefined => shapes.get(column)?.type ?? castRuleFor(column, chosen.casts);
  // With another type, a key may become the row number itself.
  const isRekeyed = source.columns.some((column) => source.primaryKey?.columns.includes(column.name) && ruleOf(column));
  const kept = source.columns.filter(
    (column) => !shapes.get(column)?.ignore && (!column.implicit || (sameVendor && !isRekeyed)),
  );
  if (kept.every(({ implicit }) => implicit))
    throw new DataPortalError('usage', `"${chosen.label}" has no column to copy. Leave it out.`);

  const space = new NameSpace(capabilities.names, capabilities.names.caseSensitiveColumns);
  if (!sameVendor) for (const name of capabilities.names.reservedColumns ?? []) space.reserve(name);
  const wanted = kept.map(
    (column) => shapes.get(column)?.as ?? (column.implicit ? column.name : styledName(column.name, chosen.style)),
  );
  const twice = wanted.find((name, at) => wanted.indexOf(name) !== at);
  if (twice !== undefined) {
    const rivals = kept.filter((_, at) => wanted[at] === twice).map(({ name }) => name);
    throw new DataPortalError(
      'usage',
      advised`Two columns of "${chosen.label}" would both be named "${twice}": ${nameList(rivals)}. Rename one, or ${remedy('ignore it', { option: 'ignore', table: chosen.label, column: rivals.at(-1) })}.`,
    );
  }

  const names = space.takeAll(wanted);
  const columns = kept.map((from, at): ColumnPlan => {
    const { nullable, onMisfit = 'fail' } = shapes.get(from) ?? {};
    const type = ruleOf(from);
    const asItIs = sameVendor && type === undefined;
    const to = { ...(asItIs ? from : portable(from)), name: names[at] as string };
    let cast: ColumnPlan['cast'];
    if (type !== undefined) {
      to.native = parseTypeRule(type).native;
      const logical = capabilities.logicalType(to.native);
      to.type = logical ?? { kind: 'text' };
      cast = castBetween(type, chosen.label, from, logical);
      // Only a column's own rule can leave it to the destination to read a meaning into the values.
      if (!logical && shapes.get(from)?.type === undefined) to.interprets = true;
    }
    to.nullable = nullable ?? (to.nullable || onMisfit === 'null');
    if (to.nullable !== from.nullable || nullable) delete to.notNull;
    const nullsZeroDates = Boolean(from.zeroDates) && !sameVendor && (type === undefined || to.type.kind !== 'text');
    const isRetyped = type !== undefined;
    const isRespelt = sameVendor && chosen.style && capabilities.respelling;
    const isInSql =
      to.name === (isRespelt ? legalName(styledName(from.name, chosen.style), capabilities.names) : from.name);
    const fixed = sameVendor || isRetyped;
    return { from, to, needs: needsOf(from), fixed, isRetyped, isInSql, cast, onMisfit, nullsZeroDates };
  });

  const isStale = staleSql({ source, columns, chosen });
  // Rows need at least one value to travel.
  const isAllGenerated = columns.every(({ to }) => to.generatedSql !== undefined);
  for (const { to } of columns) {
    if (to.generatedSql !== undefined && (isAllGenerated || isStale(to.generatedSql))) delete to.generatedSql;
  }
  return columns;
}

/** Gives each column that still lacks one its type in the destination. */
export function chooseTypes(plan: TablePlan, capabilities: Capabilities): Note[] {
  return plan.columns.flatMap(({ from, to, needs, fixed }) => {
    if (fixed) return [];
    const { native, type, remark } = capabilities.typeFor(needs);
    [to.native, to.type] = [native, type];
    const isMeasured = from.type.kind === 'decimal' && capabilities.typeFor(from.type).measure;
    if (!from.opaque && !from.outgrown && !isMeasured && type.kind === from.type.kind && !remark) return [];
    const declared = `Columns of type ${shortened(from.native, 60)}`;
    const subject =
      from.type.kind === 'variant'
        ? 'Columns that hold values of several types'
        : from.outgrown
          ? `${declared} hold other values too, and`
          : declared;
    const { label } = plan.chosen;
    const heading = `${subject} arrive as ${native}${remark ? `, ${remark}` : ''}`;
    const note = listed('type-changed', heading, partOf(label, from.name), label);
    // Nearly every enum has labels of its own, and so a type of its own.
    const [, labelled] = /^(\w+)\('/.exec(from.native) ?? [];
    return [labelled ? { ...note, cause: `Columns of type ${labelled} arrive as text, without their labels` } : note];
  });
}

/** A default in the spelling of the column's final type, if that type can have it. */
function respeltDefault(column: ColumnPlan, { values }: Capabilities): Column['default'] {
  const { from, to } = column;
  if (to.default?.kind === 'now')
    return ['moment', 'time', 'text'].includes(familyOf(to.type)) ? to.default : undefined;
  if (to.default?.kind !== 'value') return undefined;
  const value = (specialConverter(column, values) ?? converter(from.type, to.type, values))(to.default.value);
  return typeof value === 'string' ? { kind: 'value', value } : undefined;
}

/** Respells defaults for the columns' final types, and reports what a new table's columns lose, but for what is `translated` later. */
export function settleColumns(plan: TablePlan, capabilities: Capabilities, translated: boolean): Note[] {
  const { label } = plan.chosen;
  const shapes = columnShapes(plan.chosen, plan.source);
  const notes: Note[] = [];
  for (const column of plan.columns) {
    const { from, to } = column;
    const note = (kind: Note['kind'], heading: string, detail = ''): number =>
      notes.push(listed(kind, heading, partOf(label, from.name) + detail, label));
    const { as, default: given, nullable } = shapes.get(from) ?? {};
    const isZero = column.nullsZeroDates && to.default?.kind === 'value' && isZeroDate(to.default.value);

    if (given !== undefined) {
      const value = converter({ kind: 'text' }, to.type, capabilities.values)(given);
      if (typeof value !== 'string') {
        throw new DataPortalError(
          'usage',
          `The default ${shown(given)} of ${columnOf(label, from.name)} ${value.cause}.`,
        );
      }
      Object.assign(to, { default: { kind: 'value', value }, defaultSql: undefined, counter: undefined });
    } else if (isZero && nullable !== false && !plan.source.primaryKey?.columns.includes(from.name)) {
      // With NOT NULL and no default, the column would refuse rows that the source takes.
      Object.assign(to, { default: undefined, nullable: true });
      note('not-carried', 'Columns whose default is the all-zero date take NULL instead');
    } else if (to.default && to.defaultSql === undefined) {
      to.default = respeltDefault(column, capabilities);
      const sql = from.defaultSql ? ` DEFAULT ${shortened(from.defaultSql, 60)}` : '';
      const isPending = translated && from.default?.kind === 'expression' && !from.counter;
      if (!to.default && !to.counter && !isPending)
        note('not-carried', 'Defaults that have no equivalent are not carried', sql);
    }
    const nullsEmpties = capabilities.values.emptyIsNull && emptyOf(to.type) !== undefined;
    if (nullsEmpties && to.nullable && !from.nullable && !nullable)
      note('not-carried', 'Columns that hold empty values, which become NULL, lose their NOT NULL');
    if (to.counter && to.type.kind !== 'integer' && to.type.kind !== 'decimal') {
      delete to.counter;
      notes.push(lostCounter(label, from.name));
    }
    if (from.generatedSql !== undefined && to.generatedSql === undefined && !translated) {
      note('not-carried', 'Generated columns arrive with their values, but without their formulas');
    }
    if (from.notNull?.unvalidated && !to.notNull && nullable === undefined)
      note('not-carried', 'NOT NULL constraints that existing rows need not meet are not carried');
    if (from.onUpdateSql !== undefined && to.onUpdateSql === undefined && !translated)
      note('not-carried', 'ON UPDATE clauses are not carried');
    if (to.name !== (as ?? styledName(from.name, plan.chosen.style))) {
      note('renamed', 'Columns whose names are taken or not allowed are renamed', ` to "${to.name}"`);
    }
  }
  return notes;
}
