/** An Access file's pages. */
import { type Stats, closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { basename } from 'node:path';
import iconv from 'iconv-lite';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { fileError, sameVersion } from '../../kit/tabular/files.ts';
import { type Format, loadModules, type ReaderModules } from './internals.ts';

const [VERSION_AT, CODE_PAGE_AT, HEAD_BYTES] = [0x14, 0x3c, 4096];
const OFFSET_MASK = 0x1fff;

export class AccessFile {
  /** Access 97's format. */
  readonly isJet3: boolean;
  readonly format: Format;
  private readonly stats: Stats;
  private readonly codePage: string;
  private readonly codec: ReturnType<ReaderModules['createCodecHandler']>;

  private constructor(
    private readonly path: string,
    private readonly descriptor: number,
    readonly parts: ReaderModules,
    password: string,
  ) {
    this.stats = fstatSync(descriptor);
    const head = Buffer.alloc(HEAD_BYTES);
    readSync(descriptor, head, 0, HEAD_BYTES, 0);
    if (!/^Standard (Jet|ACE) DB/.test(head.toString('latin1', 4, 20)))
      throw new DataPortalError('failed', `${path} is not an Access database.`);
    const database = new parts.Database(head, password);
    if ((head[VERSION_AT] ?? 0) < 2 && (database.getPassword() ?? password) !== password)
      throw new Error('Wrong password');
    this.isJet3 = head[VERSION_AT] === 0;
    this.format = database.format;
    this.codePage = `cp${database.getPage(0).readUInt16LE(CODE_PAGE_AT)}`;
    this.codec = parts.createCodecHandler(database.getPage(0), password);
  }

  static async open(path: string, password = ''): Promise<AccessFile> {
    const parts = await loadModules();
    let descriptor: number | undefined;
    try {
      descriptor = openSync(path, 'r');
      return new AccessFile(path, descriptor, parts, password);
    } catch (cause) {
      if (descriptor !== undefined) closeSync(descriptor);
      const { message } = cause as Error;
      if (message === 'Wrong password')
        throw new DataPortalError('login', `${path} has a password, which is missing or wrong.`, { cause });
      const error = fileError(cause, path);
      throw error instanceof DataPortalError
        ? error
        : new DataPortalError('failed', `${path} cannot be read: ${message}.`, { cause });
    }
  }

  get pageCount(): number {
    return Math.floor(this.stats.size / this.format.pageSize);
  }

  getPage(page: number): Buffer {
    const { pageSize } = this.format;
    const bytes = Buffer.allocUnsafe(pageSize);
    if (readSync(this.descriptor, bytes, 0, pageSize, page * pageSize) < pageSize)
      throw new RangeError(`page ${page} is past its end`);
    return this.codec.decryptPage(bytes, page);
  }

  recordCount(page: Buffer): number {
    return page.readUInt16LE(this.format.dataPage.recordCountOffset);
  }

  /** A page's records are stored from its end backward. The top bits of their offsets are flags. */
  record(page: Buffer, number: number): { bytes: Buffer; flags: number } {
    const at = this.format.dataPage.recordCountOffset + 2 + 2 * number;
    const [start, end] = [page.readUInt16LE(at), number === 0 ? page.length : page.readUInt16LE(at - 2) & OFFSET_MASK];
    if (number >= this.recordCount(page)) throw new RangeError('a record is missing');
    return { bytes: page.subarray(start & OFFSET_MASK, end), flags: start & ~OFFSET_MASK };
  }

  /** A pointer has the record's number in its low byte, and the page above it. */
  follow(pointer: number): { bytes: Buffer; flags: number } {
    return this.record(this.getPage(pointer >>> 8), pointer & 255);
  }

  text(bytes: Buffer): string {
    return this.isJet3 ? iconv.decode(bytes, this.codePage) : this.parts.uncompressText(bytes, this.format);
  }

  /** Does some reading. The pages are of one moment only as long as nobody has written to the file. */
  reading<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (cause) {
      if (cause instanceof DataPortalError) throw cause;
      const message = `${this.path} is damaged (${(cause as Error).message}). Try Compact and Repair in Access.`;
      throw new DataPortalError('failed', message, { cause });
    } finally {
      this.checkVersion();
    }
  }

  close(): void {
    closeSync(this.descriptor);
  }

  private checkVersion(): void {
    if (sameVersion(this.stats, fstatSync(this.descriptor))) return;
    throw new DataPortalError('interrupted', `${basename(this.path)} changed while it was being read.`);
  }
}
