/** Within one vendor, each part of a new table that the plan leaves as it is gets made from the source's own text. */
import { isDeepStrictEqual } from 'node:util';
import { differ } from '../../../src-shared/objects.ts';
import type { Note } from '../../../src-shared/report.ts';
import type { Table, Verbatim } from '../../../src-shared/schema.ts';
import type { PartRecord } from '../ledger.ts';
import { mentionOf } from '../names.ts';
import { listed } from '../notes.ts';
import type { Planning, TablePlan } from '../plan/types.ts';
import { staleSql } from './columns.ts';

/** All that the statement which creates a table may declare, without the names that a vendor makes up. */
function declarationOf({ name, columns, primaryKey, indexes, checks, foreignKeys, optionsSql }: Table): object {
  return {
    ...{ name, checks, optionsSql, key: primaryKey?.columns },
    columns: columns.map((column) => ({ ...column })),
    unique: indexes.filter(({ constraint }) => constraint).map((index) => index.name),
    references: foreignKeys.map(({ columns: own, parent, parentColumns }) => [own, parent.name, parentColumns]),
  };
}

function fits(piece: Verbatim, plan: TablePlan): boolean {
  const { source, target, columns } = plan;
  if (piece.of === 'table') return !differ(declarationOf(source), declarationOf(target));
  const isRenamed = source.name !== target.name && piece.namesTable && mentionOf(source.name).test(piece.sql);
  if (isRenamed || staleSql(plan)(piece.sql)) return false;
  if (piece.of === 'column') return columns.some(({ from, to }) => from.name === piece.name && to.name === from.name);
  if (piece.of === 'primary-key') return isDeepStrictEqual(source.primaryKey?.columns, target.primaryKey?.columns);
  if (piece.of !== 'index') return true;
  const [from, to] = [source, target].map(({ indexes }) => indexes.find(({ name }) => name === piece.name));
  return to !== undefined && !differ(from?.columns, to.columns) && from?.sql === to.sql && from?.unique === to.unique;
}

/** The ledger lists a table's storage among its parts, so that a later run can tell it from what users have set since. */
const STORAGE_PART = 'storage:';

/** Takes from a new table the pieces that no longer hold for it, and says what is lost with them. */
export function narrowVerbatim(plan: TablePlan): Note[] {
  const { target, chosen } = plan;
  if (!target.verbatim) return [];
  const isForRows = (piece: Verbatim): boolean => Boolean(piece.blocksLoads) && chosen.load.mode !== 'snapshot';
  const lost = target.verbatim.filter((piece) => isForRows(piece) || !fits(piece, plan));
  target.verbatim = target.verbatim.filter((piece) => !lost.includes(piece));
  const headings = lost.flatMap((piece) => {
    const which = isForRows(piece) ? 'Tables that later runs load rows into' : 'Tables that differ from their source';
    return piece.carries ? `${which} arrive without ${piece.carries}` : [];
  });
  return [...new Set(headings)].map((heading) => listed('not-carried', heading, `"${chosen.label}"`, chosen.label));
}

/** Such text is run as it is, so it is taken only from a source that is trusted with code. */
export function takeVerbatim(plan: TablePlan, { snapshot, ownership }: Planning): Note[] {
  const { source, target, existing, merge } = plan;
  if (merge) return [];
  plan.formerStorage = existing && ownership.writtenParts(existing)?.[STORAGE_PART];
  if (snapshot.objects && source.verbatim) target.verbatim = source.verbatim;
  return narrowVerbatim(plan);
}

export function storageRecord({ verbatim = [] }: Table): PartRecord {
  const storage = verbatim.filter(({ of, carries }) => carries && (of === 'storage' || of === 'partitions'));
  return storage.length > 0 ? { [STORAGE_PART]: storage.map(({ sql }) => sql).join(' ') } : {};
}
