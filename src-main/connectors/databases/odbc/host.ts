/**
 * One ODBC connection, in a process of its own. The odbc package keeps its state in static variables, so it crashes a
 * process in which two threads have loaded it. Here a crash, of the package or of a driver, fails one run at most.
 */
import type Odbc from 'odbc';
import { connectRpc } from '../../../platform/rpc.ts';

export type Calls = typeof calls;
type Name = string | null;
type CatalogRow = (string | number | null)[];

/**
 * The first buffer for each long value, which grows as needed. It must be even, or wide text can lose its end. The
 * package drops the rest of a row after bytes that fill it exactly, so those get a size that few values have.
 */
const [TEXT_BUFFER_BYTES, RAW_BUFFER_BYTES] = [1024, 1_048_570];
/** Single rows are gathered into a reply, up to either limit. */
const [REPLY_ROWS, REPLY_BYTES] = [200, 1 << 20];
/** How long a driver gets to stop its statement and roll back. */
const CLOSING_MS = 30_000;

let connection: Odbc.Connection;
let running: Promise<unknown> | undefined;
const cursors = new Map<number, { cursor: Odbc.Cursor; isDone?: boolean }>();
let lastCursor = 0;

const sizeOf = (value: unknown): number =>
  value instanceof ArrayBuffer ? value.byteLength : typeof value === 'string' ? value.length : 0;

const calls = {
  async connect(options: Odbc.ConnectionParameters): Promise<boolean> {
    const driver = await import('odbc').catch(() => undefined);
    if (driver) connection = await driver.default.connect(options);
    return driver !== undefined;
  },
  query: (sql: string, values: string[] = []) => connection.query<unknown[]>(sql, values),
  async open(sql: string, values: string[], fetchSize: number, isText: boolean): Promise<number> {
    const bufferBytes = isText || fetchSize > 1 ? TEXT_BUFFER_BYTES : RAW_BUFFER_BYTES;
    const cursor = await connection.query(sql, values, { cursor: true, fetchSize, initialBufferSize: bufferBytes });
    cursors.set(++lastCursor, { cursor });
    return lastCursor;
  },
  /** No rows means that there are no more. */
  async fetch(id: number): Promise<unknown[][]> {
    const [open, rows] = [cursors.get(id), [] as unknown[][]];
    for (let bytes = 0; open && !open.isDone && rows.length < REPLY_ROWS && bytes < REPLY_BYTES;) {
      const block = await open.cursor.fetch<unknown[]>();
      open.isDone = block.length === 0;
      for (const row of block) {
        const isCut = (value: unknown, at: number): boolean =>
          at < row.length - 1 && value instanceof ArrayBuffer && value.byteLength === RAW_BUFFER_BYTES;
        if (row.some(isCut))
          throw new Error(
            `The odbc package cannot read past a value of ${RAW_BUFFER_BYTES} bytes. Read it as hex in a query`,
          );
        for (const value of row) bytes += sizeOf(value);
        rows.push(row);
      }
    }
    return rows;
  },
  async shut(id: number): Promise<void> {
    const open = cursors.get(id);
    cursors.delete(id);
    await open?.cursor.close();
  },
  tables: () => connection.tables<CatalogRow>(null, null, null, null),
  columns: (catalog: Name, schema: Name, table: string) => connection.columns<CatalogRow>(catalog, schema, table, null),
  primaryKeys: (catalog: Name, schema: Name, table: string) =>
    connection.primaryKeys<CatalogRow>(catalog, schema, table),
  foreignKeys: (catalog: Name, schema: Name, table: string) =>
    connection.foreignKeys<CatalogRow>(null, null, null, catalog, schema, table),
  isolate: (level: number) => connection.setIsolationLevel(level),
  begin: () => connection.beginTransaction(),
  commit: () => connection.commit(),
  rollback: () => connection.rollback(),
};

/** Only a plain object keeps the driver's diagnostics on its way to the parent. */
async function tracked(call: (...args: never[]) => Promise<unknown>, args: never[]): Promise<unknown> {
  try {
    return await (running = call(...args));
  } catch (error) {
    const { message, odbcErrors } = error as Odbc.NodeOdbcError;
    // oxlint-disable-next-line typescript/only-throw-error
    throw { message, odbcErrors };
  } finally {
    running = undefined;
  }
}

/** Stops the running statement, and then rolls back. */
async function close(): Promise<void> {
  if (running) await Promise.allSettled([connection.cancel(), running]);
  for (const id of cursors.keys()) await calls.shut(id).catch(() => undefined);
  await connection.close();
}

const offered = Object.entries(calls).map(([name, call]) => [name, (...args: never[]) => tracked(call, args)] as const);
connectRpc(Object.fromEntries(offered), process, (message) =>
  process.send?.(message, undefined, undefined, () => undefined),
);

// A normal exit would wait for a driver that never returns.
const die = (): void => void process.kill(process.pid, 'SIGKILL');
process.on('disconnect', () => {
  setTimeout(die, CLOSING_MS).unref();
  close().catch(die);
});
// These reach the whole process group, but a commit that was sent must be heard out. The parent decides.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => undefined);
