import { DataPortalError, isKind, toFailure } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import type { Column, LogicalType } from '../../../../src-shared/schema.ts';
import type { Capabilities } from '../../../engine/destination.ts';
import { encodeRows } from '../../../engine/rows/codec.ts';
import { Ddl } from './ddl.ts';
import { type Dialect, nameSequence } from './dialect.ts';
import type { TextTable } from './lifecycle/contracts.ts';
import { STAGING_PREFIX } from './staging.ts';
import { type DdlCompiler, type SqlSession, type SqlVendor, type Step, countOf, refusalOf } from './vendor.ts';

export const JOURNAL_TABLE = `${STAGING_PREFIX}journal`;

/** What a journal needs of a vendor and of a session. */
interface Keeper {
  dialect: Dialect;
  capabilities: Pick<Capabilities, 'typeFor'>;
  compiler: Pick<DdlCompiler, 'columnSql' | 'dropTableSql'>;
  swap: Pick<SqlVendor['swap'], 'ddl'>;
}
type Writer = Pick<SqlSession, 'rows' | 'run' | 'commit' | 'rollback' | 'load'>;

/** Every vendor has a plain text type this long. */
const PART_LENGTH = 250;

/** The layout for any vendor: texts are cut into parts, in ASCII without spaces, which no vendor changes or trims. */
export class SplitTextTable implements TextTable {
  private readonly sql: string;
  private readonly columns: Column[];

  constructor(
    private readonly vendor: Keeper,
    private readonly session: Writer,
    private readonly name: string,
  ) {
    const column = (title: string, type: LogicalType): Column => ({
      ...vendor.capabilities.typeFor(type),
      name: title,
      nullable: false,
    });
    const whole: LogicalType = { kind: 'integer', bytes: 4 };
    this.columns = [column('id', whole), column('part', whole), column('entry', { kind: 'text', length: PART_LENGTH })];
    this.sql = vendor.dialect.table({ name });
  }

  createSql(): string {
    const key = `PRIMARY KEY (${nameSequence(this.vendor.dialect, ['id', 'part'])})`;
    return new Ddl(this.vendor).create({ name: this.name }, this.columns, key);
  }

  dropSql(): string {
    return new Ddl(this.vendor).drop({ name: this.name });
  }

  async read(): Promise<Map<number, string>> {
    const list = nameSequence(this.vendor.dialect, ['id', 'part', 'entry']);
    const texts = new Map<number, string>();
    for (const [id, , part] of await this.session.rows(`SELECT ${list} FROM ${this.sql} ORDER BY 1, 2`))
      texts.set(Number(id), `${texts.get(Number(id)) ?? ''}${String(part)}`);
    return texts;
  }

  async replace(texts: string[], isNew?: boolean): Promise<void> {
    const rows = texts.flatMap((text, id) => {
      const ascii = text.replace(/[^!-~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
      const parts = ascii.match(new RegExp(`.{1,${PART_LENGTH}}`, 'g')) ?? [];
      return parts.map((part, at) => [String(id), String(at), part]);
    });
    await this.session.run(isNew ? this.createSql() : `DELETE FROM ${this.sql}`);
    if (rows.length > 0) await this.session.load(this.sql, this.columns, [encodeRows(rows)]);
  }

  remove(id: number): Promise<void> {
    return this.session.run(`DELETE FROM ${this.sql} WHERE ${this.vendor.dialect.name('id')} = ${id}`);
  }
}

/** Takes a step. `attempt` runs some statements, and gives the error if they are refused. */
export async function takeStep(step: Step, attempt: (sql: string[]) => Promise<unknown>): Promise<Note[]> {
  const refusal = await attempt(step.sql);
  if (!refusal) return [];
  if (!step.refused) throw refusal as Error;
  if (step.otherwise && !(await attempt(step.otherwise.sql)) && step.otherwise.done) return [step.otherwise.done];
  return [{ ...step.refused, message: `${step.refused.message} ${toFailure(refusal).message}` }];
}

/** Runs statements in a transaction of their own, and gives the error if they are refused. */
export async function attemptAlone(session: Writer, work: Promise<unknown>): Promise<unknown> {
  const refusal = await refusalOf(work.then(() => session.commit()));
  if (refusal) await session.rollback();
  return refusal;
}

/** For a fault after the deciding transaction. */
export function unfinishedError(cause: unknown): DataPortalError {
  const message = `The new rows are stored, but the swap is not finished. The next run finishes it. ${toFailure(cause).message}`;
  return new DataPortalError('interrupted', message, { cause });
}

/**
 * What remains to be done if the run dies now, for vendors whose swap takes several transactions. Until the swap is
 * decided it holds the steps that undo the preparations. The deciding transaction replaces those with the steps that
 * finish it. Each step leaves the journal as it is taken.
 */
export class Journal {
  private readonly table: SplitTextTable;

  constructor(
    private readonly vendor: Keeper,
    private readonly session: Writer,
  ) {
    this.table = new SplitTextTable(vendor, session, JOURNAL_TABLE);
  }

  async create(): Promise<void> {
    await this.session.run(this.table.createSql());
    await this.session.commit();
  }

  /** Takes effect with the session's transaction. */
  record(steps: Step[]): Promise<void> {
    return this.table.replace(steps.map((step) => JSON.stringify(step)));
  }

  async play(): Promise<Note[]> {
    const { session, table } = this;
    const notes: Note[] = [];
    // Where DDL commits by itself, a run may have died between a step's statements, or before its removal.
    let mayBeDone = this.vendor.swap.ddl === 'commits';
    for (const [id, text] of await table.read()) {
      const step = JSON.parse(text) as Step;
      const run = (sql: string): Promise<void> =>
        session.run(sql).catch((error: unknown) => {
          if (!mayBeDone || !isKind(error, 'not-found')) throw error;
        });
      const work = async (statements: string[]): Promise<void> => {
        const isDue = step.unless === undefined || (await countOf(session, step.unless)) === 0;
        for (const sql of isDue ? statements : []) await run(sql);
        await table.remove(id);
      };
      const attempt = (sql: string[]): Promise<unknown> => attemptAlone(session, work(sql));
      const reported = await takeStep(step, attempt);
      if (reported.length > 0) await table.remove(id).then(() => session.commit());
      notes.push(...reported);
      mayBeDone = false;
    }
    await session.commit();
    return notes;
  }
}
