import { setTimeout as sleep } from 'node:timers/promises';
import { isKind } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import type { Table } from '../../../../src-shared/schema.ts';
import type { CommitRequest } from '../../../engine/destination.ts';
import { LEDGER_TABLE, encodeEntry } from '../../../engine/ledger.ts';
import { refuseLostAdditions } from '../../../engine/lost-additions.ts';
import { unfinishedError } from '../../kit/sql/journal.ts';
import { orphansError, stillReferred, unfitKeyError } from '../../kit/sql/keys.ts';
import { deletesRows } from '../../kit/sql/merging.ts';
import { type StagingNames, lockError, refuseNewcomers } from '../../kit/sql/staging.ts';
import { type Transaction, guardLoads } from '../../kit/sql/triggers.ts';
import { brokenViews } from '../../kit/sql/views.ts';
import { addedOptionsSql } from './additions.ts';
import { type TableKey, type TableRow, hasTransactions, listForeignKeys, listNames } from './catalog.ts';
import { dialect, quoted, textLiteral } from './dialect.ts';
import { type Overwritten, refuseHiddenOrphans } from './hidden-keys.ts';
import { holders } from './holders.ts';
import { addKeySql, copyTrigger, interimName, listTriggers } from './interim.ts';
import { journalOf, renameStep, restructuring } from './journal.ts';
import { addForeignKeys, orphans } from './links.ts';
import { mergeTable } from './merge.ts';
import { type OutsideKey, checkFit, listOutsideKeys, mayHaveOutsideKeys, watchOrphans } from './outside-keys.ts';
import { retiredName } from './retired.ts';
import { advanceSequences } from './sequences.ts';
import type { Server } from './server.ts';
import { type MySession, errorNumber } from './session.ts';
import type { StagedTable } from './staged.ts';

export interface Commit extends CommitRequest {
  session: MySession;
  server: Server;
  names: StagingNames;
  staged: StagedTable[];
  /** The tables as they were before the run, and in full those that it loads into. */
  existing: Map<string, TableRow>;
  described: Map<string, Table>;
  /** Reads rows on `session`. */
  read: Transaction['read'];
  /** Called just before the step that cannot be taken back. */
  onDecided(): void;
}

type Rename = [from: string, to: string];

const ENTRIES_PER_INSERT = 200;
const VIEW_INVALID = 1356;

function createLedgerSql(name: string): string {
  return `CREATE TABLE ${quoted(name)} (id int PRIMARY KEY, entry longtext NOT NULL) ENGINE = InnoDB CHARSET = utf8mb4`;
}

export class Swap {
  /** The keys from other databases, as far as the login can see them. */
  outsideKeys: OutsideKey[] = [];
  private readonly session: MySession;
  private readonly deadline: number;
  private readonly created: StagedTable[];
  private readonly merged: StagedTable[];
  private triggerNotes: Note[] = [];
  private readonly byName: Map<string, StagedTable>;
  private live = new Set<string>();
  private keys: TableKey[] = [];

  constructor(private readonly commit: Commit) {
    this.session = commit.session;
    this.deadline = Date.now() + commit.lockTimeoutMs;
    this.created = commit.staged.filter(({ request }) => !request.merge);
    this.merged = commit.staged.filter(({ request }) => request.merge);
    this.byName = new Map(commit.staged.map((staged) => [this.fold(staged.request.table.name), staged]));
  }

