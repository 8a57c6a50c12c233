/** The other thread's part in `sideline.ts`: a file that holds one table for a moment. */
import type { Database } from 'better-sqlite3';
import type { Table } from '../../../../src-shared/schema.ts';
import type { Batch } from '../../../engine/source.ts';
import { openDatabase, resultCode } from './connection.ts';
import { createIndex, createNamedTable } from './ddl.ts';
import { withSmallCache } from './page-cache.ts';
import { Writer, type WrittenTable } from './writer.ts';

const SETUP = `PRAGMA page_size = 8192; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF;
  PRAGMA ignore_check_constraints = ON; PRAGMA cache_size = -12000; BEGIN`;

export class SideFile {
  readonly db: Database;
  private readonly indexes: Table['indexes'];
  private readonly writer: Writer;
  private readonly table: Table;

  constructor(path: string, side: WrittenTable) {
    this.db = openDatabase(path, {}).exec(SETUP);
    this.table = side.table;
    this.indexes = createNamedTable(this.db, 'main', side.table);
    this.writer = new Writer(this.db, 'main', side);
  }

  /** A buffer crosses between threads as a plain array of bytes. */
  write({ data, rows }: Batch): void {
    this.writer.write({ data: Buffer.from(data.buffer, data.byteOffset, data.byteLength), rows });
  }

  /** Closes the file, and names the indexes that it has built. Those that SQLite refuses are left for the real table to report. */
  finish(): string[] {
    const built = this.indexes.flatMap((index) => {
      try {
        withSmallCache(this.db, 'main', () => createIndex(this.db, 'main', this.table, index));
        return index.name;
      } catch (error) {
        if (!/^(ERROR|CONSTRAINT)/.test(resultCode(error))) throw error;
        return [];
      }
    });
    this.db.exec('COMMIT').close();
    return built;
  }
}
