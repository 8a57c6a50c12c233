import { randomUUID } from 'node:crypto';
import type { Knex } from 'knex';

/** Each step takes the store's format up by one. A released step never changes. */
const steps: ((db: Knex) => Promise<void>)[] = [
  async (db: Knex): Promise<void> => {
    await db.schema
      .createTable('runs', (table) => {
        table.increments('id');
        table.text('definition').index();
        table.text('status').notNullable().index();
        table.text('destination').notNullable();
        table.text('process');
        table.text('request');
        table.text('job');
        table.text('occasion').unique();
        table.integer('version').notNullable().defaultTo(0);
        table.text('ended_at').index();
        table.boolean('unreported').notNullable().defaultTo(false).index();
        table.boolean('cancel_requested').notNullable().defaultTo(false);
        table.text('summary').notNullable();
        table.text('repeat');
        table.text('tables').notNullable();
        table.text('result');
      })
      .createTable('run_log', (table) => {
        table.integer('run').notNullable().references('runs.id').onDelete('CASCADE');
        table.integer('index').notNullable();
        table.text('at').notNullable();
        table.text('message').notNullable();
        table.primary(['run', 'index']);
      })
      .createTable('definitions', (table) => {
        table.text('name').primary();
        table.boolean('password_required').notNullable();
        table.text('summary').notNullable();
        table.text('transfer').notNullable();
        table.integer('last_run').references('runs.id').onDelete('SET NULL').index();
      })
      .createTable('schedules', (table) => {
        table.text('definition').primary().references('definitions.name').onDelete('CASCADE');
        table.text('body').notNullable();
        table.text('due').index();
      })
      .createTable('users', (table) => {
        table.text('name').primary();
        table.text('hash').notNullable();
        table.boolean('ad_hoc').notNullable();
      })
      .createTable('access', (table) => {
        table.text('user').notNullable().references('users.name').onDelete('CASCADE');
        table.text('definition').notNullable().references('definitions.name').onDelete('CASCADE').index();
        table.primary(['user', 'definition']);
      })
      .createTable('data_sources', (table) => {
        table.text('name').primary();
        table.text('body').notNullable();
      })
      .createTable('agents', (table) => {
        table.text('code').primary();
        table.text('name').notNullable().unique();
        table.text('key');
        table.text('body').notNullable();
      })
      .createTable('agent_instances', (table) => {
        table.text('agent').notNullable().references('agents.code').onDelete('CASCADE');
        for (const name of ['id', 'host', 'version', 'public_key', 'last_seen', 'online_until'])
          table.text(name).notNullable();
        table.text('health');
        table.primary(['agent', 'id']);
      })
      .createTable('agent_jobs', (table) => {
        table.text('id').primary();
        table.text('agent').notNullable().references('agents.code').onDelete('CASCADE');
        for (const name of ['source', 'ticket', 'queued_at', 'expires']) table.text(name).notNullable();
        table.text('node');
      })
      .createTable('workspaces', (table) => {
        table.text('name').primary();
        table.text('body').notNullable();
        table.text('hash');
      })
      .createTable('shares', (table) => {
        table.text('definition').primary().references('definitions.name').onDelete('CASCADE');
        table.text('workspace').notNullable().references('workspaces.name');
        table.text('loaded').notNullable();
      })
      .createTable('settings', (table) => {
        table.text('name').primary();
        table.text('body').notNullable();
      });
  },
  async (db: Knex): Promise<void> => {
    await db.schema
      .alterTable('users', (table) => void table.text('id').unique())
      .alterTable('shares', (table) => void table.text('new_columns').notNullable().defaultTo('[]'));
    for (const name of await db('users').pluck<string[]>('name'))
      await db('users').where({ name }).update({ id: randomUUID() });

    await db.schema
      .alterTable('definitions', (table) => void table.text('id'))
      .createTable('used_names', (table) => void table.text('name').primary())
      .createTable('secret_variables', (table) => {
        table.text('definition').primary().references('definitions.name').onDelete('CASCADE');
        table.text('body').notNullable();
      })
      .createTable('connections', (table) => {
        table.text('name').primary();
        table.text('endpoint').notNullable();
      })
      .createTable('definition_runs', (table) => {
        table.integer('run').primary().references('runs.id').onDelete('CASCADE');
        table.text('definition').notNullable().references('definitions.name').onDelete('CASCADE').index();
      });
    await db.raw(
      'insert into definition_runs select id, definition from runs where definition in (select name from definitions)',
    );
    await db.raw(
      'insert into used_names select name from definitions union select definition from runs where definition is not null',
    );
    // Run Again takes a definition as it is by then, so a run's copy of it would only keep old passwords.
    const copies = db('runs').whereNotNull('definition').where('repeat', 'like', '%"transfer"%');
    for (const { id, repeat } of await copies.select<{ id: number; repeat: string }[]>('id', 'repeat'))
      await db('runs')
        .where({ id })
        .update({ repeat: JSON.stringify({ ...(JSON.parse(repeat) as object), transfer: undefined }) });
  },
];

export const FORMAT = steps.length;

export const migrationSource: Knex.MigrationSource<(typeof steps)[number]> = {
  getMigrations: () => Promise.resolve(steps),
  getMigrationName: (step) => `format-${steps.indexOf(step) + 1}`,
  getMigration: (up) => Promise.resolve({ up, down: () => Promise.reject(new Error('A store never goes back.')) }),
};
