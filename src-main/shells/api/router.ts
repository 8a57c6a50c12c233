import { agentsRouter } from './routers/agents.ts';
import { connectionsRouter } from './routers/connections.ts';
import { connectorsRouter } from './routers/connectors.ts';
import { definitionsRouter } from './routers/definitions.ts';
import { feedsRouter } from './routers/feeds.ts';
import { listenersRouter } from './routers/listeners.ts';
import { overviewRouter } from './routers/overview.ts';
import { portalRouter } from './routers/portal.ts';
import { runsRouter } from './routers/runs.ts';
import { sampleRouter } from './routers/sample.ts';
import { schedulesRouter } from './routers/schedules.ts';
import { sharesRouter } from './routers/shares.ts';
import { transferRouter } from './routers/transfer.ts';
import { usersRouter } from './routers/users.ts';
import { router } from './trpc.ts';

/** All that the window can call. src-shared/api.ts says how. */
export const appRouter = router({
  connectors: connectorsRouter,
  connections: connectionsRouter,
  transfer: transferRouter,
  runs: runsRouter,
  overview: overviewRouter,
  definitions: definitionsRouter,
  feeds: feedsRouter,
  users: usersRouter,
  sample: sampleRouter,
  schedules: schedulesRouter,
  listeners: listenersRouter,
  portal: portalRouter,
  agents: agentsRouter,
  shares: sharesRouter,
});

export type AppRouter = typeof appRouter;
