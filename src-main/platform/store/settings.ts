import type { Knex } from 'knex';
import type { z } from 'zod';
import { present } from '../../../src-shared/objects.ts';
import { validate } from '../../../src-shared/validate.ts';
import { write } from './database.ts';
import type { Sealed, Vault } from './vault.ts';

/**
 * A group of settings, declared where it is used. Every field is optional or has a default.
 *
 * @example
 * const ssl = { name: 'listener.ssl', schema, secrets: ['keystorePassword'] } satisfies Setting<typeof schema>;
 */
export interface Setting<Schema extends z.ZodObject> {
  name: string;
  schema: Schema;
  /** The fields that are encrypted, and that `view` leaves out. */
  secrets?: readonly (keyof Schema['shape'] & string)[];
}

async function read(db: Knex, name: string): Promise<Sealed<unknown>> {
  const row = await db<{ name: string; body: string }>('settings').where({ name }).first();
  return row ? (JSON.parse(row.body) as Sealed<unknown>) : { plain: {}, secrets: {} };
}

export class Settings {
  constructor(
    private readonly db: Knex,
    private readonly vault: Vault,
  ) {}

  /** With secrets. Before the first `update`, the schema's defaults. */
  async get<Schema extends z.ZodObject>({ name, schema }: Setting<Schema>): Promise<z.output<Schema>> {
    return validate(schema, await this.vault.open(await read(this.db, name)), `The stored setting "${name}"`);
  }

  /** Without secrets, but with the names of those that are set. */
  async view<Schema extends z.ZodObject>({
    name,
    schema,
  }: Setting<Schema>): Promise<{ values: z.output<Schema>; storedSecrets: string[] }> {
    const { plain, secrets } = await read(this.db, name);
    return { values: validate(schema, plain, `The stored setting "${name}"`), storedSecrets: Object.keys(secrets) };
  }

  /** Stores a group's first values. Of several processes that try, the first wins and the others change nothing. */
  async establish<Schema extends z.ZodObject>(
    { name, secrets = [] }: Setting<Schema>,
    values: z.input<Schema>,
  ): Promise<void> {
    const body = JSON.stringify(await this.vault.seal<unknown>(values, secrets));
    await this.db('settings').insert({ name, body }).onConflict('name').ignore();
  }

  /** Changes the given fields. One that is absent or undefined stays; an empty secret is removed. */
  async update<Schema extends z.ZodObject>(setting: Setting<Schema>, changes: Partial<z.input<Schema>>): Promise<void> {
    const { name, schema, secrets = [] } = setting;
    const given = present(changes);
    const sealed = await this.vault.seal<unknown>(given, secrets);
    await write(this.db, async (db) => {
      const stored = await read(db, name);
      validate(schema, { ...stored.plain, ...given }, 'The setting');
      const kept = Object.fromEntries(Object.entries(stored.secrets).filter(([field]) => !(field in given)));
      const body = { plain: { ...stored.plain, ...sealed.plain }, secrets: { ...kept, ...sealed.secrets } };
      await db('settings')
        .insert({ name, body: JSON.stringify(body) })
        .onConflict('name')
        .merge();
    });
  }
}
