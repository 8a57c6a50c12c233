import type { Listing, Snapshot, SnapshotRequest, Source } from '../../../engine/source.ts';
import type { ServerSession, Sessions } from './sessions.ts';

/** Opens a source that lists its tables and takes its snapshot on one session. `vet` may refuse that session. */
export async function sourceOn<Session extends ServerSession & { fingerprint: string }>(
  sessions: Sessions<Session>,
  dialect: string,
  list: (session: Session) => Promise<Listing>,
  snapshot: (session: Session, request: SnapshotRequest) => Promise<Snapshot>,
  vet?: (session: Session) => void,
): Promise<Source> {
  const session = await sessions.start((first) => {
    vet?.(first);
    return first;
  });
  return {
    dialect,
    fingerprint: session.fingerprint,
    runsSql: true,
    list: () => list(session),
    snapshot: (request) => snapshot(session, request),
    close: () => sessions.stop(),
  };
}
