import { Button } from '@mantine/core';
import { IconEraser, IconTerminal2 } from '@tabler/icons-react';
import { useInfiniteQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { isActive, type RunSummary } from '../../src-shared/runs.ts';
import { client, trpc } from '../api.ts';
import { Empty } from '../parts/Empty.tsx';
import { place } from '../parts/navigation.ts';
import { notifyProblem } from '../parts/notify.ts';
import { Tabbed } from '../parts/Tabbed.tsx';
import { Workspace } from '../parts/Workspace.tsx';
import { History } from './History.tsx';
import { Info } from './Info.tsx';
import { live } from './live.ts';
import { RunView } from './RunView.tsx';

const historyQuery = trpc.runs.history.infiniteQueryOptions(
  { limit: 100 },
  { getNextPageParam: ({ nextCursor }) => nextCursor },
);

/** What "Clear Status" has put away: the runs up to `upTo` that had ended, and the first lines of one that had not. */
interface Cleared {
  upTo: number;
  run?: number;
  lines?: number;
}

export function ConsoleTab(): ReactNode {
  const { consoleView, run: picked } = place.use((now) => now);
  const [cleared, setCleared] = useState<Cleared>({ upTo: 0 });
  const history = useInfiniteQuery(historyQuery);
  const heard = live.use(({ runs }) => runs);

  const byId = new Map<number, RunSummary>(heard);
  for (const run of history.data?.pages.flatMap((page) => page.runs) ?? [])
    if (!byId.has(run.id) || !isActive(run.status)) byId.set(run.id, run);
  const runs = [...byId.values()].sort((a, b) => b.id - a.id);
  const newest = runs[0]?.id ?? 0;
  const shown = picked ?? (newest > cleared.upTo ? newest : undefined);

  const clear = async (id: number): Promise<void> => {
    const { status, log } = await client.runs.get.query({ id });
    setCleared({ upTo: newest, ...(isActive(status) && { run: id, lines: log.length }) });
    place.change({ run: isActive(status) ? id : undefined });
  };
  const status =
    shown === undefined ? (
      <Empty icon={IconTerminal2} title={newest > 0 ? 'Status is clear' : 'Nothing has run yet'}>
        A run appears here as it happens, whether TRANSFER NOW, the command line or a listener starts it.
      </Empty>
    ) : (
      <RunView key={shown} id={shown} firstLine={cleared.run === shown ? cleared.lines : 0} />
    );

  return (
    <Workspace>
      <History
        runs={runs}
        shown={shown}
        error={history.error}
        onPick={(run) => {
          setCleared({ upTo: cleared.upTo });
          place.change({ run, consoleView: 'Status' });
        }}
        onMore={history.hasNextPage ? () => void history.fetchNextPage() : undefined}
      />
      <Tabbed
        label="Console"
        value={consoleView}
        onChange={(view) => place.change({ consoleView: view as typeof consoleView })}
        tabs={[
          { label: 'Status', content: status },
          { label: 'Info', content: <Info /> },
        ]}
        actions={
          <Button
            variant="default"
            leftSection={<IconEraser size={16} />}
            disabled={shown === undefined}
            onClick={() => shown !== undefined && void clear(shown).catch(notifyProblem)}
          >
            Clear Status
          </Button>
        }
      />
    </Workspace>
  );
}
