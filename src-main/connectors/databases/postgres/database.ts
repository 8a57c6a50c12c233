/** Creates and drops a destination's database, from the initial one. */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import type { Sessions } from '../../kit/sql/sessions.ts';
import { NAME_LIMIT } from './dialect.ts';
import type { Settings } from './index.ts';
import { PgSession, sqlState } from './session.ts';

export function connectInitial(settings: Settings): Promise<PgSession> {
  return PgSession.connect(settings, settings.initialDatabase ?? 'postgres');
}

/** Resolves to false if someone else made it first. */
export async function createDatabase(sessions: Sessions<PgSession>, settings: Settings): Promise<boolean> {
  const { database } = settings;
  if (Buffer.byteLength(database) > NAME_LIMIT.length)
    throw new DataPortalError('usage', `PostgreSQL takes a database name of at most ${NAME_LIMIT.length} bytes.`);
  const session = await sessions.open(() => connectInitial(settings));
  try {
    // Only UTF-8 holds all text. The server's own template is used wherever it has that encoding.
    const isUtf8 = "SELECT encoding = pg_char_to_encoding('UTF8') FROM pg_database WHERE datname = 'template1'";
    const options = (await session.holds(isUtf8))
      ? ''
      : "TEMPLATE template0 ENCODING 'UTF8' LC_COLLATE 'C' LC_CTYPE 'C'";
    await session.run(`CREATE DATABASE ${doubleQuoted(database)} ${options}`);
    return true;
  } catch (error) {
    if (['42P04', '23505'].includes(sqlState(error))) return false;
    throw error;
  } finally {
    sessions.end(session);
  }
}

/** The server refuses while anyone is connected to it. Never throws. */
export function dropDatabase(sessions: Sessions<PgSession>, settings: Settings): Promise<void> {
  return sessions.aside(
    (session) => session.run(`DROP DATABASE ${doubleQuoted(settings.database)}`),
    () => connectInitial(settings),
  );
}
