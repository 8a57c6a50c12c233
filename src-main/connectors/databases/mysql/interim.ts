/**
 * Foreign keys and triggers have names that are unique in their database, so those of a staged table go by an
 * interim name until the table that it replaces is gone. All that is left to do after a swap can be read from the
 * catalog, so the next run finishes it if this one dies.
 */
import type { ForeignKey, TableRef } from '../../../../src-shared/schema.ts';
import { legalName } from '../../../engine/names.ts';
import type { RefusedObject } from '../../../engine/objects/contract.ts';
import { JOURNAL_TABLE } from '../../kit/sql/journal.ts';
import { foreignKeySql } from '../../kit/sql/keys.ts';
import type { Sparing } from '../../kit/sql/lifecycle/kept-staging.ts';
import { STAGING_PREFIX } from '../../kit/sql/staging.ts';
import { listForeignKeys, listNames } from './catalog.ts';
import { NAME_LIMIT, dialect, quoted, textLiteral } from './dialect.ts';
import { playJournal } from './journal.ts';
import { finishObjects, isPending, whileLocked } from './objects/pending.ts';
import { accountSql } from './objects/text.ts';
import { dropRetired, dropSql, isRetired } from './retired.ts';
import type { Server } from './server.ts';
import type { MySession } from './session.ts';
import { freeNames } from './shelf.ts';

const INTERIM = '_dp_';

export function interimName(name: string): string {
  return legalName(INTERIM + name, NAME_LIMIT);
}

/** The name that a key or a trigger gets back. One that was too long for its interim name ends in a hash. */
export function finalName(interim: string): string {
  return interim.slice(INTERIM.length);
}

/** A check keeps the name under which it was staged, so it takes turns between two. */
export function otherCheckName(name: string): string {
  return name.endsWith('_') ? name.slice(0, -1) : `${name.slice(0, 63)}_`;
}

/** The session has foreign_key_checks off, so the server changes its catalog and reads no rows. */
export function addKeySql(key: ForeignKey, name: string, parent: TableRef): string {
  // MariaDB lists a key without an action as RESTRICT, and MySQL as NO ACTION. So each is told only of the other.
  const action = (event: string, what: ForeignKey['onDelete']): string => {
    const only = { RESTRICT: '!80000', 'NO ACTION': 'M!' }[what as string];
    return only ? `/*${only} ON ${event} ${what} */` : `ON ${event} ${what}`;
  };
  const plain = foreignKeySql(
    dialect,
    { ...key, name, onDelete: 'NO ACTION', onUpdate: 'NO ACTION' },
    dialect.table(parent),
  );
  return `ADD ${plain} ${action('DELETE', key.onDelete)} ${action('UPDATE', key.onUpdate)}`;
}

export interface Trigger {
  name: string;
  table: string;
  timing: string;
  body: string;
  definer: string;
  mode: string;
}

export function listTriggers(session: MySession): Promise<Trigger[]> {
  return session.rows<Trigger>(`
    SELECT trigger_name AS name, event_object_table AS \`table\`, concat(action_timing, ' ', event_manipulation) AS timing,
      action_statement AS body, definer AS definer, sql_mode AS mode
    FROM information_schema.triggers WHERE event_object_schema = database() ORDER BY action_order`);
}

/** A trigger keeps its definer, whose rights it runs with, and the mode that it was written for. */
export async function copyTrigger(
  session: MySession,
  { timing, body, definer, mode }: Trigger,
  name: string,
  table: string,
): Promise<void> {
  await session.run(`SET @mode = @@sql_mode, sql_mode = ${textLiteral(mode)}`);
  try {
    await session.run(
      `CREATE DEFINER = ${accountSql(definer)} TRIGGER ${quoted(name)} ${timing} ON ${quoted(table)} FOR EACH ROW ${body}`,
    );
  } finally {
    await session.run('SET sql_mode = @mode');
  }
}

/**
 * Finishes or undoes an interrupted swap, drops the staging that is not spared, and gives keys and triggers their own names. `removed` are
 * the tables that the swap took away for good. Gives the tables that other databases turned out to refer to, and the
 * objects that the server refused. Without `removed`, the swap is another run's.
 */
export async function settle(
  session: MySession,
  server: Server,
  waitSeconds: number,
  spares: Sparing,
  removed?: string[],
): Promise<{ referred: string[]; refused: RefusedObject[] }> {
  const isLeftover = (name: string): boolean => name.startsWith(STAGING_PREFIX);
  let leftovers = (await listNames(session, `SET lock_wait_timeout = ${waitSeconds}`)).filter(isLeftover);
  if (leftovers.length === 0) return { referred: [], refused: [] };
  if (leftovers.includes(JOURNAL_TABLE)) {
    await playJournal(session, server);
    leftovers = (await listNames(session)).filter(isLeftover);
  }
  const spared = spares(leftovers.map((name) => ({ name, sql: quoted(name) })));
  if (spared.size > 0) await freeNames(session, server, [...spared]);
  leftovers = leftovers.filter((name) => !spared.has(name));
  const allKeys = await listForeignKeys(session);
  const keys = allKeys.filter(({ table }) => !isLeftover(table));
  for (const { table, name } of keys.filter(({ parent }) => !parent.schema && isLeftover(parent.name))) {
    await session.run(`ALTER TABLE ${quoted(table)} DROP FOREIGN KEY ${quoted(name)}`);
  }

  // One leftover stays to the end, as the sign that there is more to do.
  const marker = `${STAGING_PREFIX}end`;
  await session.run(
    `CREATE TABLE IF NOT EXISTS ${quoted(marker)} (id int PRIMARY KEY)`,
    dropSql(leftovers.filter((name) => name !== marker && !isRetired(name) && !isPending(name))),
  );
  const referred = await dropRetired(session, server, leftovers.filter(isRetired), allKeys, removed ?? []);
  const refused = await finishObjects(session, server, leftovers, removed === undefined);

  await session.attemptEach(
    keys
      .filter(({ name, parent }) => name.startsWith(INTERIM) && !isLeftover(parent.name))
      .map((key) => {
        const add = addKeySql(key, finalName(key.name), key.parent);
        return `ALTER TABLE ${quoted(key.table)} DROP FOREIGN KEY ${quoted(key.name)}, ${add}`;
      }),
  );
  const triggers = await listTriggers(session);
  for (const trigger of triggers.filter(({ name }) => name.startsWith(INTERIM))) {
    const name = finalName(trigger.name);
    await whileLocked(session, trigger.table, async () => {
      if (!triggers.some((other) => other.name === name)) await copyTrigger(session, trigger, name, trigger.table);
      await session.run(`DROP TRIGGER ${quoted(trigger.name)}`);
    });
  }
  await session.run(`DROP TABLE ${quoted(marker)}`);
  return { referred, refused };
}
