/** Gives new tables the checks, formulas, indexes and defaults that the source has in its own SQL, still unproved. */
import { styledName } from '../../../src-shared/name-styles.ts';
import { type Column, type Index, type Table, tableKey, tableRef } from '../../../src-shared/schema.ts';
import { NameSpace } from '../names.ts';
import { keyOf } from '../plan/key.ts';
import { columnShapes } from '../plan/shapes.ts';
import { type ColumnPlan, type Planning, type TablePlan, conditionsOf } from '../plan/types.ts';
import type { Parsed, WriteContext } from '../translation/contract.ts';
import { type Expression, OWN_TABLE, partsIn, refuse, selectOf } from '../translation/tree.ts';
import type { PartTranslation, RefusedPart, SourcePart } from '../translation/types.ts';
import { PlannedCopies } from './copies.ts';
import { type Translator, reasonAgainst, translatorOf } from './translator.ts';

type Translated = Omit<PartTranslation, 'part' | 'cautions'>;

/** An index that its columns do not describe. */
const needsTranslation = ({ columns }: Index): boolean => columns.length === 0;

/** The source computes its default, and neither the user nor a counter has given it another. */
function hasComputedDefault(plan: TablePlan, { from, to }: ColumnPlan): boolean {
  const isReplaced = columnShapes(plan.chosen, plan.source).get(from)?.default !== undefined;
  return from.default?.kind === 'expression' && !to.counter && !from.counter && !isReplaced;
}

function hasSql(plan: TablePlan): boolean {
  const { checks, indexes } = plan.source;
  const isComputed = ({ from }: ColumnPlan): boolean =>
    from.generatedSql !== undefined || from.default?.kind === 'expression';
  return checks.length > 0 || indexes.some(needsTranslation) || plan.columns.some(isComputed);
}

const operation = (name: 'not' | 'isNull', value: Expression): Expression => ({
  node: 'call',
  operation: name,
  type: { kind: 'boolean' },
  args: [value],
});

class TableTranslation {
  readonly kept: PartTranslation[] = [];
  readonly refused: RefusedPart[] = [];
  private readonly source: Table;
  private readonly target: Table;
  /** A check's name may be neither another's nor a key's. */
  private readonly checkNames: NameSpace;

  constructor(
    private readonly plan: TablePlan,
    private readonly all: TablePlan[],
    private readonly translator: Translator,
    private readonly copies: PlannedCopies,
    planning: Planning,
  ) {
    [this.source, this.target] = [plan.source, plan.target];
    this.checkNames = new NameSpace(planning.destination.capabilities.names, false);
    const { primaryKey, indexes, foreignKeys } = plan.target;
    for (const { name = '' } of [primaryKey ?? {}, ...indexes, ...foreignKeys] as { name?: string }[])
      this.checkNames.reserve(name);
  }

  perform(): void {
    const { plan, source } = this;
    for (const column of plan.columns) {
      const { name, generatedSql, defaultSql = '' } = column.from;
      if (generatedSql !== undefined)
        this.attempt({ kind: 'formula', name, sql: `GENERATED ALWAYS AS ${enclosed(generatedSql)}` }, (context) =>
          this.formula(column, context),
        );
      else if (hasComputedDefault(plan, column))
        this.attempt({ kind: 'default', name, sql: `DEFAULT ${defaultSql}` }, (context) =>
          this.default(column, context),
        );
    }
    for (const check of source.checks)
      this.attempt({ kind: 'check', name: check.name, sql: `CHECK (${check.sql})` }, (context) =>
        this.check(check, context),
      );
    for (const index of source.indexes.filter(needsTranslation)) {
      const kind = index.unique ? 'unique index' : index.constraint ? 'exclusion constraint' : 'index';
      const part = { kind, name: index.name, sql: index.sql ?? '' } as const;
      this.attempt(part, (context) => this.index(index, context));
    }
  }

  /** `translate` changes the table only once nothing can be refused any more. */
  private attempt(
    given: Omit<SourcePart, 'table'>,
    translate: (context: WriteContext) => Translated | undefined,
  ): void {
    const [part, cautions] = [{ ...given, table: this.plan.chosen.label }, new Set<string>()];
    const reason = reasonAgainst(() => {
      const translated = translate({ copies: this.copies, cautions });
      if (translated) this.kept.push({ ...translated, part, cautions: [...cautions] });
    });
    if (reason !== undefined) this.refused.push({ part, reason });
  }

  /** Compares some values, beside the columns that `trees` use, so that each value is tied to its row. */
  private trial(
    trees: Expression[],
    { values = [], where, unless }: { values?: Parsed[]; where?: Parsed; unless?: Parsed },
  ): Pick<Translated, 'probe' | 'query'> {
    const [table, used] = [tableRef(this.source), trees.flatMap(partsIn)];
    const columns = [...new Set(used.flatMap((part) => (part.node === 'column' && part.type.origin?.column) || []))];
    if (columns.length === 0) refuse('it uses no column');
    const list = [
      ...columns.map((name) => this.translator.reader.column(this.source, name)),
      ...values.map(({ tree }) => tree),
    ];
    return {
      probe: {
        table,
        conditions: conditionsOf(this.plan),
        columns,
        values: values.map(({ sql }) => sql),
        where: where?.sql,
        unless: unless?.sql,
      },
      query: selectOf(list, {
        from: { node: 'table', alias: OWN_TABLE, table },
        where: unless ? operation('not', unless.tree) : where?.tree,
      }),
    };
  }

