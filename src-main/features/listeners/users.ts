import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Knex } from 'knex';
import { z } from 'zod';
import { groupedByKey } from '../../../src-shared/objects.ts';
import { type Association, type User, type UserEdit, userEditSchema } from '../../../src-shared/users.ts';
import { validate } from '../../../src-shared/validate.ts';
import { insertAll, write } from '../../platform/store/database.ts';
import { checkPassword, hashLogins, requireHash } from '../../platform/store/passwords.ts';
import { revisionOf, staleError } from '../../platform/store/revision.ts';
import { requireAll } from '../definitions/index.ts';
import type { RunStore } from '../runs/index.ts';

interface Row {
  id: string;
  name: string;
  hash: string;
  ad_hoc: boolean | number;
}
interface Access {
  user: string;
  definition: string;
}

function toRow({ name, hash, adHoc }: UserEdit & { hash?: string }, stored: Row | undefined): Row {
  return {
    id: stored?.id ?? randomUUID(),
    name,
    hash: requireHash(name, hash ?? stored?.hash),
    ad_hoc: adHoc ?? stored?.ad_hoc ?? false,
  };
}

const revisionOfUser = ({ id, name, hash, ad_hoc }: Row): string => revisionOf([id, name, hash, Boolean(ad_hoc)]);

const sameSet = (a: string[], b: string[]): boolean => isDeepStrictEqual(new Set(a), new Set(b));

/** Refuses to replace a set of users or definitions that is no longer the one that the change was made on. */
async function refuseStale(db: Knex, change: Association): Promise<void> {
  if (!('before' in change)) return;
  const access = db('access').join('users', 'users.name', 'access.user');
  const [stored, subject] =
    'user' in change
      ? [access.where({ id: change.user }).pluck<string[]>('definition'), "This user's access"]
      : [access.where({ definition: change.definition }).pluck<string[]>('id'), `Access to "${change.definition}"`];
  if (!sameSet(await stored, change.before)) throw staleError(subject);
}

async function accessByUser(db: Knex): Promise<Map<string, Access[]>> {
  return groupedByKey(await db<Access>('access').orderBy('definition'), ({ user }) => user);
}

export interface ListenerStore extends RunStore {
  users: Users;
}

/** The listeners' users, and which definitions each may run. Only hashes of their passwords are kept. */
export class Users {
  constructor(private readonly db: Knex) {}

  /** By name. */
  async list(): Promise<User[]> {
    const access = await accessByUser(this.db);
    const rows = await this.db<Row>('users').orderBy('name');
    return rows.map((row) => ({
      id: row.id,
      revision: revisionOfUser(row),
      name: row.name,
      adHoc: Boolean(row.ad_hoc),
      definitions: access.get(row.name)?.map(({ definition }) => definition) ?? [],
    }));
  }

  async idsOf(names: string[]): Promise<string[]> {
    await requireAll(this.db, 'users', names);
    return this.db('users').whereIn('name', names).pluck<string[]>('id');
  }

  /** Adds a user, or changes what is given of an existing one. */
  async save(user: Omit<UserEdit, 'id'>): Promise<void> {
    const edits = await hashLogins([validate(userEditSchema, user, 'The user')]);
    await write(this.db, async (db) => {
      for (const edit of edits) {
        const stored = await db<Row>('users').where({ name: edit.name }).first();
        await db('users').insert(toRow(edit, stored)).onConflict('name').merge();
      }
    });
  }

  /**
   * Makes these the only users. One who comes with an id keeps the stored password and definitions. `revisions` are
   * those of the users that were edited: if the stored users differ, nothing changes.
   */
  async replaceAll(users: UserEdit[], revisions: string[]): Promise<void> {
    const edits = await hashLogins(validate(z.array(userEditSchema), users, 'The list of users'));
    await write(this.db, async (db) => {
      const stored = await db<Row>('users');
      if (!sameSet(stored.map(revisionOfUser), revisions)) throw staleError('The list of users');
      const byId = new Map<string | undefined, Row>(stored.map((row) => [row.id, row]));
      const rows = edits.map((edit) => toRow(edit, byId.get(edit.id)));
      const before = await accessByUser(db);
      const access = rows.flatMap(({ id, name }) =>
        (before.get(byId.get(id)?.name ?? '') ?? []).map(({ definition }): Access => ({ user: name, definition })),
      );
      await db('users').delete();
      await insertAll(db, 'users', rows);
      await insertAll(db, 'access', access);
    });
  }

  async remove(names: string[]): Promise<void> {
    await write(this.db, async (db) => {
      await requireAll(db, 'users', names);
      await db('users').whereIn('name', names).delete();
    });
  }

  async associate(change: Association): Promise<void> {
    const ids = [...new Set('user' in change ? [change.user] : change.users)];
    const definitions = [...new Set('definition' in change ? [change.definition] : change.definitions)];
    await write(this.db, async (db) => {
      const users = await db('users').whereIn('id', ids).pluck<string[]>('name');
      if (users.length < ids.length) throw staleError('The list of users');
      await requireAll(db, 'definitions', definitions);
      await refuseStale(db, change);
      const outdated = db('access').delete();
      if (change.mode !== 'users-of-definition') outdated.whereIn('user', users);
      if (change.mode !== 'definitions-of-user') outdated.whereIn('definition', definitions);
      await outdated;
      if (change.mode === 'revoke') return;
      const pairs = users.flatMap((user) => definitions.map((definition): Access => ({ user, definition })));
      await insertAll(db, 'access', pairs);
    });
  }

  /** The user, or undefined for an unknown name or a wrong password. Cheap when repeated, and it never blocks. */
  async authenticate(name: string, password: string): Promise<Pick<User, 'name' | 'adHoc'> | undefined> {
    const row = await this.db<Row>('users').where({ name }).first();
    return (await checkPassword(password, row?.hash)) ? { name, adHoc: Boolean(row?.ad_hoc) } : undefined;
  }

  /** Whether the user is one of the definition's own. */
  async mayRun(user: string, definition: string): Promise<boolean> {
    return (await this.db<Access>('access').where({ user, definition }).first()) !== undefined;
  }
}
