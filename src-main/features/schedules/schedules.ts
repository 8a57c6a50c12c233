import type { Knex } from 'knex';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { differ, pruned } from '../../../src-shared/objects.ts';
import type { Schedule, ScheduleWarnings } from '../../../src-shared/schedules.ts';
import { write } from '../../platform/store/database.ts';
import type { Vault } from '../../platform/store/vault.ts';
import { requireAll } from '../definitions/index.ts';
import type { RunStore } from '../runs/index.ts';

/** Without its webhook, whose URL is a secret. */
export interface StoredSchedule extends Omit<Schedule, 'webhook'> {
  definition: string;
  webhookHost?: string;
  warnings?: ScheduleWarnings;
  /** When it fires next, in ISO 8601. Null while it is paused, or when no time is left. */
  due: string | null;
}

interface Row {
  definition: string;
  body: string;
  due: string | null;
}

type Body = Omit<StoredSchedule, 'definition' | 'due'> & { secrets: Record<string, string> };

function toSchedule({ definition, body, due }: Row): StoredSchedule {
  const { when, timeZone, catchUp, paused, values, webhookHost, warnings } = JSON.parse(body) as Body;
  return { definition, when, timeZone, catchUp, paused, values, webhookHost, warnings, due };
}

async function readBody(db: Knex, definition: string): Promise<Body | undefined> {
  const row = await db<Row>('schedules').where({ definition }).first();
  return row && (JSON.parse(row.body) as Body);
}

export interface ScheduleStore extends RunStore {
  schedules: Schedules;
}

/** At most one for each definition, and gone with it. */
export class Schedules {
  constructor(
    private readonly db: Knex,
    private readonly vault: Vault,
  ) {}

  /** The same, as part of a transaction. */
  within(transaction: Knex): Schedules {
    return new Schedules(transaction, this.vault);
  }

  /** By definition. With `dueBy`, only those whose time has come by then. */
  async list(dueBy?: Date): Promise<StoredSchedule[]> {
    const query = this.db<Row>('schedules').orderBy('definition');
    return (await (dueBy ? query.where('due', '<=', dueBy.toISOString()) : query)).map(toSchedule);
  }

  async find(definition: string): Promise<StoredSchedule | undefined> {
    const row = await this.db<Row>('schedules').where({ definition }).first();
    return row && toSchedule(row);
  }

  /** A webhook that is left out stays, and an empty one is removed. */
  async save(definition: string, { webhook, ...rest }: Schedule, due: Date | undefined): Promise<void> {
    const { secrets } = await this.vault.seal({ webhook }, ['webhook']);
    const given = { secrets, webhookHost: webhook ? new URL(webhook).host : undefined };
    await write(this.db, async (db) => {
      await requireAll(db, 'definitions', [definition]);
      const before = await readBody(db, definition);
      const { secrets, webhookHost } = (webhook === undefined && before) || given;
      const warnings = pruned({ ...before?.warnings, ...(webhook !== undefined && { webhook: undefined }) });
      const body = JSON.stringify({ ...rest, secrets, webhookHost, warnings } satisfies Body);
      await db('schedules')
        .insert({ definition, body, due: due?.toISOString() ?? null })
        .onConflict('definition')
        .merge();
    });
  }

  /** Sets the next time, unless another process or an edit has changed it since `schedule` was read. */
  async advance({ definition, due }: StoredSchedule, next: Date | undefined): Promise<void> {
    await this.db('schedules')
      .where({ definition, due })
      .update({ due: next?.toISOString() ?? null });
  }

  /** Sets the given warnings, and removes those that are given as undefined. */
  warn(definition: string, changes: ScheduleWarnings): Promise<void> {
    return write(this.db, async (db) => {
      const before = await readBody(db, definition);
      const warnings = pruned({ ...before?.warnings, ...changes });
      if (!before || !differ(warnings, before.warnings)) return;
      await db('schedules')
        .where({ definition })
        .update({ body: JSON.stringify({ ...before, warnings } satisfies Body) });
    });
  }

  dismissWarnings(definition: string): Promise<void> {
    return this.warn(definition, { missed: undefined, webhook: undefined });
  }

  async webhook(definition: string): Promise<string | undefined> {
    const secrets = (await readBody(this.db, definition))?.secrets ?? {};
    return (await this.vault.open<string>({ plain: {}, secrets })).webhook;
  }

  async remove(definition: string): Promise<void> {
    if ((await this.db('schedules').where({ definition }).delete()) === 0) throw noSchedule(definition);
  }
}

export function noSchedule(definition: string): DataPortalError {
  return new DataPortalError('not-found', `There is no schedule for "${definition}".`);
}
