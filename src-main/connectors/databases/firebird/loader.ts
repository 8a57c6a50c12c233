/**
 * Firebird 3 has no bulk API, so one EXECUTE BLOCK inserts many rows, and several are under way at once. Its parameters
 * are written straight from the rows' bytes, since the driver's own would pass numbers and dates through JavaScript's.
 * The packet is `op_execute` of Firebird's wire protocol, versions 13 to 15.
 */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import { decodeField } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { nameSequence } from '../../kit/sql/dialect.ts';
import { fragment } from '../../kit/sql/guard.ts';
import { dialect, syntax } from './dialect.ts';
import { Const, type Quad, SEGMENT_BYTES, type Statement } from './internals.ts';
import type { FbSession } from './session.ts';

/** A statement can name 255 tables, and the driver can have about a thousand parameters described. */
const BLOCK_ROWS = 100;
const BLOCK_PARAMETERS = 800;
const BLOCK_BYTES = 256 * 1024;
const UNDER_WAY = 16;
/** The longest value that travels as text. No column but a blob holds a longer one. */
const LONGEST_TEXT = 32_765;

const [TAB, NEWLINE, BACKSLASH, CAPITAL_N, SMALL_T] = [9, 10, 92, 78, 116];
const [BLR_VARYING2, CHARSET_OCTETS, CHARSET_UTF8] = [38, 1, 4];

function padded(length: number): number {
  return (length + 3) & ~3;
}

/** The parameters of one execution: their description in BLR, which of them are NULL, and the others' values. */
class Message {
  count = 0;
  private readonly blr: Buffer;
  private readonly nulls: Buffer;
  private values = Buffer.allocUnsafe(16 * 1024);
  private blrEnd = 0;
  private end = 0;

  constructor(parameters: number) {
    this.blr = Buffer.alloc(parameters * 7);
    this.nulls = Buffer.alloc(padded(parameters));
  }

  null(): void {
    this.nulls[this.count >> 3]! |= 1 << (this.count & 7);
    this.describeText(CHARSET_UTF8, 0);
  }

  bytes(charset: number, data: Buffer, start: number, stop: number): void {
    const length = stop - start;
    const values = this.reserve(8 + length);
    let at = values.writeInt32BE(length, this.end);
    // A call to `copy` costs more than a short loop.
    if (length > 48) at += data.copy(values, at, start, stop);
    else for (let from = start; from < stop; from++) values[at++] = data[from]!;
    while (at & 3) values[at++] = 0;
    this.end = at;
    this.describeText(charset, length);
  }

  double(value: number): void {
    this.end = this.reserve(8).writeDoubleBE(value, this.end);
    this.describe(Const.blr_double);
  }

  boolean(value: boolean): void {
    this.end = this.reserve(4).writeInt32LE(Number(value), this.end);
    this.describe(Const.blr_bool);
  }

  blob({ high, low }: Quad): void {
    this.end = this.values.writeInt32BE(low, this.reserve(8).writeInt32BE(high, this.end));
    this.blr[this.blrEnd++] = Const.blr_quad;
    this.describe(0);
  }

  /** Empties the message. */
  packet(statement: number, transaction: number): Buffer {
    const [blrLength, nullsLength] = [this.blrEnd + 8, padded((this.count + 7) >> 3)];
    const packet = Buffer.alloc(24 + padded(blrLength) + nullsLength + this.end);
    [Const.op_execute, statement, transaction, blrLength].forEach((word, at) => packet.writeInt32BE(word, at * 4));
    packet.set([Const.blr_version5, Const.blr_begin, Const.blr_message, 0], 16);
    packet.writeUInt16LE(this.count * 2, 20);
    packet.set([Const.blr_end, Const.blr_eoc], 22 + this.blr.copy(packet, 22, 0, this.blrEnd));
    const at = packet.writeInt32BE(1, 20 + padded(blrLength));
    this.values.copy(packet, at + this.nulls.copy(packet, at, 0, nullsLength), 0, this.end);
    this.nulls.fill(0, 0, nullsLength);
    this.count = this.blrEnd = this.end = 0;
    return packet;
  }

  private reserve(bytes: number): Buffer {
    if (this.end + bytes > this.values.length) this.values = Buffer.concat([this.values], (this.end + bytes) * 2);
    return this.values;
  }

  private describeText(charset: number, length: number): void {
    const { blr } = this;
    blr[this.blrEnd++] = BLR_VARYING2;
    blr[this.blrEnd++] = charset;
    blr[this.blrEnd++] = 0;
    blr[this.blrEnd++] = length & 255;
    this.describe(length >> 8);
  }

  /** Ends a parameter's description with its last byte and its NULL flag's. */
  private describe(last: number): void {
    const { blr } = this;
    blr[this.blrEnd++] = last;
    blr[this.blrEnd++] = Const.blr_short;
    blr[this.blrEnd++] = 0;
    this.count++;
  }
}

class Loader {
  private readonly blockRows: number;
  private readonly message: Message;
  private readonly kinds: string[];
  private readonly statements = new Map<number, Statement>();
  private readonly underWay: Promise<unknown>[] = [];