  private checkNamed(name: string | undefined, sql: string): Table['checks'][number] {
    const { target, plan } = this;
    const wanted = name === undefined ? 'check' : styledName(name, plan.chosen.style);
    const other = `${target.name}_${wanted}`;
    const check = { name: this.checkNames.take(name === undefined ? other : wanted, other), sql };
    target.checks.push(check);
    return check;
  }

  private check(check: Table['checks'][number], context: WriteContext): Translated | undefined {
    const { reader, writer } = this.translator;
    const condition = reader.check(check, this.source);
    const { tree } = condition;
    // A column of the type JSON takes nothing else anyway.
    const origin = tree.node === 'call' && tree.operation === 'isJson' && tree.args[0]?.type.origin;
    if (origin && this.copies.column(origin.table, origin.column).to.native.startsWith('json')) return undefined;
    const [sql, trial] = [writer.check(tree, this.source, context), this.trial([tree], { unless: condition })];
    return { ...trial, made: { check: this.checkNamed(check.name, sql) } };
  }

  private formula(column: ColumnPlan, context: WriteContext): Translated {
    const { reader, writer } = this.translator;
    const [{ from, to }, table] = [column, tableRef(this.source)];
    if (this.isInKey(column)) refuse('the column is part of a key, or the cursor');
    const { stored, isVirtual } = reader.formula(from, this.source);
    const { generatedSql, nullable } = writer.formula(stored, { table, column: from.name, isVirtual }, context);
    const own = reader.column(this.source, from.name);
    const trial = this.trial([stored, own], {});
    if (trial.query.columns.length < 2) refuse('it uses no column');
    const made = { column: { to, nullable: to.nullable } };
    const required =
      nullable && !to.nullable && writer.check(operation('not', operation('isNull', own)), table, context);
    Object.assign(to, { generatedSql, nullable, default: undefined });
    return { ...trial, made: required ? { ...made, check: this.checkNamed(`${from.name}_not_null`, required) } : made };
  }

  /** Such a column's values must be among the loaded ones. */
  private isInKey(column: ColumnPlan): boolean {
    const { plan, target, all } = this;
    const referred = all
      .flatMap((each) => each.target.foreignKeys)
      .filter(({ parent }) => tableKey(parent) === tableKey(target));
    const keys = [
      target.primaryKey?.columns ?? [],
      ...target.foreignKeys.map(({ columns }) => columns),
      ...referred.map(({ parentColumns }) => parentColumns),
    ];
    const { cursor } = plan.chosen.load;
    return (
      keys.flat().includes(column.to.name) ||
      Boolean(keyOf(plan)?.includes(column)) ||
      cursor?.toLowerCase() === column.from.name.toLowerCase()
    );
  }

  private default({ from, to }: ColumnPlan, context: WriteContext): Translated {
    const { reader, writer } = this.translator;
    const { sql, tree, stored } = reader.default(from, this.source);
    const defaultSql = writer.default(stored, { table: tableRef(this.source), column: from.name }, context);
    Object.assign(to, { default: { kind: 'expression' }, defaultSql } satisfies Partial<Column>);
    return {
      probe: { columns: [], values: [sql] },
      query: selectOf([tree]),
      made: { column: { to, nullable: to.nullable } },
    };
  }

  private index(given: Index, context: WriteContext): Translated {
    const { reader, writer } = this.translator;
    if (given.constraint && !given.unique) refuse('the destination has none');
    const parsed = reader.index(given, this.source);
    const named = { name: styledName(given.name, this.plan.chosen.style), unique: given.unique };
    const { helpers = [], ...definition } = writer.index({ ...parsed, ...named }, this.source, context);
    const values = parsed.parts.filter(({ tree }) => tree.node !== 'column');
    const trees = [...parsed.parts, ...(parsed.where ? [parsed.where] : [])].map(({ tree }) => tree);
    const trial = this.trial(trees, { values, where: parsed.where });
    const index = { ...named, ...definition };
    this.target.columns.push(...helpers);
    this.target.indexes.push(index);
    return { ...trial, made: { index, helpers } };
  }
}

const enclosed = (sql: string): string => (sql.startsWith('(') ? sql : `(${sql})`);

/** Changes the plans in place, and gives what has no translation. */
export async function translateParts(tables: TablePlan[], planning: Planning): Promise<RefusedPart[]> {
  const wanting = tables.filter((plan) => !plan.merge && hasSql(plan));
  if (wanting.length === 0) return [];
  const [translator, copies] = [await translatorOf(planning), new PlannedCopies(tables)];
  return wanting.flatMap((plan) => {
    const translation = new TableTranslation(plan, tables, translator, copies, planning);
    translation.perform();
    if (translation.kept.length > 0) plan.translations = translation.kept;
    return translation.refused;
  });
}
