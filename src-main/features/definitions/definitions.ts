import { setImmediate } from 'node:timers/promises';
import type { Knex } from 'knex';
import {
  type Definition,
  definitionSchema,
  type DefinitionSummary,
  type DefinitionView,
  type ExportedDefinition,
} from '../../../src-shared/definitions.ts';
import type { Permission } from '../../../src-shared/effects.ts';
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { ImportOutcome } from '../../../src-shared/exchange.ts';
import { differ } from '../../../src-shared/objects.ts';
import { permissionsOf } from '../../../src-shared/permissions.ts';
import { advised, remedy } from '../../../src-shared/remedies.ts';
import type { RunSummary } from '../../../src-shared/runs.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import { validate } from '../../../src-shared/validate.ts';
import { connections, formatEndpoint } from '../../connectors/endpoints.ts';
import type { Engine } from '../../engine/engine.ts';
import { notFound, write } from '../../platform/store/database.ts';
import type { BaseStore } from '../../platform/store/index.ts';
import { staleError } from '../../platform/store/revision.ts';
import type { Vault } from '../../platform/store/vault.ts';
import { connectionOf, fromReference } from './connections/links.ts';
import { importedTransfer, importing, isSameDefinition, toExported } from './export-file.ts';
import { bindPermissions } from './permissions.ts';
import { type Change, type DefinitionGuard, type Row, toView, withConnections, writeChanges } from './rows.ts';
import { fillSecrets, openTransfer, type SealedTransfer, sealTransfer } from './secrets.ts';

type LastRun = Pick<RunSummary, 'status'> & { runId: number; run: string | null };
type Summary = Pick<DefinitionSummary, 'from' | 'to' | 'parameters' | 'log' | 'updatedAt'>;

/** Throws `not-found` unless every name is in the table. */
export async function requireAll(db: Knex, table: 'definitions' | 'users', names: string[]): Promise<void> {
  const found = new Set(await db(table).whereIn('name', names).pluck<string[]>('name'));
  const missing = names.find((name) => !found.has(name));
  if (missing !== undefined) throw notFound(table === 'users' ? 'user' : 'definition', missing);
}

export interface DefinitionStore extends BaseStore {
  definitions: Definitions;
  /** Lets a feature that builds on the definition act before an edit is stored. Gives the tables that this has dropped. */
  prepareEdit(engine: Engine, definition: Definition): Promise<{ definition: Definition; dropped: string[] }>;
}

/** Stored transfers. A method that is given an unknown name throws `not-found`, unless it says otherwise. */
export class Definitions {
  constructor(
    private readonly db: Knex,
    private readonly vault: Vault,
    private readonly guard: DefinitionGuard,
  ) {}

  /** By name. */
  async list(): Promise<DefinitionSummary[]> {
    const rows = await this.db('definitions')
      .leftJoin('runs', 'runs.id', 'last_run')
      .orderBy('name')
      .select<(Row & LastRun)[]>('name', 'definitions.id', 'password_required', 'definitions.summary', 'status', {
        runId: 'runs.id',
        run: 'runs.summary',
      });
    return rows.map(({ name, password_required, summary, id, runId, status, run }) => {
      const listed = {
        name,
        id: id ?? undefined,
        passwordRequired: Boolean(password_required),
        ...(JSON.parse(summary) as Summary),
      };
      if (run === null) return listed;
      const { rows, refusedFiles, queuedAt, endedAt } = JSON.parse(run) as RunSummary;
      return { ...listed, lastRun: { id: runId, status, rows, refusedFiles, queuedAt, endedAt } };
    });
  }

