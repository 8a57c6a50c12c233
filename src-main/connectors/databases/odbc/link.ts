/** The ODBC transport, which the ODBC source, DB2 and Access share. */
import { type ChildProcess, fork } from 'node:child_process';
import type Odbc from 'odbc';
import pLimit from 'p-limit';
import { DataPortalError, type ErrorKind } from '../../../../src-shared/errors.ts';
import { CONNECT_TIMEOUT_MS } from '../../../../src-shared/server.ts';
import { builtFile } from '../../../platform/built.ts';
import { connectRpc, type Remote } from '../../../platform/rpc.ts';
import type { ServerSession } from '../../kit/sql/sessions.ts';
import { Refusal } from '../../kit/sql/vendor.ts';
import type { Calls } from './host.ts';

export type Parameter = string | number | Buffer | null;
export type Rows = Odbc.Result<unknown[]>;

/** One connection, whose transaction starts with the first statement. */
export interface Link extends ServerSession {
  query(sql: string, values?: Parameter[]): Promise<Rows>;
  /** A query's rows, so many at a time. `isText` promises that no long value is raw bytes, which cost more to fetch. */
  blocks(sql: string, values: Parameter[], size: number, isText?: boolean): AsyncIterable<unknown[][]>;
  commit(): Promise<void>;
  rollback(): Promise<void>;
}

export interface Target {
  /** For people, e.g. "DB2 at db:50000". */
  label: string;
  connectionString: string;
  /** What to install if the driver is missing. */
  driverAdvice: string;
  /** Drivers may repeat parts of the connection string in their messages. */
  secrets: (string | undefined)[];
  /** Variables that the driver reads from its process's environment. */
  env?: Record<string, string>;
  /** Kinds of error by the words in their messages, where the SQLSTATE does not tell. */
  kinds?: [RegExp, ErrorKind][];
  /** What to do about errors whose own words do not tell. */
  advice?: [RegExp, string][];
  /** The words of a refused key, where the SQLSTATE does not tell. */
  refusal?: RegExp;
}

/** By SQLSTATE or its class. */
const faults: Record<string, ErrorKind> = { '08': 'interrupted', '40': 'interrupted', '28': 'login', HYT: 'locked' };
const refusals: Record<string, ErrorKind> = {
  '22': 'value',
  '23502': 'value',
  '23': 'constraint',
  '42501': 'privilege',
  '42': 'failed',
  '54': 'failed',
  '42S02': 'not-found',
  '42704': 'not-found',
  '42P01': 'not-found',
  '0A': 'failed',
  '55': 'failed',
  '56': 'failed',
};

function diagnosis(error: unknown, { secrets }: Target): { state: string; text: string } {
  const { odbcErrors = [], message } = error as Partial<Odbc.NodeOdbcError>;
  const { state = '', message: said = message ?? '' } =
    odbcErrors.find((each) => !each.state.startsWith('01')) ?? odbcErrors[0] ?? {};
  const text = said
    .replace(/^(\[[^\]]*\] ?)+|;\s*Error while \w+ [\w ]+$/g, '')
    .replace(/\s+/g, ' ')
    .trim()
    .replace(/\.*$/, '.');
  return {
    state,
    text: secrets.reduce<string>((clean, secret) => (secret ? clean.replaceAll(secret, '***') : clean), text),
  };
}

export function translate(cause: unknown, target: Target): DataPortalError {
  if (cause instanceof DataPortalError) return cause;
  const { state, text } = diagnosis(cause, target);
  const kindIn = (kinds: Record<string, ErrorKind>): ErrorKind | undefined =>
    kinds[state] ?? kinds[state.slice(0, 3)] ?? kinds[state.slice(0, 2)];
  const advice = target.advice?.find(([words]) => words.test(text))?.[1];
  const message = `${target.label} says: ${text}${advice ? ` ${advice}` : ''}`;
  const named = target.kinds?.find(([words]) => words.test(text))?.[1];
  const refusal = named ? undefined : target.refusal?.test(text) ? 'constraint' : kindIn(refusals);
  return refusal
    ? new Refusal(refusal, message, { cause })
    : new DataPortalError(named ?? kindIn(faults) ?? 'failed', message, { cause });
}

function connectError(cause: unknown, target: Target): DataPortalError {
  const { state, text } = diagnosis(cause, target);
  if (/^IM00[234]$/.test(state) || JSON.stringify(cause).includes("Can't open lib"))
    return new DataPortalError('not-found', `${text} ${target.driverAdvice}`, { cause });
  const { kind, message } = translate(cause, target);
  const isLogin = /password|authentication/i.test(text);
  return new DataPortalError(
    isLogin ? 'login' : kind === 'interrupted' || kind === 'locked' ? 'unreachable' : kind,
    message,
    { cause },
  );
}

