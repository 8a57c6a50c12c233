import type { Knex } from 'knex';
import type pg from 'pg';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { readFormat, upgrade } from '../database.ts';
import type { Presence } from '../presence.ts';
import { connectOne, connectPool, SCHEMA, type StoreServer } from './connection.ts';
import { connectionPresence } from './presence.ts';

export interface SharedDatabase {
  db: Knex;
  presence: Presence;
  /** Runs `work` on a connection of its own, while no other process is creating or upgrading tables. */
  setUp<T>(work: (client: pg.Client) => Promise<T>): Promise<T>;
}

/** The phrase that every machine of a shared store has. */
export function sharedPhrase(): string {
  if (process.env.DATAPORTAL_KEY) return process.env.DATAPORTAL_KEY;
  const advice = 'Set it to one long random text, the same on every machine';
  throw new DataPortalError('usage', `A PostgreSQL store needs DATAPORTAL_KEY. ${advice}.`);
}

async function setUp<T>(server: StoreServer, work: (client: pg.Client) => Promise<T>): Promise<T> {
  let client: pg.Client | undefined;
  try {
    client = await connectOne(server);
    await client.query(`select pg_advisory_lock(hashtext('dataportal store'))`);
    return await work(client);
  } catch (error) {
    throw server.explain(error);
  } finally {
    await client?.end();
  }
}

/** Opens the store in a PostgreSQL database, creating or upgrading its schema. Any number may do so at once. */
export async function openPostgres(server: StoreServer): Promise<SharedDatabase> {
  sharedPhrase();
  const db = connectPool(server);
  try {
    await setUp(server, async () => {
      const tables = await db('pg_tables').where({ schemaname: SCHEMA }).pluck<string[]>('tablename');
      const format = await readFormat(db, tables, server.place);
      if (format === 0) await db.schema.createSchemaIfNotExists(SCHEMA);
      await upgrade(db, format);
    });
  } catch (error) {
    await db.destroy();
    throw error;
  }
  return { db, presence: connectionPresence(db, server), setUp: (work) => setUp(server, work) };
}
