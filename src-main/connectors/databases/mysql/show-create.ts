/** SHOW CREATE has what information_schema lacks or garbles, but only for one object at a time. */
import { isKind } from '../../../../src-shared/errors.ts';
import { inGroups } from '../../kit/sql/rounds.ts';
import { quoted } from './dialect.ts';
import type { Server } from './server.ts';
import type { MySession } from './session.ts';

const STATEMENTS_AT_ONCE = 200;

/** The answer's fields by their names, as the bytes that the server has stored. */
export type Shown = Record<string, Buffer | null | undefined>;

async function answers(session: MySession, sql: string): Promise<unknown[]> {
  return (await session.query<unknown[]>({ sql, typeCast: (field) => field.buffer() })).result;
}

/** Undefined where the login may not see the object, or it has gone meanwhile. */
function answerOf(session: MySession, sql: string): Promise<Shown | undefined> {
  return answers(session, sql).then(
    ([row]) => row as Shown,
    (error: unknown) =>
      isKind(error, 'privilege', 'not-found', 'failed') && !session.closed ? undefined : Promise.reject(error as Error),
  );
}

/** Each object's answer, in order. MariaDB gives many in one round trip, unless it refuses one of them. */
export async function showCreate(
  session: MySession,
  { isMariaDb }: Server,
  objects: { kind: string; name: string }[],
  results: 'binary' | 'utf8mb4' = 'binary',
): Promise<(Shown | undefined)[]> {
  if (objects.length === 0) return [];
  const statements = objects.map(({ kind, name }) => `SHOW CREATE ${kind.toUpperCase()} ${quoted(name)}`);
  const shown: (Shown | undefined)[] = [];
  await session.run(`SET character_set_results = ${results}, sql_quote_show_create = 1`);
  try {
    for (const some of inGroups(statements, STATEMENTS_AT_ONCE)) {
      const block = `BEGIN NOT ATOMIC ${some.join('; ')}; END`;
      const all = isMariaDb ? await answers(session, block).catch(() => undefined) : undefined;
      for (const [place, sql] of some.entries())
        shown.push(all ? (all[place] as Shown[])[0] : await answerOf(session, sql));
    }
  } finally {
    if (!session.closed) await session.run('SET character_set_results = utf8mb4');
  }
  return shown;
}
