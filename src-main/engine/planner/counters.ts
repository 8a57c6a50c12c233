import type { Merge } from '../destination.ts';
import type { TablePlan } from '../plan/types.ts';

/**
 * The source's counters that are ahead of the existing table's, so that the number of a deleted row is not given out
 * again. With `orUnknown`, also those of columns whose default may draw on a sequence that the catalog does not name.
 */
export function countersToMove({ columns, existing }: TablePlan, orUnknown = false): NonNullable<Merge['counters']> {
  return columns.flatMap(({ from: { counter }, to }) => {
    const column = existing?.columns.find(({ name }) => name === to.name);
    const isUnknown = orUnknown && column?.default?.kind === 'expression' && to.type.kind === 'integer';
    const theirs = column?.counter ?? (isUnknown ? { next: '1' } : undefined);
    const isAhead = counter && theirs && (BigInt(counter.next) - BigInt(theirs.next)) * BigInt(theirs.step ?? 1) > 0n;
    return isAhead && (counter.step ?? 1) * (theirs.step ?? 1) > 0 ? { column: to.name, next: counter.next } : [];
  });
}
