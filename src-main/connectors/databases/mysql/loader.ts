import { isUtf8 } from 'node:buffer';
import type { ResultSetHeader } from 'mysql2';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import { type Value, decodeField, linesOf } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { nameSequence } from '../../kit/sql/dialect.ts';
import { dialect, quoted } from './dialect.ts';
import type { Server } from './server.ts';
import type { MySession } from './session.ts';
import { Transcoder, warnsOfEmpty } from './transcode.ts';

const DUPLICATE_KEY = 1062;
const MOST_COUNTED_WARNINGS = 65_535;

/** Both ways of loading turn errors into warnings and skip duplicate rows, so any unexpected warning is a failure. */
async function rowsTaken(
  session: MySession,
  { affectedRows, warningStatus }: ResultSetHeader,
  expected: number,
): Promise<number> {
  if (warningStatus === expected && expected < MOST_COUNTED_WARNINGS) return affectedRows;
  const warnings = await session.rows<{ Code: number; Message: string }>('SHOW WARNINGS');
  if (Number(await session.value('SELECT @@warning_count')) === expected) return affectedRows;
  const warning = warnings.find(({ Code }) => Code === DUPLICATE_KEY) ?? warnings[0];
  throw new DataPortalError(
    warning?.Code === DUPLICATE_KEY ? 'constraint' : 'value',
    `MySQL says: ${warning?.Message.replace(/\.$/, '') ?? 'a value was changed'}.`,
    { cause: { errno: warning?.Code, sqlState: '01000' } },
  );
}

/** The file is read as bytes, so that text and binary columns can share it. These columns need more than its bytes. */
function conversion({ native, type, collationSql = 'utf8mb4' }: Column, variable: string): string | undefined {
  if (/^(bit|year)/i.test(native)) return `CAST(${variable} AS UNSIGNED)`;
  const isForeignText =
    type.kind !== 'binary' && (!collationSql.startsWith('utf8mb4') || /character set|charset|collate/i.test(native));
  return isForeignText || /^(json|uuid|inet)/i.test(native) ? `CONVERT(${variable} USING utf8mb4)` : undefined;
}

/** In all of these, `table` is a name in SQL. */
export async function loadFile(
  session: MySession,
  table: string,
  columns: Column[],
  batches: AsyncIterable<Batch>,
  prefix = '',
): Promise<number> {
  const transcoder = new Transcoder(columns);
  async function* file(): AsyncGenerator<Buffer> {
    for await (const batch of batches) yield* transcoder.convert(batch.data);
  }
  const conversions = columns.map((column, at) => conversion(column, `@v${at}`));
  const list = columns.map(({ name }, at) => (conversions[at] ? `@v${at}` : quoted(name))).join(', ');
  const set = columns
    .flatMap(({ name }, at) => (conversions[at] ? [`${quoted(name)} = ${conversions[at]}`] : []))
    .join(', ');
  const sql = `LOAD DATA LOCAL INFILE 'rows' INTO TABLE ${table} CHARACTER SET binary (${list})${set && ` SET ${set}`}`;
  const result = await session.change(prefix + sql, file());
  return rowsTaken(session, result, transcoder.expectedWarnings);
}

/** A batch's rows as the constants of an INSERT. */
export class Insert {
  /** The warnings that it raises by right. */
  warnings = 0;
  readonly sql: string;

  /** `long` stands in for each value that is longer than `longest`. */
  constructor(table: string, columns: Column[], batch: Batch, longest = Infinity, long?: (bytes: Buffer) => string) {
    // Bytes that are no text reach the server as they are, for it to refuse.
    const encoding = isUtf8(batch.data) ? 'utf8' : 'latin1';
    const warns = columns.map(warnsOfEmpty);
    const constant = (value: Value, at: number): string => {
      const { type } = columns[at] as Column;
      if (value === null) return 'NULL';
      if (value === '' && warns[at]) this.warnings++;
      if (long && value.length > longest && type.kind === 'binary') return long(Buffer.from(value.slice(2), 'hex'));
      if (long && value.length > longest) return `CONVERT(${long(Buffer.from(value, encoding))} USING utf8mb4)`;
      if (encoding === 'utf8' || !/[\x80-\xff]/.test(value)) return dialect.literal(value, type);
      return `CONVERT(X'${Buffer.from(value, encoding).toString('hex')}' USING utf8mb4)`;
    };
    const constants = (line: string): string[] => line.split('\t').map((field, at) => constant(decodeField(field), at));
    const rows = linesOf(batch, encoding).map((line) => `(${constants(line).join()})`);
    this.sql = `INSERT IGNORE INTO ${table} (${nameSequence(dialect, columns)}) VALUES ${rows.join()}`;
  }
}

/** A statement takes two letters for a byte. So in a batch that may not fit a packet, long values go ahead in variables. */
async function sendLongValues(
  session: MySession,
  { packetBytes }: Server,
  build: (longest: number, long: (bytes: Buffer) => string) => Insert,
): Promise<Insert> {
  const values: Buffer[] = [];
  const insert = build(packetBytes / 256, (bytes) => `@v${values.push(bytes)}`);
  if ([insert.sql, ...values].some((each) => Buffer.byteLength(each) >= packetBytes)) {
    const message = "A row is larger than the server's max_allowed_packet. Raise that, or turn local_infile on.";
    throw new DataPortalError('failed', message);
  }
  const step = Math.floor(packetBytes / 16);
  for (const [index, bytes] of values.entries()) {
    const name = `@v${index + 1}`;
    for (let at = 0; at < bytes.length; at += step)
      await session.run(`SET ${name} = CONCAT(${at > 0 ? name : "X''"}, X'${bytes.toString('hex', at, at + step)}')`);
  }
  return insert;
}

/** For servers that have local_infile off. Each statement is spelt while the one before it runs. */
export async function insertRows(
  session: MySession,
  server: Server,
  table: string,
  columns: Column[],
  batches: AsyncIterable<Batch> | Batch[],
): Promise<number> {
  let rows = Promise.resolve(0);
  for await (const batch of batches) {
    const isLarge = batch.data.length > server.packetBytes / 4;
    if (isLarge) await rows;
    const { sql, warnings } = isLarge
      ? await sendLongValues(session, server, (...long) => new Insert(table, columns, batch, ...long))
      : new Insert(table, columns, batch);
    const before = await rows;
    rows = session.change(sql).then(async (result) => before + (await rowsTaken(session, result, warnings)));
    rows.catch(() => undefined);
  }
  return rows;
}
