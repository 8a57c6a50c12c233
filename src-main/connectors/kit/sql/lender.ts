import type { Pool, ServerSession, Sessions } from './sessions.ts';

/** A pool, and the sessions that it draws from. */
export interface Lender<Session extends ServerSession> {
  sessions: Sessions<Session>;
  pool: Pool<Session>;
}

/** Borrows a session for a load. A failure leaves it in no known state, so it is then ended. */
export function useOrEnd<Session extends ServerSession, Result>(
  { sessions, pool }: Lender<Session>,
  work: (session: Session) => Promise<Result>,
): Promise<Result> {
  return pool.use((session) =>
    work(session).catch((error: unknown) => {
      sessions.end(session);
      throw error;
    }),
  );
}