  async perform(): Promise<Note[]> {
    const { session, created, merged, commit } = this;
    // Readers queue behind a statement that waits for a table, so each waits only briefly and is tried again.
    const names = await listNames(session, 'SET lock_wait_timeout = 1, innodb_lock_wait_timeout = 1');
    this.live = new Set(names.map((name) => this.fold(name)));
    refuseNewcomers(
      created.map(({ request }) => request),
      ({ name }) => this.live.has(this.fold(name)),
    );
    this.keys = this.live.size > commit.staged.length ? await listForeignKeys(session) : [];
    const old = [...created.map(({ request }) => request.table.name), ...commit.drop.map(({ name }) => name)].filter(
      (name) => this.live.has(this.fold(name)),
    );

    const isOverwriting = old.length > 0 || merged.some(({ request }) => request.merge?.remove ?? request.merge?.key);
    if (isOverwriting && (await mayHaveOutsideKeys(session, commit.server))) {
      this.outsideKeys = await listOutsideKeys(session);
      await this.patiently(() => refuseHiddenOrphans(session, commit.server, this.overwrittenWithoutKeys(old)));
    }

    await this.carryOptions();
    const notes = await this.linkToLiveTables();
    if (old.length > 0) await this.carryDependents(new Set(old.map((name) => this.fold(name))));
    const renames = [
      ...old.map((name): Rename => [name, retiredName(name, commit.names, commit.server)]),
      ...created.map(({ name, request }): Rename => [name, request.table.name]),
    ];
    if (merged.length === 0) await this.renameWithLedger(renames);
    else await this.mergeThenRename(renames, old);
    notes.push(...this.triggerNotes);
    return old.length > 0 ? [...notes, ...(await this.reviewViews())] : notes;
  }

  /** Names the views that did not outlive the old tables. The swap has taken place, so nothing here may fail the run. */
  private async reviewViews(): Promise<Note[]> {
    const { existing } = this.commit;
    const views = [...existing.values()].filter(({ kind }) => kind === 'VIEW').map(({ name }) => name);
    const broken: string[] = [];
    for (const name of views) {
      await this.session.run(`SELECT 1 FROM ${quoted(name)} LIMIT 0`).catch((error: unknown) => {
        if (errorNumber(error) === VIEW_INVALID) broken.push(name);
      });
    }
    return brokenViews(broken);
  }

  private fold(name: string): string {
    return this.commit.server.caseSensitiveTables ? name : name.toLowerCase();
  }

  /** The table that will have a name after the swap. */
  private future(name: string): string {
    const staged = this.byName.get(this.fold(name));
    return staged && !staged.request.merge ? staged.name : name;
  }

  private async patiently<Result>(work: () => Promise<Result>): Promise<Result> {
    for (;;) {
      try {
        return await work();
      } catch (error) {
        if (!isKind(error, 'locked')) throw error;
        await this.session.run('ROLLBACK');
        if (Date.now() >= this.deadline) throw lockError(this.commit.lockTimeoutMs, await holders(this.session), error);
        await sleep(50);
      }
    }
  }

  /** The tables that may lose rows, and that have no foreign key in sight at either end. */
  private overwrittenWithoutKeys(old: string[]): Overwritten[] {
    const ends = [
      ...this.keys.flatMap(({ table, parent }) => [table, parent.name]),
      ...this.outsideKeys.map(({ parent }) => parent.name),
    ];
    const keyed = new Set(ends.map((name) => this.fold(name)));
    const deletedFrom = this.merged.flatMap(({ request }) => (deletesRows(request.merge) ? request.table.name : []));
    return [...old, ...deletedFrom].flatMap((name) => {
      const live = this.commit.described.get(name);
      return live && !keyed.has(this.fold(name)) ? { live, staged: this.byName.get(this.fold(name)) } : [];
    });
  }

  private async carryOptions(): Promise<void> {
    const statements = this.created.flatMap(({ request, name, isWide }) => {
      const row = this.commit.existing.get(request.table.name);
      const options = row && !isWide ? addedOptionsSql(row) : '';
      return options ? `ALTER TABLE ${quoted(name)} ${options}` : [];
    });
    await this.session.run(statements);
  }

  /** These keys wait until now because staging that a crash leaves behind must not restrict a live table. */
  private async linkToLiveTables(): Promise<Note[]> {
    const notes: Note[] = [];
    for (const staged of this.created) {
      for (const key of staged.request.table.foreignKeys.filter(
        ({ parent }) => parent.schema !== undefined || this.future(parent.name) === parent.name,
      )) {
        const isTaken = this.keys.some(({ name }) => name.toLowerCase() === key.name.toLowerCase());
        const parent = key.parent.name;
        const parentLacksKeys = !key.parent.schema && !hasTransactions(this.commit.existing.get(parent)?.engine);
        const link = { child: staged, key, parent, isTaken, parentLacksKeys };
        notes.push(...(await this.patiently(() => addForeignKeys(this.session, [link]))).values());
      }
      refuseLostAdditions(staged.request, notes);
    }
    return notes;
  }

