import { isUtf8 } from 'node:buffer';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { type Advised, advised, remedy } from '../../../src-shared/remedies.ts';
import type { Note } from '../../../src-shared/report.ts';
import { capitalised, columnOf, counted, grouped, shown } from '../../../src-shared/wording.ts';
import type { ValueRules } from '../destination.ts';
import { oneOf, partOf } from '../notes.ts';
import { NULL_FIELD, batchOf, bytesField, decodeField, encodeField, linesOf } from '../rows/codec.ts';
import type { Batch } from '../source.ts';
import { specialConverter } from '../values/casts.ts';
import { type Converter, type Misfit, chained, convertBroken, converter } from '../values/convert.ts';
import { isZeroDate } from '../values/times.ts';
import { emptyOf, holds } from '../values/types.ts';
import { type ColumnPlan, type TablePlan, loadedColumns, noteOn } from './types.ts';

/**
 * - `load` converts the columns that need it, and leaves the rest for the destination to refuse.
 * - `diagnose` checks every value, to name the one that the destination refused.
 * - `survey` checks every value, and counts the misfits rather than stop at one.
 * - `compare` lets misfits through, to show up as differences.
 */
type Purpose = 'load' | 'diagnose' | 'survey' | 'compare';

type Change = 'all-zero date' | 'empty value' | 'null' | 'strip';

interface Step {
  at: number;
  column: ColumnPlan;
  convert?: Converter;
  /** Its text is read as the bytes that the source stores. */
  isBytes: boolean;
  /** The value that the destination takes for NULL. */
  empty?: string;
  changes: Map<Change, number>;
  /** For a survey: how many values do not fit, and why the first does not. */
  misfits?: { count: number; first: string };
}

type Shaping = Pick<TablePlan, 'chosen' | 'source' | 'columns' | 'merge' | 'cursor'>;

const RESTRUCTURE = { option: 'restructure', value: true } as const;

/** How to give a column a type that holds more. A rule for its type does nothing to a table that exists. */
export function retypingAdvice({ chosen, merge }: Shaping, column?: string): Advised {
  return merge
    ? advised`Change the existing column's type or ${remedy('have it widened', RESTRUCTURE)}`
    : remedy("Change the column's type", { option: 'type', table: chosen.label, column });
}

function takesAnyBytes({ from, to, onMisfit }: ColumnPlan): boolean {
  return Boolean(from.anyBytes && to.anyBytes) && onMisfit === 'fail' && from.type.kind === to.type.kind;
}

/** Turns a table's rows into what the destination's columns take. Batches that need nothing pass as they are. */
export class Shaper {
  /** One for each loaded column. */
  private readonly steps: Step[];
  /** Those that have work to do in a row of valid text. */
  private readonly active: Step[];
  private rows = 0;
  /** Whether some values get a meaning that their spelling in the source does not show. */
  readonly reinterprets: boolean;

  constructor(
    private readonly plan: Shaping,
    private readonly rules: ValueRules,
    private readonly purpose: Purpose,
  ) {
    this.steps = loadedColumns(plan).map((column, at) => {
      const { from, to, onMisfit } = column;
      const refusesNull = from.nullable && !to.nullable;
      const empty = rules.emptyIsNull ? emptyOf(to.type) : undefined;
      const isPlain = onMisfit === 'fail' && holds(to.type, from.type) && !refusesNull && empty === undefined;
      const isSameType = column.fixed && to.native === from.native && !from.reparsed && !column.cast;
      const special = specialConverter(column, rules);
      const limit = isSameType ? undefined : rules.limitOf?.(to, from);
      const isAlike = to.encoding === from.encoding && holds(to.type, from.type) && !limit;
      if (
        !special &&
        from.encoding !== undefined &&
        from !== plan.cursor?.column &&
        (isAlike || to.type.kind === 'binary')
      ) {
        const bytes = { kind: 'binary' } as const;
        const fitting = isAlike && !refusesNull ? undefined : converter(bytes, isAlike ? bytes : to.type, rules);
        const convert = fitting && limit ? chained(fitting, limit) : fitting;
        return { at, column, empty, convert, isBytes: true, changes: new Map() };
      }
      const isChecked = purpose === 'diagnose' || purpose === 'survey' || !isPlain || limit;
      const typed = special ?? (isChecked ? converter(from.type, to.type, rules) : undefined);
      const convert = typed && limit ? chained(typed, limit) : typed;
      return { at, column, empty, convert, isBytes: false, changes: new Map() };
    });
    this.reinterprets = this.steps.some(({ column }) => specialConverter(column, rules));
    this.active = this.steps.filter(({ column, convert }) => convert ?? column.nullsZeroDates);
  }

  /** Whether it would change no row of valid text. */
  get isIdle(): boolean {
    return this.active.length === 0;
  }

  /** The names, at one end, of the text columns whose batches must hold the stored bytes. */
  asBytes(end: 'from' | 'to'): string[] | undefined {
    const names = this.steps.flatMap(({ isBytes, column }) => (isBytes ? column[end].name : []));
    return names.length > 0 ? names : undefined;
  }

  async *shape(batches: AsyncIterable<Batch>): AsyncGenerator<Batch> {
    for await (const batch of batches) yield this.shapeBatch(batch);
  }