const MISSING_PACKAGE =
  'The optional odbc package is not installed, or could not be built. Install an ODBC driver manager with its headers (Debian: apt-get install unixodbc-dev; macOS: brew install unixodbc; Windows has one), then run "npm install odbc" in DataPortal\'s folder.';

type Answer<Name extends keyof Calls> = Awaited<ReturnType<Calls[Name]>>;

export class OdbcLink implements Link {
  closed = false;
  private inTransaction = false;
  /** The driver runs calls on several threads, which one connection does not bear. */
  private readonly oneAtATime = pLimit(1);
  private ending?: DataPortalError;
  private readonly host: ChildProcess;
  private readonly remote: Remote<Calls>;

  private constructor(private readonly target: Target) {
    this.host = fork(builtFile('odbc-host.js'), {
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      execArgv: [],
      env: { ...process.env, ...target.env, ELECTRON_RUN_AS_NODE: '1' },
    });
    this.remote = connectRpc({}, this.host, (message) => this.host.send(message));
    const crash = (how: unknown): void => {
      const advice = process.versions.electron
        ? ' The desktop app cannot read raw binary columns: use the command line.'
        : '';
      this.close(
        new DataPortalError('failed', `The ODBC driver for ${target.label} stopped (${String(how)}).${advice}`),
      );
    };
    this.host
      .on('error', ({ message }) => crash(message))
      .on('exit', (status, signal) => crash(signal ?? `status ${status}`));
  }

  static async connect(target: Target): Promise<OdbcLink> {
    const link = new OdbcLink(target);
    const { connectionString } = target;
    const options = { connectionString, loginTimeout: CONNECT_TIMEOUT_MS / 1000, fetchArray: true };
    try {
      if (await link.send('connect', options)) return link;
      throw new DataPortalError('failed', MISSING_PACKAGE);
    } catch (error) {
      link.close();
      throw error instanceof DataPortalError ? error : connectError(error, target);
    }
  }

  /** Calls the driver outside any transaction that has not begun yet. */
  call<Name extends keyof Calls>(name: Name, ...args: Parameters<Calls[Name]>): Promise<Answer<Name>> {
    return this.inTurn(() => this.send(name, ...args));
  }

  query(sql: string, values: Parameter[] = []): Promise<Rows> {
    // The driver's types leave out the nulls and buffers that it takes.
    return this.transacting(() => this.send('query', sql, values as string[]));
  }

  async *blocks(sql: string, values: Parameter[], size: number, isText = false): AsyncGenerator<unknown[][]> {
    const cursor = await this.transacting(() => this.send('open', sql, values as string[], size, isText));
    try {
      // The next rows are fetched while these are handled.
      for (let next = this.call('fetch', cursor), rows; (rows = await next).length > 0;) {
        next = this.call('fetch', cursor);
        next.catch(() => undefined);
        yield rows;
      }
    } finally {
      await this.call('shut', cursor).catch(() => undefined);
    }
  }

  commit(): Promise<void> {
    return this.end('commit');
  }

  rollback(): Promise<void> {
    return this.end('rollback');
  }

  /** The host then stops the running statement, and rolls back. */
  close(why = new DataPortalError('interrupted', `The connection to ${this.target.label} was closed.`)): void {
    if (this.closed) return;
    [this.closed, this.ending] = [true, why];
    this.remote.$close();
    if (this.host.connected) this.host.disconnect();
    this.host.unref();
  }

  /** Rejects with what the driver reported. */
  private async send<Name extends keyof Calls>(name: Name, ...args: Parameters<Calls[Name]>): Promise<Answer<Name>> {
    try {
      return await this.remote.$call(name, ...(args as never));
    } catch (reported) {
      throw this.ending ?? Object.assign(new Error(), reported);
    }
  }

  private inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.oneAtATime(work).catch((error: unknown) => Promise.reject(translate(error, this.target)));
  }

  private transacting<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.inTurn(async () => {
      // Drivers for files and spreadsheets have no transactions, and say that the feature is not implemented.
      this.inTransaction ||= await this.send('begin').then(
        () => true,
        (error: Error) => (diagnosis(error, this.target).state === 'HYC00' ? false : Promise.reject(error)),
      );
      return work();
    });
  }

  private end(how: 'commit' | 'rollback'): Promise<void> {
    return this.inTurn(async () => {
      if (this.inTransaction) await this.send(how);
      this.inTransaction = false;
    });
  }
}
