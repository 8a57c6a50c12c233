import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { type TableRef, tableLabel } from '../../../src-shared/schema.ts';
import type { Destination } from '../destination.ts';
import type { RunOptions } from '../engine.ts';
import type { Ledger } from '../ledger.ts';
import { identity } from '../names.ts';
import { lockTimeoutOf } from '../planner/ends.ts';
import type { Session } from '../session.ts';
import { takeLock } from './lock.ts';

/** The ledger's entries whose tables exist, with those as the destination spells them. */
export async function ownedTables(destination: Destination): Promise<Ledger> {
  const { tables, ledger } = await destination.inventory();
  const { names } = destination.capabilities;
  const existing = new Map(tables.map((table) => [identity(table, names), table]));
  return ledger.flatMap((entry) => {
    const table = existing.get(identity(entry.table, names));
    return table ? [{ ...entry, table }] : [];
  });
}

export async function unloadTables(
  session: Session,
  to: Endpoint,
  keep: string[],
  { definition, onProgress }: RunOptions,
): Promise<string[]> {
  const destination = await session.openDestination(to);
  if (destination.fingerprint === undefined) return [];
  const lockTimeoutMs = lockTimeoutOf();
  await takeLock(destination, lockTimeoutMs, session.signal, (message) => onProgress?.({ type: 'status', message }));
  const keyOf = (table: TableRef): string => identity(table, destination.capabilities.names);
  const ledger = await ownedTables(destination);
  const own = ledger.filter((entry) => entry.definition === definition && entry.claim === 'table');
  const chosen = own.filter(({ origin }) => !keep.includes(origin));
  const going = new Set(chosen.map(({ table }) => keyOf(table)));
  if (going.size === 0) return [];

  const tables = await destination.describe(own.map(({ table }) => table));
  // A set's iterator also visits what is added on the way.
  for (const key of going)
    for (const table of tables)
      if (table.foreignKeys.some(({ parent }) => keyOf(parent) === key)) going.add(keyOf(table));

  const drop = own.map(({ table }) => table).filter((table) => going.has(keyOf(table)));
  await destination.prepare([]);
  const staying = ledger.filter(({ table }) => !going.has(keyOf(table)));
  await destination.commit({ drop, dropViews: false, ledger: staying, lockTimeoutMs });
  return drop.map(tableLabel);
}
