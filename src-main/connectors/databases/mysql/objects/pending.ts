/**
 * Most objects cannot be renamed into place, so what is to be done to them is written down in a table first. That
 * table gets its name in the swap's RENAME. Whoever finds it does the work, each step of which can be done twice.
 */
import { z } from 'zod';
import { databaseObjectSchema, objectKey, objectRefSchema } from '../../../../../src-shared/database-objects.ts';
import type { RefusedObject } from '../../../../engine/objects/contract.ts';
import { withUsers } from '../../../../engine/objects/graph.ts';
import { inGroups } from '../../../kit/sql/rounds.ts';
import { STAGING_PREFIX } from '../../../kit/sql/staging.ts';
import { quoted, textLiteral } from '../dialect.ts';
import type { Server } from '../server.ts';
import type { MySession } from '../session.ts';
import { create, drop, refusalIn, replace } from './make.ts';

/** The work that follows a swap, and the triggers to put back after a load, whether or not that was committed. */
export const [PENDING_OBJECTS, PENDING_TRIGGERS] = [`${STAGING_PREFIX}objects`, `${STAGING_PREFIX}triggers`];
/** Ends the name of a view in staging, which DROP TABLE leaves alone. */
export const VIEW_ENDING = '_view';

const stepSchema = z.discriminatedUnion('action', [
  z.object({ action: z.literal('drop'), object: objectRefSchema }),
  z.object({
    action: z.literal(['create', 'replace']),
    object: databaseObjectSchema,
    previous: databaseObjectSchema.optional(),
    /** The trigger that has stood in for this one since the swap. */
    interim: z.string().optional(),
  }),
  /** A statement of its own. A refusal is reported only where it has an `object`. */
  z.object({ action: z.literal('run'), object: objectRefSchema.optional(), sql: z.string() }),
  /** Sets the database's collation, which a routine's variables take when it is made. */
  z.object({ action: z.literal('collate'), collation: z.string() }),
]);
export type Step = z.infer<typeof stepSchema>;

/** Makes a table that holds the steps. It has them all, or does not exist, by the time that it has a pending name. */
export async function writeSteps(session: MySession, name: string, steps: Step[]): Promise<void> {
  const table = quoted(name);
  await session.run(
    `CREATE TABLE ${table} (id int PRIMARY KEY, entry longtext NOT NULL) ENGINE = InnoDB CHARSET = utf8mb4`,
  );
  const rows = steps.map((step, id) => `(${id}, ${textLiteral(JSON.stringify(step))})`);
  for (const some of inGroups(rows, 20)) await session.run(`INSERT INTO ${table} VALUES ${some.join(', ')}`);
}

/** Under the lock, no write meets a trigger twice or misses it. Without the privilege for the lock, one may. */
export async function whileLocked<Result>(
  session: MySession,
  table: string,
  work: () => Promise<Result>,
): Promise<Result> {
  await refusalIn(session.run(`LOCK TABLES ${quoted(table)} WRITE`));
  try {
    return await work();
  } finally {
    if (!session.closed) await session.run('UNLOCK TABLES');
  }
}

async function perform(
  session: MySession,
  server: Server,
  step: Step,
  isResumed: boolean,
): Promise<string | undefined> {
  if (step.action === 'collate') return refusalIn(session.run(`ALTER DATABASE COLLATE ${quoted(step.collation)}`));
  if (step.action === 'run') return refusalIn(session.run(step.sql));
  if (step.action === 'drop') return drop(session, step.object);
  const { action, object, previous, interim } = step;
  if (object.table) {
    return whileLocked(session, object.table.name, async () => {
      if (interim === undefined) return replace(session, server, object, previous);
      const refusal = (await drop(session, object)) ?? (await create(session, server, object));
      await drop(session, { kind: 'trigger', name: interim });
      return refusal;
    });
  }
  if (action === 'replace') return replace(session, server, object, previous);
  const refusal = await create(session, server, object);
  return isResumed && refusal?.includes('already exists') ? undefined : refusal;
}

/** A new object that uses one which the server refused to create is left out too. */
async function performAll(
  session: MySession,
  server: Server,
  steps: Step[],
  isResumed: boolean,
): Promise<RefusedObject[]> {
  const refused = new Map<string, RefusedObject>();
  for (const [at, step] of steps.entries()) {
    const isLeftOut = step.action === 'create' && refused.has(objectKey(step.object));
    if (isLeftOut && step.interim) await drop(session, { kind: 'trigger', name: step.interim });
    const reason = isLeftOut ? undefined : await perform(session, server, step, isResumed);
    if (reason === undefined || step.action === 'collate' || !step.object) continue;
    const later = steps.slice(at + 1).flatMap((each) => (each.action === 'create' ? each.object : []));
    for (const each of withUsers([{ object: step.object, reason }], step.action === 'create' ? later : []))
      if (!refused.has(objectKey(each.object))) refused.set(objectKey(each.object), each);
  }
  return [...refused.values()];
}

export function isPending(name: string): boolean {
  return name === PENDING_OBJECTS || name === PENDING_TRIGGERS || name.endsWith(VIEW_ENDING);
}

/** Does what the pending tables among staging's `leftovers` say, and drops them. Gives what the server refused. */
export async function finishObjects(
  session: MySession,
  server: Server,
  leftovers: string[],
  isResumed: boolean,
): Promise<RefusedObject[]> {
  const refused: RefusedObject[] = [];
  for (const name of [PENDING_TRIGGERS, PENDING_OBJECTS].filter((each) => leftovers.includes(each))) {
    const entries = await session.texts(`SELECT entry FROM ${quoted(name)} ORDER BY id`);
    const steps = entries.map((entry) => stepSchema.parse(JSON.parse(entry)));
    refused.push(...(await performAll(session, server, steps, isResumed)));
    await session.run(`DROP TABLE ${quoted(name)}`);
  }
  await session.run(
    leftovers.filter((name) => name.endsWith(VIEW_ENDING)).map((name) => `DROP VIEW IF EXISTS ${quoted(name)}`),
  );
  return refused;
}