  /** Without secrets. */
  async get(name: string): Promise<DefinitionView> {
    return toView(await this.#require(name));
  }

  /** The same, but undefined for an unknown name. */
  async find(name: string): Promise<DefinitionView | undefined> {
    const row = await this.#row(name);
    return row && toView(row);
  }

  /** With secrets, to be run. */
  async open(name: string): Promise<Transfer> {
    return openTransfer(this.vault, JSON.parse((await this.#require(name)).transfer) as SealedTransfer);
  }

  /** Adds to an edited end the secrets that it leaves out: its saved connection's, or the definition's for the same login. */
  async fillSecrets(name: string | undefined, end: 'from' | 'to', edited: Endpoint): Promise<Endpoint> {
    return fillSecrets(this.vault, edited, (await connectionOf(this.db, edited)) ?? (await this.#sealed(name))?.[end]);
  }

  /**
   * Changes the definition of this name, or adds it. Secrets that it leaves out stay, as in `fillSecrets`. With another
   * destination it loses its permissions, but for those that are `granted` again.
   */
  async save(given: Definition, granted: Permission[] = []): Promise<{ replaced: boolean }> {
    const definition = validate(definitionSchema, given, 'The definition');
    const before = await this.#row(definition.name);
    await writeChanges(this.db, this.guard, [
      { row: await this.#toRow(definition, before, granted), before, isEdit: before !== undefined },
    ]);
    return { replaced: before !== undefined };
  }

  /**
   * Adds a new definition. It takes a name that is in use only with `replace`, and then inherits nothing: the old one goes
   * with its tables' ownership, secrets, users and schedule. Storing the very same settings again needs no `replace`.
   * `loadedFrom` names the definition that it is a copy of, whose secrets and permissions it takes as in `save`.
   */
  async create(
    given: Definition,
    { replace, loadedFrom, granted }: { replace?: boolean; loadedFrom?: string; granted?: Permission[] } = {},
  ): Promise<{ replaced: boolean }> {
    const definition = validate(definitionSchema, given, 'The definition');
    const { name } = definition;
    await this.guard.checkRemoval(this.db, [name], 'replace');
    const before = await this.#row(name);
    const original = loadedFrom === undefined || loadedFrom === name ? undefined : await this.#row(loadedFrom);
    const row = await this.#toRow(definition, original, granted);
    if (!before || replace) {
      await writeChanges(this.db, this.guard, [{ row, before, isEdit: false }]);
      return { replaced: before !== undefined };
    }
    const [stored, wanted] = [toView(before), toView(row)];
    if (stored.passwordRequired !== wanted.passwordRequired || differ(stored.transfer, wanted.transfer))
      throw new DataPortalError(
        'usage',
        advised`There is a definition named "${name}" already. ${remedy('Change it', { option: 'editDefinition' })}, choose another name, or ${remedy('replace it', { option: 'replaceDefinition', value: true })}. A replacement has none of its tables, passwords, users or schedule.`,
      );
    await this.save(definition);
    return { replaced: false };
  }

  /** Adds permissions to a definition, if it is still the one with this id and still writes to `to`. */
  async permit(name: string, id: string | null, to: Endpoint, granted: Permission[]): Promise<void> {
    const before = await this.#require(name);
    const { passwordRequired, transfer } = toView(before);
    if (before.id !== id || connections.address(to) !== connections.address(transfer.to))
      throw staleError(`The definition "${name}"`);
    const permitted = { ...transfer, ...Object.fromEntries(granted.map((permission) => [permission, true])) };
    const row = await this.#toRow({ name, passwordRequired, transfer: permitted }, before);
    await writeChanges(this.db, this.guard, [{ row, before, isEdit: true }]);
  }

  /** For a share's own edits, which alone may show its reader more. It is refused unless the tables are still as `before`. */
  async saveShare(name: string, edited: Transfer, before: Transfer): Promise<void> {
    const definition = validate(definitionSchema, { name, transfer: edited }, 'The share');
    const { summary, transfer } = await this.#toRow(definition, await this.#row(name));
    await write(this.db, async (db) => {
      const row = await db<Row>('definitions').where({ name }).first();
      const stored = row && toView(row).transfer;
      if (differ(stored?.tables, before.tables) || differ(stored?.shapes, before.shapes))
        throw staleError(`The share "${name}"`);
      await db('definitions')
        .where({ name })
        .update({ summary, transfer: await withConnections(db, transfer) });
    });
  }

  async remove(names: string[]): Promise<void> {
    await this.guard.checkRemoval(this.db, names, 'delete');
    await this.#change(names, (chosen) => chosen.delete());
  }

  async setPasswordRequired(names: string[], required: boolean): Promise<void> {
    await this.#change(names, (chosen) => chosen.update({ password_required: required }));
  }

  /** Holds no secrets and no users. Default: every definition. */
  async export(names?: string[]): Promise<ExportedDefinition[]> {
    const query = this.db<Row>('definitions').orderBy('name');
    if (names) await requireAll(this.db, 'definitions', names);
    const views = (await (names ? query.whereIn('name', names) : query)).map(toView);
    return views.map(toExported);
  }

  /**
   * Stores all of an export's definitions or none. One whose name is taken is skipped, unless `replace` is on. It is then
   * an edit if it is a version of the stored definition, and otherwise inherits nothing from that. `alongside` adds
   * to each one that is stored, in the same transaction.
   */
  async import(
    definitions: ExportedDefinition[],
    replace: boolean,
    alongside?: Change['alongside'],
  ): Promise<ImportOutcome> {
    const outcome: ImportOutcome = { added: [], replaced: [], skipped: [] };
    const changes: Change[] = [];
    for (const definition of definitions) {
      const { name } = definition;
      const change = await importing(name, () => this.#toImport(definition));
      const fate = change.before ? (replace ? 'replaced' : 'skipped') : 'added';
      outcome[fate].push(name);
      if (fate === 'skipped') continue;
      changes.push({ ...change, alongside });
      if (permissionsOf(toView(change.row).transfer).length < permissionsOf(definition.transfer).length)
        (outcome.restricted ??= []).push(name);
    }
    await writeChanges(this.db, this.guard, changes);
    return outcome;
  }

  async #toImport(exported: ExportedDefinition): Promise<Change> {
    // The driver is synchronous, so a long file would otherwise keep every other request waiting.
    await setImmediate();
    const { name, id } = exported;
    const from = await fromReference(this.db, exported.transfer.from);
    const to = await fromReference(this.db, exported.transfer.to);
    const definition = { ...exported, transfer: { ...exported.transfer, from, to } };
    const before = await this.#row(name);
    const stored = before && toView(before);
    const isEdit = stored !== undefined && isSameDefinition(definition, stored);
    const transfer = importedTransfer(definition, stored);
    const row = await this.#toRow({ ...definition, transfer }, isEdit ? before : undefined, permissionsOf(transfer));
    return { row, before, isEdit, importedId: id };
  }

  /** `original` is the stored definition that this one was made from. */
  async #toRow(definition: Definition, original?: Row, granted?: Permission[]): Promise<Change['row']> {
    const transfer = bindPermissions(definition.transfer, original && toView(original).transfer, granted);
    const summary: Summary = {
      from: formatEndpoint(transfer.from),
      to: formatEndpoint(transfer.to),
      parameters: transfer.parameters ?? [],
      log: transfer.fromLog ? (transfer.follow ? 'follow' : 'once') : undefined,
      updatedAt: new Date().toISOString(),
    };
    const sealed = await sealTransfer(
      this.vault,
      transfer,
      original && (JSON.parse(original.transfer) as SealedTransfer),
    );
    return {
      name: definition.name,
      password_required: definition.passwordRequired,
      summary: JSON.stringify(summary),
      transfer: JSON.stringify(sealed),
    };
  }

  #change(names: string[], change: (chosen: Knex.QueryBuilder) => Knex.QueryBuilder): Promise<void> {
    return write(this.db, async (db) => {
      await requireAll(db, 'definitions', names);
      await change(db('definitions').whereIn('name', names));
    });
  }

  #row(name: string): Promise<Row | undefined> {
    return this.db<Row>('definitions').where({ name }).first();
  }

  async #require(name: string): Promise<Row> {
    const row = await this.#row(name);
    if (!row) throw notFound('definition', name);
    return row;
  }

  async #sealed(name: string | undefined): Promise<SealedTransfer | undefined> {
    const row = name === undefined ? undefined : await this.#row(name);
    return row && (JSON.parse(row.transfer) as SealedTransfer);
  }
}
