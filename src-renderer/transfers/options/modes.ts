import { feedMode } from '../../../src-shared/feeds.ts';
import type { LoadMode, LoadOptions, Transfer } from '../../../src-shared/transfer.ts';
import { useConnector } from '../../parts/connectors.ts';

export type LoadOption = Exclude<keyof LoadOptions, 'mode'>;

export const modes: Record<LoadMode, { label: string; help: string; options: LoadOption[] }> = {
  snapshot: {
    label: 'Snapshot',
    help: 'Replaces each table, structure and rows, with one consistent read of the source.',
    options: [],
  },
  'replace-rows': {
    label: 'Replace rows',
    help: 'Replaces the rows, and keeps the structure of a table that exists.',
    options: [],
  },
  append: { label: 'Append', help: 'Adds the rows to those that are there. Each run adds them again.', options: [] },
  upsert: {
    label: 'Upsert by key',
    help: 'Updates the rows whose key is there, and adds the others.',
    options: ['key'],
  },
  incremental: {
    label: 'Incremental by cursor',
    help: 'Loads the rows added or changed since the last successful run. Changed rows need a key.',
    options: ['cursor', 'key', 'lookBack', 'start'],
  },
  period: {
    label: 'Incremental by period',
    help: 'Loads the rows of a recent period again, such as the last 7 days.',
    options: ['cursor', 'period', 'key'],
  },
  'date-range': {
    label: 'Date range',
    help: "Replaces the destination's rows from the start up to, but not including, the end.",
    options: ['cursor', 'start', 'end'],
  },
};

/** The options of the tables that have none of their own, with the mode that a run would take. */
export function useLoad({ from, load }: Transfer): LoadOptions & { mode: LoadMode } {
  const usual = useConnector(from.connector)?.feed ? feedMode(from.settings) : 'snapshot';
  return { ...load, mode: load?.mode ?? usual };
}

/** The options under another mode, without those that it has no use for. */
export function withMode(load: LoadOptions, mode: LoadMode | undefined, inherited: LoadMode): LoadOptions {
  const { options } = modes[mode ?? inherited];
  return { ...Object.fromEntries(options.map((option) => [option, load[option]])), mode };
}
