import { execFile } from 'node:child_process';
import { closeSync, constants, existsSync, openSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import type { Destination } from '../../../engine/destination.ts';
import { decodeRows } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { Sessions } from '../../kit/sql/sessions.ts';
import { StandardDestination } from '../../kit/sql/standard-destination.ts';
import type { DdlCompiler, Locking, SqlVendor, VendorCatalog } from '../../kit/sql/vendor.ts';
import { fileError, fingerprintOf } from '../../kit/tabular/files.ts';
import { joined } from '../odbc/attributes.ts';
import { type Link, OdbcLink } from '../odbc/link.ts';
import { LinkSession } from '../odbc/session.ts';
import { Catalog } from './catalog.ts';
import { AccessFile } from './file.ts';
import type { Settings } from './index.ts';
import { batchesOf } from './source.ts';
import { capabilities, columnSql, defaultSql, dialect, insertSql } from './sql.ts';
import { Tally } from './tally.ts';

const ENGINE = "Microsoft's Access Database Engine, of the same bitness as DataPortal";
/** libuv's flags on Windows: nobody else can open the file, and it goes when it is closed, however that comes about. */
const [EXCLUSIVE_LOCK, TEMPORARY] = [0x10000000, 0x40];

/** The driver reports no keys, so the catalog is read from the file, which every commit brings up to date. */
async function inspect<Result>({ path, password }: Settings, look: (catalog: Catalog) => Result): Promise<Result> {
  const file = await AccessFile.open(path, password);
  try {
    return file.reading(() => look(new Catalog(file)));
  } finally {
    file.close();
  }
}

class AccessSession extends LinkSession {
  constructor(
    link: Link,
    private readonly settings: Settings,
  ) {
    super(link);
  }

  async load(table: string, columns: Column[], batches: AsyncIterable<Batch> | Batch[]): Promise<number> {
    const [tally, isStaging] = [new Tally(columns), !Array.isArray(batches)];
    let count = 0;
    for await (const batch of batches) {
      for (const row of decodeRows(batch)) count += (await this.link.query(insertSql(table, columns, row))).count;
      tally.add(batch);
      // A transaction can lock only 9,500 pages, and the file shows only what is committed.
      if (isStaging) await this.commit();
    }
    if (isStaging) await tally.check(this.read(columns, `FROM ${table}`));
    return count;
  }

  /** Only staged tables are read, and from the file, where decimals and dates are exact. */
  async *read(columns: Column[], rest: string): AsyncGenerator<Batch> {
    const file = await AccessFile.open(this.settings.path, this.settings.password);
    try {
      const { definition } = new Catalog(file).describe(rest.slice('FROM ['.length, -1));
      const fields = columns.flatMap(({ name }) => definition.fields.filter((field) => field.name === name));
      yield* batchesOf(file, definition, fields);
    } finally {
      file.close();
    }
  }
}

/** ODBC has no call for it that the odbc package offers, so the engine's own COM object does it. */
async function createFile({ path, password }: Settings): Promise<boolean> {
  if (password !== undefined)
    throw new DataPortalError('usage', `${path} does not exist. Create a database that has a password in Access.`);
  const source = `Provider=Microsoft.ACE.OLEDB.12.0;Data Source="${path}";Jet OLEDB:Engine Type=${/\.mdb$/i.test(path) ? 5 : 6}`;
  const script =
    '$ErrorActionPreference = "Stop"; (New-Object -ComObject ADOX.Catalog).Create($env:DATAPORTAL_ACCESS).Close()';
  const options = { env: { ...process.env, DATAPORTAL_ACCESS: source }, windowsHide: true };
  await promisify(execFile)('powershell.exe', ['-NoProfile', '-NonInteractive', '-Command', script], options).catch(
    (cause: unknown) => {
      throw new DataPortalError('failed', `${path} could not be created. Check its folder, and install ${ENGINE}.`, {
        cause,
      });
    },
  );
  return true;
}

function connect({ path, password }: Settings): Promise<Link> {
  return OdbcLink.connect({
    label: 'Access',
    connectionString: joined(
      Object.entries({
        Driver: 'Microsoft Access Driver (*.mdb, *.accdb)',
        DBQ: path,
        PWD: password,
        ExtendedAnsiSQL: '1',
        UserCommitSync: 'Yes',
      }),
    ),
    driverAdvice: `Install ${ENGINE}.`,
    secrets: [password],
    kinds: [[/could not (lock|update; currently locked)|already in use|opened exclusively/i, 'locked']],
    // The driver gives most errors no SQLSTATE but the general one.
    refusal:
      /would create duplicate values|related record|no unique index found|too many indexes|one or more relationships|index or relationship|same data types/i,
  });
}

function catalogOf(settings: Settings): VendorCatalog<AccessSession> {
  return {
    objects: () =>
      inspect(settings, ({ tables, others }) => [
        ...[...tables.values()].filter(({ holds }) => !holds).map(({ name }) => ({ name, isTable: true })),
        ...others.map(({ name }) => ({ name, isTable: false })),
      ]),
    keyNames: () => inspect(settings, ({ foreignKeys }) => foreignKeys),
    foreignKeys: () => inspect(settings, ({ foreignKeys }) => foreignKeys),
    describe: (_, tables) =>
      inspect(settings, (catalog) => tables.map(({ name }) => catalog.describe(name, false).table)),
  };
}

const compiler: DdlCompiler = {
  indexesForeignKeys: true,
  columnSql,
  defaultSql,
  counterSql: (table, { name, counter }, next) => [
    `ALTER TABLE ${table} ALTER COLUMN ${dialect.name(name)} COUNTER(${next}, ${counter?.step ?? 1})`,
  ],
  addColumnSql: (table, column) => `ALTER TABLE ${table} ADD COLUMN ${columnSql(column)}`,
  alterSql: (table, { name, type, native }) => [
    `ALTER TABLE ${table} ALTER COLUMN ${columnSql({ name, type, native, nullable: true })}`,
  ],
  dropIndexSql: (table, name) => `DROP INDEX ${name} ON ${table}`,
  upsertSql: ({ live, staging, match, updated }) =>
    `UPDATE ${live} t INNER JOIN ${staging} s ON (${match}) SET ${updated.map((column) => `t.${column} = s.${column}`).join(', ')}`,
};

/** A file beside the database is the lock. */
class FileLocking implements Locking<AccessSession> {
  private file?: number;

  constructor(private readonly path: string) {}

  lock(): Promise<boolean> {
    try {
      const flags = constants.O_CREAT | constants.O_RDWR | EXCLUSIVE_LOCK | TEMPORARY;
      this.file ??= openSync(`${this.path}.dataportal-lock`, flags);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EBUSY') throw fileError(error, this.path);
    }
    return Promise.resolve(this.file !== undefined);
  }

  unlock(): void {
    if (this.file !== undefined) closeSync(this.file);
  }

  /** The engine does not wait for a table that is open. */
  wait(): void {}

  holders(): Promise<string[]> {
    return Promise.resolve(['a program that has one of the tables open']);
  }
}

export function openDestination(given: Settings, signal: AbortSignal): Promise<Destination> {
  if (process.platform !== 'win32') {
    const message = `Writing an Access file needs Windows, with ${ENGINE}. Here, copy to SQLite or a server instead, which Access can link to through ODBC.`;
    return Promise.reject(new DataPortalError('usage', message));
  }
  const settings = { ...given, path: resolve(given.path) };
  const { path } = settings;
  let shared: AccessSession | undefined;
  // Each connection has a cache of its own, which lags behind the others' commits. So all the work shares one.
  const sessions = new Sessions(
    async () => (shared = shared?.closed === false ? shared : new AccessSession(await connect(settings), settings)),
    signal,
  );
  const locking = new FileLocking(path);
  const vendor: SqlVendor<AccessSession> = {
    ...{ dialect, capabilities, sessions, compiler, locking },
    id: 'access',
    product: 'Microsoft Access',
    streams: 1,
    database: {
      get fingerprint() {
        return existsSync(path) ? fingerprintOf(path) : undefined;
      },
      create: () => createFile(settings),
      remove: () => rm(path, { maxRetries: 10 }),
      close: () => Promise.resolve(locking.unlock()),
    },
    catalog: catalogOf(settings),
    // Saved queries find their tables by name.
    swap: { ddl: 'transactional', dependents: () => Promise.resolve({ after: [] }) },
  };
  return Promise.resolve(new StandardDestination(vendor));
}
