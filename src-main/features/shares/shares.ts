import type { Knex } from 'knex';
import type { Workspace } from '../../engine/workspaces.ts';
import { notFound, write } from '../../platform/store/database.ts';
import { checkPassword, hashPassword } from '../../platform/store/passwords.ts';
import type { Sealed, Vault } from '../../platform/store/vault.ts';
import {
  type DefinitionStore,
  openEndpoint,
  type SealedEndpoint,
  sealEndpoint,
  withoutSecrets,
} from '../definitions/index.ts';
import { resolved } from './providers.ts';
import type { Settings } from './visibility.ts';

interface WorkspaceRow {
  name: string;
  body: string;
  hash: string | null;
}

interface ShareRow {
  definition: string;
  workspace: string;
  loaded: string;
  new_columns: string;
}

interface StoredShare {
  workspace: string;
  /** The settings under which each table's rows in the workspace were loaded. */
  loaded: Settings;
  /** By source table: the columns that its last run left out because they are not on its list. */
  newColumns: Map<string, string[]>;
}

const toMap = <Value>(pairs: string): Map<string, Value> => new Map(JSON.parse(pairs) as [string, Value][]);

export async function findShare(db: Knex, definition: string): Promise<StoredShare | undefined> {
  const row = await db<ShareRow>('shares').where({ definition }).first();
  return row && { workspace: row.workspace, loaded: toMap(row.loaded), newColumns: toMap(row.new_columns) };
}

const parse = ({
  body,
}: WorkspaceRow): Omit<Workspace, 'server' | 'facts'> & { server: SealedEndpoint; facts: Sealed<string> } =>
  JSON.parse(body) as ReturnType<typeof parse>;

export interface ShareStore extends DefinitionStore {
  shares: Shares;
}

/** Workspaces, and which definitions fill them. */
export class Shares {
  constructor(
    private readonly db: Knex,
    private readonly vault: Vault,
  ) {}

  /** The same, as part of a transaction. */
  within(transaction: Knex): Shares {
    return new Shares(transaction, this.vault);
  }

  /** Without secrets. */
  async workspaces(): Promise<Workspace[]> {
    const all = (await this.db<WorkspaceRow>('workspaces').orderBy('name')).map(parse);
    return all.map((each) => ({ ...each, server: withoutSecrets(each.server), facts: each.facts.plain }));
  }

  /** With the owner's secrets. */
  async open(name: string): Promise<Workspace> {
    const row = await this.#row(name);
    if (!row) throw notFound('workspace', name);
    const stored = parse(row);
    return {
      ...stored,
      server: resolved(await openEndpoint(this.vault, stored.server)),
      facts: await this.vault.open(stored.facts),
    };
  }

  /** Adds the workspace, or changes the one of its name. */
  async save(workspace: Workspace): Promise<void> {
    const body = JSON.stringify({
      ...workspace,
      server: await sealEndpoint(this.vault, workspace.server),
      facts: await this.vault.seal(workspace.facts, ['password']),
    });
    await this.db('workspaces').insert({ name: workspace.name, body }).onConflict('name').merge(['body']);
  }

  /** For a reader whom the Portal admits, and no server. Only a hash is kept. */
  async setPassword(name: string, password: string): Promise<void> {
    await this.db('workspaces')
      .where({ name })
      .update({ hash: await hashPassword(password) });
  }

  async authenticate(name: string, user: string, password: string): Promise<boolean> {
    const row = await this.#row(name);
    return checkPassword(password, (row && parse(row).reader === user && row.hash) || undefined);
  }

  /** The definitions that fill a workspace. */
  of(workspace: string): Promise<string[]> {
    return this.db('shares').where({ workspace }).orderBy('definition').pluck<string[]>('definition');
  }

  /** Undefined for a definition that is no share. */
  find(definition: string): Promise<StoredShare | undefined> {
    return findShare(this.db, definition);
  }

  async add(definition: string, workspace: string): Promise<void> {
    await this.db('shares').insert({ definition, workspace, loaded: '[]' });
  }

  async setLoaded(definition: string, loaded: Settings): Promise<void> {
    await this.db('shares')
      .where({ definition })
      .update({ loaded: JSON.stringify([...loaded]) });
  }

  async setNewColumns(definition: string, newColumns: StoredShare['newColumns']): Promise<void> {
    await this.db('shares')
      .where({ definition })
      .update({ new_columns: JSON.stringify([...newColumns]) });
  }

  /** The definition goes too. */
  async remove(definition: string): Promise<void> {
    await this.db('definitions').where({ name: definition }).delete();
  }

  /** With its definitions. */
  removeWorkspace(name: string): Promise<void> {
    return write(this.db, async (db) => {
      await db('definitions')
        .whereIn('name', db('shares').where({ workspace: name }).select('definition'))
        .delete();
      await db('workspaces').where({ name }).delete();
    });
  }

  #row(name: string): Promise<WorkspaceRow | undefined> {
    return this.db<WorkspaceRow>('workspaces').where({ name }).first();
  }
}
