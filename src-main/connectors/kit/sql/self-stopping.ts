import { Sessions, type ServerSession } from './sessions.ts';

/** For a driver that stops a session's statement when it closes the session, so that there is never one to kill. */
export function selfStopping<Session extends ServerSession>(
  connect: () => Promise<Session>,
  signal: AbortSignal,
): Sessions<Session> {
  const kill = (): Promise<void> => Promise.resolve();
  return new Sessions(connect, kill, signal);
}