  /** Gives as many rows as it is given, in their order. */
  shapeBatch(batch: Batch): Batch {
    if (!isUtf8(batch.data)) return batchOf(linesOf(batch, 'latin1').map((line) => this.shapeBytes(line)));
    const converts = this.active.some(({ convert }) => convert);
    if (converts || (this.active.length > 0 && batch.data.includes('-00-00')))
      return batchOf(linesOf(batch).map((line) => this.shapeRow(line, this.active)));
    this.rows += batch.rows;
    return batch;
  }

  /** The values that were changed on the way, counted. */
  notes(): Note[] {
    return this.steps.flatMap(({ column, changes }) =>
      [...changes].map(([change, count]) => {
        const where = columnOf(this.plan.chosen.label, column.from.name);
        const noun = change === 'null' || change === 'strip' ? 'value' : change;
        const what = counted(count, noun);
        const fate = change === 'strip' ? 'had what did not fit stripped' : 'became NULL';
        const note = noteOn(this.plan, 'values-changed', `In ${where}, ${what} ${fate}.`);
        const item = `${grouped(count)} in ${partOf(this.plan.chosen.label, column.from.name)}`;
        return { ...note, count, ...oneOf(`${capitalised(noun)}s ${fate}`, item) };
      }),
    );
  }

  /** What a survey found, for each column that has a misfit. */
  misfits(): string[] {
    return this.steps.flatMap(({ column: { from, to }, misfits }) => {
      const name = partOf(this.plan.chosen.label, from.name);
      return misfits ? `${name} as ${to.native} (${counted(misfits.count, 'value')}; ${misfits.first})` : [];
    });
  }

  /** Without a `misfit`, the value is NULL in a column that takes none. */
  private refuse(step: Step, line: string, value: string | null, misfit?: Misfit): void {
    if (this.purpose === 'compare') return;
    if (this.purpose !== 'survey') throw this.misfit(step, line, misfit);
    step.misfits ??= { count: 0, first: `${shown(value)} ${misfit?.cause ?? 'is not allowed'}` };
    step.misfits.count++;
  }

  /** `line` has one character for each byte. */
  private shapeBytes(line: string): string {
    const values = line.split('\t').map((field) => Buffer.from(decodeField(field) ?? '', 'latin1'));
    const broken = values.map((bytes) => (isUtf8(bytes) ? undefined : bytes));
    return this.shapeRow(Buffer.from(line, 'latin1').toString(), this.steps, broken);
  }

  private shapeRow(line: string, steps: Step[], broken?: (Buffer | undefined)[]): string {
    this.rows++;
    const fields = line.split('\t');
    for (const step of steps) {
      const { at, column, convert } = step;
      const bytes = broken?.[at];
      if (bytes && takesAnyBytes(column)) {
        fields[at] = bytesField(bytes);
        continue;
      }
      let value = decodeField(fields[at] ?? NULL_FIELD);
      let change: Change | undefined;
      if (
        value !== null &&
        column.from.zeroDates &&
        (column.nullsZeroDates || column.to.zeroDates) &&
        isZeroDate(value)
      ) {
        if (column.nullsZeroDates) [value, change] = [null, 'all-zero date'];
      } else if (value !== null) {
        const result = bytes
          ? convertBroken(bytes, column.from.type, column.to.type, this.rules)
          : (convert?.(value) ?? value);
        if (typeof result === 'string') value = result;
        else if (column.onMisfit === 'null') [value, change] = [null, 'null'];
        else if (column.onMisfit === 'strip' && result.stripped !== undefined)
          [value, change] = [result.stripped, 'strip'];
        else this.refuse(step, line, value, result);
      }
      if (value === step.empty) [value, change] = [null, 'empty value'];
      if (value === null && !column.to.nullable) this.refuse(step, line, value);
      if (change) step.changes.set(change, (step.changes.get(change) ?? 0) + 1);
      fields[at] = encodeField(value);
    }
    return fields.join('\t');
  }

  private misfit({ at, column: { from, to } }: Step, line: string, misfit?: Misfit): DataPortalError {
    const { label } = this.plan.chosen;
    const values = line.split('\t').map(decodeField);
    const spelt = (position: number): string => {
      const value = values[position] ?? null;
      return shown(this.steps[position]?.column.from.type.kind === 'variant' ? (value?.slice(1) ?? null) : value);
    };
    const key = this.steps.flatMap(({ column: { from: each }, at: position }) =>
      this.plan.source.primaryKey?.columns.includes(each.name) ? [`${each.name} = ${spelt(position)}`] : [],
    );
    const where = `Table "${label}", column "${from.name}", row ${this.rows}${key.length > 0 ? ` (${key.join(', ')})` : ''}`;
    const rule = (action: string, value: string): Advised =>
      remedy(action, { option: 'onMisfit', value, table: label, column: from.name });
    const nullable = remedy('Make the column nullable', ...(this.plan.merge ? [RESTRUCTURE] : []));
    const stripping = misfit?.stripped === undefined ? '' : advised`, or ${rule('strip what does not fit', 'strip')}`;
    const message = misfit
      ? advised`${spelt(at)} ${misfit.cause}, so the destination's ${to.native || 'column'} cannot hold it. ${retypingAdvice(this.plan, from.name)}, or ${rule('make such values NULL', 'null')}${stripping}.`
      : advised`${values[at] === null ? 'it is' : `${spelt(at)} would be`} NULL in a column that is NOT NULL in the destination. ${nullable}, or filter such rows out.`;
    return new DataPortalError('value', advised`${where}: ${message}`, { tables: [label] });
  }
}
