/** What one run remembers of its kept staging, from attempt to attempt. */
import { hash } from 'node:crypto';
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { tableKey } from '../../../src-shared/schema.ts';
import type { Connections } from '../connector.ts';
import { type Planning, type TablePlan, actionOf, conditionsOf, loadedColumns } from '../plan/types.ts';
import { inSession } from '../session.ts';
import type { Settled } from '../sync/compare-tables.ts';
import { Checkpoints } from './checkpoints.ts';
import type { KeptStaging } from './contract.ts';

/** An attempt has come further if it keeps this many times the rows of a table that any before it did. */
const FURTHER = 1.01;
const DISCARD_MS = 5000;

/** A first load by a cursor finds its watermark in the kept rows, if those have the source's own values. */
function keepsCursor({ cursor, merge, columns }: TablePlan): boolean {
  if (!cursor) return true;
  const { from, to, cast, onMisfit } = columns.find((column) => column.from === cursor.column) ?? {};
  const isPlain = !cast && onMisfit === 'fail' && from?.type.kind === to?.type.kind;
  return !merge && isPlain && !['text', 'variant', 'float'].includes(cursor.column.type.kind);
}

/**
 * Stands for all that decides which rows a table gets. Undefined where a comparison cannot find them again: for later
 * loads by a cursor, and for a source that hands each row over once.
 */
export function planDigestOf(plan: TablePlan, { snapshot, scope, transfer }: Planning): string | undefined {
  if (!keepsCursor(plan) || snapshot.inputs) return undefined;
  const columns = loadedColumns(plan).map(({ from, to, cast }) => [from.name, from.native, to.name, to.native, cast]);
  const { shape, load } = plan.chosen;
  const rows = [tableKey(plan.source), transfer.query, scope.values, conditionsOf(plan), shape, load];
  return hash('sha256', JSON.stringify([rows, columns]));
}

export class Resumption {
  private owner?: string;
  /** That of the latest attempt. */
  private staging?: KeptStaging;
  /** An attempt has left rows for the next. */
  hasLeft = false;
  private readonly keptRows = new Map<string, number>();
  private hasAdvanced = false;

  /** Takes over what earlier attempts kept. Undefined for a destination that keeps nothing. */
  async begin(plan: Settled, planning: Planning): Promise<Checkpoints | undefined> {
    const staging = (this.staging = planning.destination.keptStaging);
    if (!staging) return undefined;
    const checkpoints = new Checkpoints(staging, planning.snapshot.digests !== undefined, ({ table }, rows) => {
      if (rows <= (this.keptRows.get(tableKey(table)) ?? 0) * FURTHER) return;
      this.keptRows.set(tableKey(table), rows);
      this.hasAdvanced = true;
    });
    const { planned = [], dropped = [] } = plan.objects?.changes ?? {};
    const { source, definition, definitionId = definition, toSchema } = planning.ownership.owner;
    this.owner = JSON.stringify([source, definitionId, toSchema]);
    const displacesObjects = dropped.length > 0 || planned.some(({ action }) => action === 'replace');
    const tables = plan.tables.map((table) => {
      const isCopied = actionOf(table) !== 'keep' && !plan.changes.has(table);
      return { table: table.target, planDigest: isCopied ? planDigestOf(table, planning) : undefined };
    });
    await staging.claim({ owner: this.owner, tables, displacesObjects });
    return checkpoints;
  }

  /** For an attempt that a passing fault ends. */
  leave(): void {
    if (this.staging?.leave()) this.hasLeft = true;
  }

  /** Whether more rows were kept since the last call. */
  takeAdvance(): boolean {
    const { hasAdvanced } = this;
    this.hasAdvanced = false;
    return hasAdvanced;
  }

  /** Clears what the attempts left for one that will not follow. If it cannot, a later run does. */
  async discard(connections: Connections, to: Endpoint, ownsDatabase: boolean): Promise<void> {
    const { owner } = this;
    if (owner === undefined || !this.hasLeft) return;
    await inSession(connections, AbortSignal.timeout(DISCARD_MS), async (session) => {
      const destination = await session.openDestination(to);
      if (await destination.begin(DISCARD_MS))
        await destination.keptStaging?.claim({ owner, tables: [], ownsDatabase });
    }).catch(() => undefined);
  }
}
