/** The sessions that load and index a destination's staging, beside its control session. */
import { availableParallelism } from 'node:os';
import { isLoopback } from '../../../../src-shared/server.ts';
import { splitHost } from '../../kit/server-fields.ts';
import type { Dialect } from '../../kit/sql/dialect.ts';
import { type Lender, type Sessions, Pool } from '../../kit/sql/sessions.ts';
import type { Settings } from './index.ts';
import { DEFAULT_PORT } from './port.ts';
import type { PgSession } from './session.ts';
import type { Configuration } from './setup.ts';

export interface Workers extends Lender<PgSession> {
  dialect: Dialect;
  /** The server's cores, where they are known. */
  cores?: number;
}

export const MONEY = { lc_monetary: 'C' };

/**
 * The final commit waits for the log, which then holds all that the workers wrote. An index that was just built lies in
 * order, and told so, the server checks a foreign key by merging two of them, four times as fast as by hashing.
 */
const WORKER_CONFIGURATION: Configuration = {
  ...MONEY,
  synchronous_commit: 'off',
  row_security: 'off',
  random_page_cost: '1',
  cpu_index_tuple_cost: '0.001',
  maintenance_work_mem: {
    sql: "CASE WHEN pg_size_bytes(current_setting('maintenance_work_mem')) < 2 ^ 27 THEN '128MB' END",
  },
};

export function workersOn(sessions: Sessions<PgSession>, size: number, dialect: Dialect, settings: Settings): Workers {
  const pool = new Pool(size, async () => {
    const session = await sessions.open();
    await session.configure(WORKER_CONFIGURATION);
    return session;
  });
  const isHere = settings.ssh === undefined && isLoopback(splitHost(settings.host, DEFAULT_PORT).host);
  return { dialect, sessions, pool, cores: isHere ? availableParallelism() : undefined };
}
