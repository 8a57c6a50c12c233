import { feedMode } from '../../src-shared/feeds.ts';
import { type LoadMode, type LoadOptions, modeOptions, type Transfer } from '../../src-shared/transfer.ts';
import { useConnector } from './connectors.ts';

export const modes: Record<LoadMode, { label: string; help: string }> = {
  snapshot: {
    label: 'Snapshot',
    help: 'Replaces each table, structure and rows, with one consistent read of the source.',
  },
  sync: {
    label: 'Sync',
    help: 'Makes each table equal to the source, deletions included, and writes only the rows that differ.',
  },
  'replace-rows': {
    label: 'Replace rows',
    help: 'Replaces the rows, and keeps the structure of a table that exists.',
  },
  append: { label: 'Append', help: 'Adds the rows to those that are there. Each run adds them again.' },
  upsert: { label: 'Upsert by key', help: 'Updates the rows whose key is there, and adds the others.' },
  incremental: {
    label: 'Incremental by cursor',
    help: 'Loads the rows added or changed since the last successful run. Changed rows need a key.',
  },
  period: {
    label: 'Incremental by period',
    help: 'Loads the rows of a recent period again, such as the last 7 days.',
  },
  'date-range': {
    label: 'Date range',
    help: "Replaces the destination's rows from the start up to, but not including, the end.",
  },
};

/** The options of the tables that have none of their own, with the mode that a run would take. */
export function useLoad({ from, load }: Transfer): LoadOptions & { mode: LoadMode } {
  const usual = useConnector(from.connector)?.feed ? feedMode(from.settings) : 'snapshot';
  return { ...load, mode: load?.mode ?? usual };
}

/** The options under another mode, without those that it has no use for. */
export function withMode(load: LoadOptions, mode: LoadMode | undefined, inherited: LoadMode): LoadOptions {
  const options = modeOptions[mode ?? inherited];
  return { ...Object.fromEntries(options.map((option) => [option, load[option]])), mode };
}

export const WITHOUT_LOG = { fromLog: undefined, follow: undefined, maxLogGigabytes: undefined };
