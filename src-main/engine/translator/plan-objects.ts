/** Translates the source's views, still unproved, and makes the triggers that stand in for ON UPDATE clauses. */
import { type DatabaseObject, objectKey, objectRef } from '../../../src-shared/database-objects.ts';
import { styledName } from '../../../src-shared/name-styles.ts';
import { distinctBy } from '../../../src-shared/objects.ts';
import { type TableRef, tableKey, tableLabel, tableRef } from '../../../src-shared/schema.ts';
import { NameSpace } from '../names.ts';
import type { Fitted, RefusedObject } from '../objects/contract.ts';
import { withUsed } from '../objects/graph.ts';
import { digestOf } from '../objects/records.ts';
import { defaultNames, placeOf } from '../plan/names.ts';
import { type Planning, type TablePlan, conditionsOf } from '../plan/types.ts';
import type { Relations, SqlWriter } from '../translation/contract.ts';
import { type Query, partsIn, refuse } from '../translation/tree.ts';
import type { RefusedPart, ViewTranslation } from '../translation/types.ts';
import { PlannedCopies } from './copies.ts';
import { type Translator, reasonAgainst, translates, translatorOf } from './translator.ts';

export interface TranslatedObjects extends Fitted {
  views: ViewTranslation[];
  refusedParts: RefusedPart[];
}

const UNPROVABLE = 'a translation is proved by running SQL at the source, which this source does not allow';

/** Whether an earlier run of this owner made the object with this very definition. */
function wasWritten(object: DatabaseObject, { inventory, ownership }: Planning): boolean {
  const records = inventory.ledger.flatMap(({ objects = [] }) => objects).filter((record) => ownership.actsFor(record));
  return records.some(({ objects }) =>
    objects.some((each) => objectKey(each) === objectKey(object) && each.digest === digestOf(object)),
  );
}

function relationsIn(query: Query): { tables: TableRef[]; views: TableRef[] } {
  const parts = partsIn(query);
  const tables = parts.flatMap((part) => (part.node === 'table' ? part.table : []));
  const views = parts.flatMap((part) => (part.node === 'view' ? part.view : []));
  return { tables: distinctBy(tables, tableKey), views: distinctBy(views, tableKey) };
}

class ViewTranslator implements Relations {
  readonly made = new Map<string, { object: DatabaseObject; view: ViewTranslation }>();
  private readonly copies: PlannedCopies;
  private readonly targets: Map<string, TableRef>;

  constructor(
    private readonly sources: DatabaseObject[],
    private readonly tables: TablePlan[],
    private readonly translator: Translator,
    private readonly planning: Planning,
  ) {
    this.copies = new PlannedCopies(tables);
    this.targets = defaultNames(planning.scope, planning.destination.capabilities.names);
  }

  find(name: TableRef, isSame: (a: string, b: string) => boolean): ReturnType<Relations['find']> {
    const isIt = (each: TableRef): boolean => each.schema === name.schema && isSame(each.name, name.name);
    const plan = this.tables.find(({ source }) => isIt(source));
    if (plan) return { table: plan.source };
    const view = this.sources.find(isIt) ?? refuse(`it uses "${tableLabel(name)}", which is not copied`);
    return { view: tableRef(view), columns: this.copies.view(view).query.columns };
  }