  constructor(
    private readonly session: FbSession,
    private readonly table: string,
    private readonly columns: Column[],
  ) {
    const rowBytes = columns.reduce((sum, { type }) => sum + 4 * (('length' in type && type.length) || 4), 0);
    const fitting = Math.min(BLOCK_ROWS, BLOCK_PARAMETERS / columns.length, BLOCK_BYTES / rowBytes);
    this.blockRows = Math.max(1, Math.floor(fitting));
    this.message = new Message(this.blockRows * columns.length);
    this.kinds = columns.map(({ type, native }) =>
      type.kind === 'float' ? `float${type.bytes}` : /ZONE$/i.test(native) ? `zoned ${type.kind}` : type.kind,
    );
  }

  async add({ data, rows }: Batch): Promise<void> {
    const { session, message, blockRows, kinds } = this;
    const transaction = await session.transaction();
    let at = 0;
    for (let left = rows; left > 0;) {
      const size = left >= blockRows ? blockRows : 1;
      const statement = this.statements.get(size) ?? (await this.prepare(size));
      for (let field = 0; field < size * kinds.length; field++) {
        const start = at;
        let isEscaped = false;
        for (let byte = data[at]; byte !== TAB && byte !== NEWLINE && byte !== undefined; byte = data[++at])
          if (byte === BACKSLASH) isEscaped = true;
        const long = this.put(field % kinds.length, data, start, at++, isEscaped);
        if (long) message.blob(await session.wire.uploadBlob(transaction, long));
      }
      const packet = message.packet(statement.handle, transaction.handle);
      const answer = session.wire.send(packet);
      answer.catch(() => undefined);
      if (this.underWay.push(answer) > UNDER_WAY) await this.underWay.shift();
      left -= size;
    }
  }

  async finish(): Promise<void> {
    for (const answer of this.underWay) await answer;
    for (const statement of this.statements.values()) this.session.free(statement);
  }

  /** Adds a value to the message, or gives it back if it must travel as a blob. */
  private put(column: number, data: Buffer, start: number, end: number, isEscaped: boolean): Buffer | void {
    const { message } = this;
    const kind = this.kinds[column] ?? '';
    if (isEscaped && end - start === 2 && data[start + 1] === CAPITAL_N && data[start] === BACKSLASH)
      return message.null();
    switch (kind) {
      case 'boolean':
        return message.boolean(data[start] === SMALL_T);
      case 'float4':
      case 'float8': {
        // The server's conversion from text is off in the last digit.
        const value = Number(data.toString('latin1', start, end));
        if (!Number.isFinite(value)) throw new DataPortalError('value', 'Firebird holds only finite numbers.');
        return message.double(kind === 'float4' ? Math.fround(value) : value);
      }
      case 'binary':
        return this.putWhole(column, CHARSET_OCTETS, Buffer.from(data.toString('latin1', start + 3, end), 'hex'));
      case 'instant':
        return message.bytes(CHARSET_UTF8, data, start, end - '+00'.length);
      case 'zoned instant':
        return this.putWhole(column, CHARSET_UTF8, Buffer.from(`${data.toString('latin1', start, end - 3)} +00:00`));
    }
    if (!isEscaped && end - start <= SEGMENT_BYTES) return message.bytes(CHARSET_UTF8, data, start, end);
    const text = isEscaped ? Buffer.from(decodeField(data.toString('latin1', start, end)) ?? '', 'latin1') : undefined;
    return this.putWhole(column, CHARSET_UTF8, text ?? data.subarray(start, end));
  }

  private putWhole(column: number, charset: number, value: Buffer): Buffer | void {
    if (value.length <= LONGEST_TEXT) return this.message.bytes(charset, value, 0, value.length);
    if (/^BLOB/i.test(this.columns[column]?.native ?? '')) return value;
    throw new DataPortalError('value', 'A value is too long for its column.');
  }

  private async prepare(rows: number): Promise<Statement> {
    const { columns } = this;
    const names = nameSequence(dialect, columns);
    const insert = (values: string[]): string => `INSERT INTO ${this.table} (${names}) VALUES (${values.join()})`;
    const numbers = Array.from({ length: rows }, (_, row) => row * columns.length);
    const declared = numbers.flatMap((first) =>
      columns.map(({ native }, at) => `p${first + at} ${fragment(native, syntax)} = ?`),
    );
    const inserts = numbers.map((first) => `${insert(columns.map((_, at) => `:p${first + at}`))};`);
    const statement = await this.session.prepare(
      rows === 1
        ? insert(columns.map(() => '?'))
        : `EXECUTE BLOCK (${declared.join()}) AS BEGIN ${inserts.join('')} END`,
    );
    this.statements.set(rows, statement);
    return statement;
  }
}

/** After a failure the session is of no further use. */
export async function loadRows(
  session: FbSession,
  table: string,
  columns: Column[],
  batches: AsyncIterable<Batch> | Batch[],
): Promise<void> {
  const loader = new Loader(session, table, columns);
  for await (const batch of batches) await loader.add(batch);
  await loader.finish();
}
