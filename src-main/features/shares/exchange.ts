/** A share in a file of definitions. An import shows no reader who exists more than before. */
import { basename } from 'node:path';
import type { Knex } from 'knex';
import type { ExportedDefinition } from '../../../src-shared/definitions.ts';
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { ImportOutcome } from '../../../src-shared/exchange.ts';
import { differ } from '../../../src-shared/objects.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import { connections } from '../../connectors/endpoints.ts';
import { secretNames } from '../definitions/index.ts';
import { providerFor } from './providers.ts';
import type { ShareContext } from './share.ts';
import type { ShareStore } from './shares.ts';
import { refuseWidening, wideningError } from './visibility.ts';
import { changeLogin, createWorkspace, credentialsFor, removeWorkspace } from './workspaces.ts';

/** The values that a schedule gives the parameters of its runs. */
type Values = Record<string, string>;

/** A workspace in DataPortal's own folder goes by its file's name, since that folder differs between machines. */
async function portable(to: Endpoint): Promise<Endpoint> {
  const provider = await providerFor(to.connector);
  return provider.inHome ? { ...to, settings: { path: basename(String(to.settings.path)) } } : to;
}

/** Undefined for a definition that is no share. `to` is the definition's destination. */
export async function exportedShare(
  store: ShareStore,
  name: string,
  to: Endpoint,
): Promise<{ workspace: string; to: Endpoint } | undefined> {
  const share = await store.shares.find(name);
  return share && { workspace: share.workspace, to: await portable(to) };
}

/** The shares of one import: `prepare` each definition, `store` it with the others, and then `finish` or `undo`. */
export class ShareImport {
  /** The workspaces that were made for this import, each with its first share. */
  readonly #created = new Map<string, string>();
  /** The workspace of each share that is new. */
  readonly #added = new Map<string, string>();
  /** By workspace: an owner's login with other secrets than the stored ones. */
  readonly #logins = new Map<string, Endpoint>();

  constructor(private readonly context: ShareContext) {}

  /** The definition as it is to be stored. The store itself refuses a change that would widen a share that it has. */
  async prepare(
    definition: ExportedDefinition,
    workspace: string | undefined,
    values: { before?: Values; after?: Values },
  ): Promise<ExportedDefinition> {
    const { name } = definition;
    const stored = await this.context.store.shares.find(name);
    if (stored && differ(values.after, {}) && differ(values.after, values.before))
      throw wideningError(name, "the rows that its schedule's new values choose");
    if (workspace === undefined) return definition;
    if (stored && stored.workspace !== workspace)
      throw new DataPortalError('usage', `"${name}" is a share of another workspace, "${stored.workspace}".`);
    const transfer = await (stored ? this.#edited(definition, workspace) : this.#new(definition, workspace));
    return { ...definition, transfer };
  }

  /** In the transaction that has stored the definition. */
  async store(db: Knex, name: string): Promise<void> {
    const workspace = this.#added.get(name);
    if (workspace !== undefined) await this.context.store.shares.within(db).add(name, workspace);
  }

  async finish(): Promise<Pick<ImportOutcome, 'newWorkspaces'>> {
    for (const [workspace, login] of this.#logins) await changeLogin(this.context, workspace, login);
    return this.#created.size > 0 ? { newWorkspaces: [...this.#created.values()] } : {};
  }

  async undo(): Promise<void> {
    for (const workspace of this.#created.keys()) await removeWorkspace(this.context.store, workspace);
  }

  async #edited({ name, transfer }: ExportedDefinition, workspace: string): Promise<Transfer> {
    const stored = await this.context.store.definitions.open(name);
    const { to } = transfer;
    const given = secretNames(to).filter((field) => to.settings[field]);
    if (given.some((field) => to.settings[field] !== stored.to.settings[field])) {
      refuseWidening(name, stored, { ...stored, to });
      await this.context.engine.test(to, 'destination');
      this.#logins.set(workspace, to);
    }
    // A file has a table's rules in an order of its own, which must not make a loaded table look changed.
    const shapes = Object.entries(transfer.shapes ?? {}).map(
      ([table, shape]) =>
        [table, differ(shape, stored.shapes?.[table]) ? shape : (stored.shapes?.[table] ?? shape)] as const,
    );
    return {
      ...transfer,
      to: to.settings.path !== undefined && !differ(to, await portable(stored.to)) ? stored.to : to,
      shapes: transfer.shapes && Object.fromEntries(shapes),
    };
  }

  async #new({ name, transfer }: ExportedDefinition, workspace: string): Promise<Transfer> {
    const { store } = this.context;
    const provider = await providerFor(transfer.to.connector);
    const exists = (await store.shares.workspaces()).some((each) => each.name === workspace);
    if (exists && !this.#created.has(workspace) && transfer.tables?.length !== 0)
      throw new DataPortalError(
        'usage',
        `It would show more tables to the reader of the workspace "${workspace}". Make it in the Portal tab, or with "dataportal shares".`,
      );
    if (!exists) {
      // Nobody learns these credentials, so the owner decides when the tables get a reader.
      const { proof } = await credentialsFor(transfer.to.connector);
      await createWorkspace(store, workspace, transfer.to, proof);
      this.#created.set(workspace, name);
    }
    const opened = await store.shares.open(workspace);
    const to = (await providerFor(opened.server.connector)).destination(opened);
    if (!provider.inHome && connections.address(transfer.to) !== connections.address(to))
      throw new DataPortalError('usage', `Its destination is not its workspace, "${workspace}".`);
    // It may list any tables, but must keep to what a share can be.
    refuseWidening(
      name,
      { from: transfer.from, to, tables: [] },
      { ...transfer, to, tables: transfer.tables && [], shapes: {} },
    );
    this.#added.set(name, workspace);
    return { ...transfer, to };
  }
}