  translate(source: DatabaseObject): void {
    const { copies, planning } = this;
    const { names: rules } = planning.destination.capabilities;
    const query = this.translator.reader.view(source, this);
    const target = this.targets.get(tableKey(source)) ?? placeOf(source, planning.scope, rules);
    const names = new NameSpace(rules, rules.caseSensitiveColumns).takeAll(
      query.columns.map(({ name }) => styledName(name, planning.scope.style)),
    );
    const copied = { source: tableRef(source), target, names, query };
    const [cautions, used] = [new Set<string>(), relationsIn(query)];
    const below = used.views.flatMap((view) => this.made.get(tableKey(view)) ?? []);
    const object: DatabaseObject = {
      kind: 'view',
      ...target,
      sql: this.translator.writer.view(copied, { copies, cautions }),
      usesTables: used.tables.map((table) => tableRef(copies.table(table).target)),
      usesObjects: below.map((each) => objectRef(each.object)),
    };

    const probes = below.flatMap(({ view: { probe } }) => ('views' in probe ? probe : []));
    const probe = {
      views: [...new Set([...probes.flatMap(({ views }) => views), source])],
      tables: distinctBy([...probes.flatMap(({ tables }) => tables), ...used.tables], tableKey),
    };
    const plans = probe.tables.map((table) => copies.table(table));
    const filtered = plans.find((plan) => plan.chosen.shape.filter !== undefined || conditionsOf(plan).length > 0);
    if (filtered) refuse(`only some rows of "${filtered.chosen.label}" are copied, so it cannot be proved`);
    const wasProved = wasWritten(object, planning);
    const view = { ...copied, probe, cautions: [...cautions], sql: source.sql, wasProved };
    copies.add(view);
    this.made.set(tableKey(source), { object, view });
  }
}

/** A table that the run only loads rows into keeps the triggers that an earlier run gave it, and gets no others. */
async function onUpdateTriggers(
  tables: TablePlan[],
  planning: Planning,
): Promise<Pick<TranslatedObjects, 'objects' | 'refusedParts'>> {
  const result = { objects: [] as DatabaseObject[], refusedParts: [] as RefusedPart[] };
  let writer: SqlWriter | undefined;
  for (const plan of tables) {
    const stamped = plan.columns.filter(({ from }) => from.onUpdateSql !== undefined);
    if (stamped.length === 0) continue;
    writer ??= await planning.destination.translation?.open();
    const table = plan.merge && plan.existing ? plan.existing : plan.target;
    const fitting = stamped.filter(({ to }) => to.type.kind === 'timestamp' || to.type.kind === 'instant');
    const columns = fitting.map(({ to }) => to);
    const made = (columns.length > 0 && writer?.onUpdate?.(table, columns)) || [];
    result.objects.push(...made.filter((object) => !plan.merge || wasWritten(object, planning)));
    if (plan.merge) continue;
    for (const { from } of stamped.filter((column) => made.length === 0 || !fitting.includes(column))) {
      const sql = `ON UPDATE ${from.onUpdateSql}`;
      const part = { kind: 'ON UPDATE clause', table: plan.chosen.label, name: from.name, sql } as const;
      result.refusedParts.push({ part, reason: 'its column has another type in the copy' });
    }
  }
  return result;
}

export function hasOnUpdate(tables: TablePlan[]): boolean {
  return tables.some(({ columns }) => columns.some(({ from }) => from.onUpdateSql !== undefined));
}

/** For two ends of different vendors. */
export async function translateObjects(
  objects: DatabaseObject[],
  plans: TablePlan[],
  planning: Planning,
): Promise<TranslatedObjects> {
  // A table that is only brought up to date has the structure that a whole copy would give it.
  const tables = plans.map((plan) => plan.comparison?.whole ?? plan);
  const sources = withUsed(objects, objects).filter(({ kind }) => kind === 'view');
  const refused: RefusedObject[] = objects.flatMap((object) =>
    object.kind === 'view' ? [] : { object, reason: 'its kind is not translated between vendors' },
  );
  if (!translates(planning)) {
    refused.push(...sources.map((object) => ({ object, reason: UNPROVABLE })));
    return { objects: [], refused, notes: [], views: [], refusedParts: [] };
  }
  const triggers = await onUpdateTriggers(tables, planning);
  if (sources.length === 0) return { ...triggers, refused, notes: [], views: [] };

  const translator = new ViewTranslator(sources, tables, await translatorOf(planning), planning);
  for (const object of sources) {
    const reason = reasonAgainst(() => translator.translate(object));
    if (reason !== undefined) refused.push({ object, reason });
  }
  const made = [...translator.made.values()];
  return {
    ...triggers,
    objects: [...made.map(({ object }) => object), ...triggers.objects],
    refused,
    notes: [],
    views: made.map(({ view }) => view),
  };
}
