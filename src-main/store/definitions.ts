import { setImmediate } from 'node:timers/promises';
import type { Knex } from 'knex';
import {
  type Definition,
  type DefinitionFile,
  definitionFileSchema,
  definitionSchema,
  type DefinitionSummary,
  type DefinitionView,
} from '../../src-shared/definitions.ts';
import type { Endpoint } from '../../src-shared/endpoint.ts';
import { DataPortalError, fromFailure, toFailure } from '../../src-shared/errors.ts';
import { differ } from '../../src-shared/objects.ts';
import type { RunSummary } from '../../src-shared/runs.ts';
import type { Transfer } from '../../src-shared/transfer.ts';
import { validate } from '../../src-shared/validate.ts';
import { formatEndpoint } from '../connectors/endpoints.ts';
import { write } from './database.ts';
import { staleError } from './revision.ts';
import { fillSecrets, openTransfer, type SealedTransfer, sealTransfer, withoutSecrets } from './secrets.ts';
import { guardShare } from './share-guard.ts';
import type { Vault } from './vault.ts';

interface Row {
  name: string;
  password_required: boolean | number;
  summary: string;
  transfer: string;
}
type LastRun = Pick<RunSummary, 'id' | 'status'> & { run: string | null };
type Summary = Pick<DefinitionSummary, 'from' | 'to' | 'parameters' | 'updatedAt'>;

function toView({ name, password_required, transfer }: Row): DefinitionView {
  const { from, to, ...rest } = JSON.parse(transfer) as SealedTransfer;
  return {
    name,
    passwordRequired: Boolean(password_required),
    transfer: { from: withoutSecrets(from), to: withoutSecrets(to), ...rest },
    storedSecrets: { from: Object.keys(from.secrets), to: Object.keys(to.secrets) },
  };
}

/** Throws `not-found` unless every name is in the table. */
export async function requireAll(db: Knex, table: 'definitions' | 'users', names: string[]): Promise<void> {
  const found = new Set(await db(table).whereIn('name', names).pluck<string[]>('name'));
  const missing = names.find((name) => !found.has(name));
  if (missing !== undefined) throw notFound(table, missing);
}

function notFound(table: 'definitions' | 'users', name: string): DataPortalError {
  return new DataPortalError('not-found', `There is no ${table === 'users' ? 'user' : 'definition'} named "${name}".`);
}

async function guardShares(db: Knex, rows: Row[]): Promise<void> {
  for (const share of await db<Row>('definitions').whereIn('name', db('shares').select('definition'))) {
    const replacement = rows.find(({ name }) => name === share.name);
    if (replacement) await guardShare(db, share.name, toView(share).transfer, toView(replacement).transfer);
  }
}

/** Stored transfers. A method that is given an unknown name throws `not-found`, unless it says otherwise. */
export class Definitions {
  readonly #db: Knex;
  readonly #vault: Vault;

  constructor(db: Knex, vault: Vault) {
    this.#db = db;
    this.#vault = vault;
  }