  /** Keys to an old table, and its triggers, follow it when it is renamed. So the new one gets copies beforehand. */
  private async carryDependents(old: Set<string>): Promise<void> {
    const { session } = this;
    for (const key of this.keys.filter(
      ({ table, parent }) => !old.has(this.fold(table)) && !parent.schema && old.has(this.fold(parent.name)),
    )) {
      const [child, parent] = [{ name: key.table }, this.future(key.parent.name)];
      if (parent === key.parent.name) throw stillReferred(key.name, child, key.parent);
      const add = `ALTER TABLE ${quoted(key.table)} ${addKeySql(key, interimName(key.name), { name: parent })}`;
      const refusal = this.byName.get(this.fold(key.parent.name))?.isWide
        ? new Error('Its rows are too wide for InnoDB.')
        : await this.patiently(() => session.attempt(add));
      if (refusal) throw unfitKeyError(key.name, child, key.parent, refusal);
      if (this.byName.has(this.fold(key.table))) continue;
      const count = async (to: string): Promise<number> =>
        (await orphans(session, [{ key, child: key.table, parent: to }]))[0] ?? 0;
      const after = await count(parent);
      if (after > 0 && after > (await count(key.parent.name))) throw orphansError(key.name, child, key.parent);
    }
    await this.checkOutsideKeys(this.outsideKeys.filter(({ parent }) => old.has(this.fold(parent.name))));
    for (const trigger of await listTriggers(session)) {
      if (this.future(trigger.table) !== trigger.table)
        await copyTrigger(session, trigger, interimName(trigger.name), this.future(trigger.table));
    }
  }

  /** They move to the new tables after the swap, so it must be sure beforehand that they can. */
  private async checkOutsideKeys(keys: OutsideKey[]): Promise<void> {
    const { session, commit } = this;
    const successor = ({ parent }: OutsideKey): string => this.future(parent.name);
    const refuseOrphans = await watchOrphans(session, keys);
    for (const key of keys) {
      if (successor(key) === key.parent.name) throw stillReferred(key.name, key.table, key.parent);
      await this.patiently(() => checkFit(session, key, successor(key), commit.names.next()));
    }
    await refuseOrphans(successor);
  }

  /** `first` makes the table, or empties it. */
  private async fillLedger(name: string, first: string): Promise<void> {
    const rows = this.commit.ledger.map((entry, at) => `(${at}, ${textLiteral(encodeEntry(entry))})`);
    if (rows.length === 0) return this.session.run(first);
    for (let at = 0; at < rows.length; at += ENTRIES_PER_INSERT) {
      const values = rows.slice(at, at + ENTRIES_PER_INSERT).join(', ');
      await this.session.run(at === 0 ? first : [], `INSERT INTO ${quoted(name)} VALUES ${values}`);
    }
  }

  private async renameWithLedger(renames: Rename[]): Promise<void> {
    const { names } = this.commit;
    const ledger = names.next();
    await this.fillLedger(ledger, createLedgerSql(ledger));
    const retired: Rename[] = this.live.has(LEDGER_TABLE) ? [[LEDGER_TABLE, names.next()]] : [];
    const { sql } = renameStep([...renames, ...retired, [ledger, LEDGER_TABLE]]);
    await this.patiently(() => {
      this.commit.onDecided();
      return this.session.run(sql);
    });
  }