  /** By name. */
  async list(): Promise<DefinitionSummary[]> {
    const rows = await this.#db('definitions')
      .leftJoin('runs', 'runs.id', 'last_run')
      .orderBy('name')
      .select<(Row & LastRun)[]>('name', 'password_required', 'definitions.summary', 'id', 'status', {
        run: 'runs.summary',
      });
    return rows.map(({ name, password_required, summary, id, status, run }) => {
      const listed = { name, passwordRequired: Boolean(password_required), ...(JSON.parse(summary) as Summary) };
      if (run === null) return listed;
      const { rows, queuedAt, endedAt } = JSON.parse(run) as RunSummary;
      return { ...listed, lastRun: { id, status, rows, queuedAt, endedAt } };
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
    return openTransfer(this.#vault, JSON.parse((await this.#require(name)).transfer) as SealedTransfer);
  }

  /** Adds to an edited end of a definition the stored secrets that it leaves out, if its login is still the same. */
  async fillSecrets(name: string | undefined, end: 'from' | 'to', edited: Endpoint): Promise<Endpoint> {
    return fillSecrets(this.#vault, edited, (await this.#sealed(name))?.[end]);
  }

  /**
   * Adds the definition, or replaces the one of its name and keeps that one's users. Secrets that it leaves out are
   * taken from the definition `secretsFrom`, as in `fillSecrets`.
   */
  async save(definition: Definition, secretsFrom: string = definition.name): Promise<{ replaced: boolean }> {
    const row = await this.#toRow(validate(definitionSchema, definition, 'The definition'), secretsFrom);
    return { replaced: (await this.#put([row])).length > 0 };
  }

  /** For a share's own edits, which alone may show its reader more. It is refused unless the tables are still as `before`. */
  async saveShare(name: string, edited: Transfer, before: Transfer): Promise<void> {
    const definition = validate(definitionSchema, { name, transfer: edited }, 'The share');
    const { summary, transfer } = await this.#toRow(definition, name);
    await write(this.#db, async (db) => {
      const row = await db<Row>('definitions').where({ name }).first();
      const stored = row && toView(row).transfer;
      if (differ(stored?.tables, before.tables) || differ(stored?.shapes, before.shapes))
        throw staleError(`The share "${name}"`);
      await db('definitions').where({ name }).update({ summary, transfer });
    });
  }

  async remove(names: string[]): Promise<void> {
    const [share] = await this.#db('shares').whereIn('definition', names).pluck<string[]>('definition');
    if (share !== undefined)
      throw new DataPortalError(
        'usage',
        `"${share}" is a share, whose reader would keep its tables. Delete it in the Portal tab, or with "dataportal shares delete".`,
      );
    await this.#change(names, (chosen) => chosen.delete());
  }

  async setPasswordRequired(names: string[], required: boolean): Promise<void> {
    await this.#change(names, (chosen) => chosen.update({ password_required: required }));
  }

  /** Holds no secrets and no users. Default: every definition. */
  async export(names?: string[]): Promise<DefinitionFile> {
    const query = this.#db<Row>('definitions').orderBy('name');
    if (names) await requireAll(this.#db, 'definitions', names);
    const views = (await (names ? query.whereIn('name', names) : query)).map(toView);
    return {
      format: 1,
      definitions: views.map(({ name, passwordRequired, transfer }) => ({ name, passwordRequired, transfer })),
    };
  }

  /** Stores all of an export's definitions or none. One whose name is taken is skipped, unless `replace` is on. */
  async import(file: unknown, replace: boolean): Promise<{ added: string[]; replaced: string[]; skipped: string[] }> {
    const rows = new Map<string, Row>();
    for (const definition of validate(definitionFileSchema, file, 'The file of definitions').definitions) {
      const { name } = definition;
      if (rows.has(name)) throw new DataPortalError('usage', `The file defines "${name}" twice.`);
      try {
        rows.set(name, await this.#toRow(definition, name));
      } catch (error) {
        const { kind, message } = toFailure(error);
        throw fromFailure({ kind, message: `"${name}" cannot be imported, so nothing was. ${message}` });
      }
      // The driver is synchronous, so a long file would otherwise keep every other request waiting.
      await setImmediate();
    }
    const taken = new Set(await this.#put([...rows.values()], replace));
    const added = [...rows.keys()].filter((name) => !taken.has(name));
    return { added, replaced: replace ? [...taken] : [], skipped: replace ? [] : [...taken] };
  }

  async #toRow({ name, passwordRequired, transfer }: Definition, secretsFrom: string): Promise<Row> {
    const summary: Summary = {
      from: formatEndpoint(transfer.from),
      to: formatEndpoint(transfer.to),
      parameters: transfer.parameters ?? [],
      updatedAt: new Date().toISOString(),
    };
    const sealed = await sealTransfer(this.#vault, transfer, await this.#sealed(secretsFrom));
    return {
      name,
      password_required: passwordRequired,
      summary: JSON.stringify(summary),
      transfer: JSON.stringify(sealed),
    };
  }

  /** Returns the names that were taken already. */
  #put(rows: Row[], replace: boolean = true): Promise<string[]> {
    return write(this.#db, async (db) => {
      if (replace) await guardShares(db, rows);
      const names = rows.map(({ name }) => name);
      const taken = await db('definitions').whereIn('name', names).orderBy('name').pluck<string[]>('name');
      for (const row of rows) {
        const conflict = db('definitions').insert(row).onConflict('name');
        await (replace ? conflict.merge() : conflict.ignore());
      }
      return taken;
    });
  }

  #change(names: string[], change: (chosen: Knex.QueryBuilder) => Knex.QueryBuilder): Promise<void> {
    return write(this.#db, async (db) => {
      await requireAll(db, 'definitions', names);
      await change(db('definitions').whereIn('name', names));
    });
  }

  #row(name: string): Promise<Row | undefined> {
    return this.#db<Row>('definitions').where({ name }).first();
  }

  async #require(name: string): Promise<Row> {
    const row = await this.#row(name);
    if (!row) throw notFound('definitions', name);
    return row;
  }

  async #sealed(name: string | undefined): Promise<SealedTransfer | undefined> {
    const row = name === undefined ? undefined : await this.#row(name);
    return row && (JSON.parse(row.transfer) as SealedTransfer);
  }
}