  /**
   * The transaction with the rows decides. Until it commits, the journal has the steps that undo a restructuring, and
   * from then on the RENAME. That commits the transaction before it takes its locks, so it is sent once those were free.
   */
  private async mergeThenRename(renames: Rename[], old: string[]): Promise<void> {
    const { session, commit } = this;
    const changes = this.merged.flatMap(({ request: { table, merge } }) =>
      merge ? restructuring(commit.described.get(table.name) ?? table, merge) : [],
    );
    const undo = changes.flatMap((change) => change.undo);
    const finish = renames.length > 0 ? [renameStep(renames)] : [];
    const journal = undo.length + finish.length > 0 ? journalOf(session, commit.server) : undefined;
    if (!this.live.has(LEDGER_TABLE)) await session.run(createLedgerSql(LEDGER_TABLE));
    await journal?.create();
    if (undo.length > 0) await journal?.record(undo);
    for (const { sql } of changes) await this.patiently(() => session.run(sql));
    const keysToMerged = this.outsideKeys.filter(
      ({ parent }) => this.byName.get(this.fold(parent.name))?.request.merge,
    );
    await this.patiently(async () => {
      await this.probe(old);
      await session.run('BEGIN');
      const refuseOrphans = await watchOrphans(session, keysToMerged);
      await this.mergeGuarded();
      await refuseOrphans(({ parent }) => parent.name);
      await this.fillLedger(LEDGER_TABLE, `DELETE FROM ${quoted(LEDGER_TABLE)}`);
      await journal?.record(finish);
    });
    commit.onDecided();
    if (!finish[0]) return session.run('COMMIT');
    await session.run('SET lock_wait_timeout = 600', finish[0].sql).catch((error: unknown) => {
      throw isKind(error, 'interrupted') ? error : unfinishedError(error);
    });
  }

  /** Fails if a table is in use. A login without the privilege to lock cannot tell. */
  private async probe(tables: string[]): Promise<void> {
    if (tables.length === 0) return;
    await this.session
      .run(`LOCK TABLES ${tables.map((name) => `${quoted(name)} WRITE`).join(', ')}`, 'UNLOCK TABLES')
      .catch((error: unknown) => (isKind(error, 'privilege') ? undefined : Promise.reject(error as Error)));
  }

  /** Dropping a trigger would commit, and other sessions would write without it. So triggers fire, and rows are checked. */
  private async mergeGuarded(): Promise<void> {
    const { session, commit } = this;
    const loads = this.merged.map(({ request, name }) => ({
      request,
      staging: quoted(name),
      live: quoted(request.table.name),
    }));
    const triggers = (await listTriggers(session))
      .filter(({ table }) => this.byName.get(this.fold(table))?.request.merge)
      .map(({ table, name, body }) => ({ table: { name: table }, name, body: body || undefined }));
    const transaction: Transaction = { dialect, run: (statements) => session.run(statements), read: commit.read };
    const checkLoads = await guardLoads(transaction, loads, triggers, commit);
    await this.mergeRows();
    this.triggerNotes = await checkLoads();
    await advanceSequences(
      session,
      loads,
      loads.flatMap(({ request }) => commit.described.get(request.table.name) ?? []),
    );
  }

  /** With foreign_key_checks off no ON DELETE fires, and the keys are checked afterwards instead. */
  private async mergeRows(): Promise<void> {
    const { session } = this;
    const mergeOf = (name: string): StagedTable['request']['merge'] => this.byName.get(this.fold(name))?.request.merge;
    const dropped = this.commit.drop.map(({ name }) => this.fold(name));
    const keys = this.keys.filter(({ table, parent }) => {
      const stays = this.future(table) === table && !dropped.includes(this.fold(table));
      return stays && !parent.schema && (mergeOf(table) ?? mergeOf(parent.name)?.remove ?? mergeOf(parent.name)?.key);
    });
    const count = (parentOf: (name: string) => string): Promise<number[]> =>
      orphans(
        session,
        keys.map((key) => ({ key, child: key.table, parent: parentOf(key.parent.name) })),
      );
    const before = await count((name) => name);

    for (const staged of this.merged) await mergeTable(session, staged);
    const after = await count((name) => this.future(name));
    const broken = keys.find((_, at) => (after[at] ?? 0) > (before[at] ?? 0));
    if (broken) throw orphansError(broken.name, { name: broken.table }, broken.parent);
  }
}
