/**
 * Staging goes with its connection, so a long run also writes its rows into files, one a table, in a folder beside the
 * database. They are not flushed: whatever a crash makes of them, the next attempt's comparison finds.
 */
import { appendFileSync, createReadStream, mkdirSync, readdirSync, rmSync, rmdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { StageRequest } from '../../../engine/destination.ts';
import { exactBatch, wholeRows } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import type { Leftover, Shelf, Sparing } from '../../kit/sql/lifecycle/kept-staging.ts';
import { STAGING_PREFIX, type StagingNames } from '../../kit/sql/staging.ts';
import type { StagedTable } from './staged.ts';
import { isVirtual } from './virtual.ts';

/** Keeping rows is never worth failing for. */
function tryTo(work: () => void): void {
  try {
    work();
  } catch {
    // The next attempt loads the rows that are missing, or clears the files that stayed.
  }
}

/** A killed run may have written half of its last row. */
async function* rowsOf(path: string): AsyncGenerator<Batch> {
  for await (const { data, rows } of wholeRows(createReadStream(path)))
    if (rows > 0) yield { data: data.subarray(0, data.lastIndexOf('\n') + 1), rows };
}

export class FolderShelf implements Shelf<StagedTable> {
  readonly folder: string;

  constructor(
    databasePath: string,
    private readonly names: StagingNames,
  ) {
    this.folder = `${databasePath}-staging`;
  }

  suits({ table }: StageRequest): boolean {
    return !isVirtual(table);
  }

  mark(name: string): Promise<void> {
    tryTo(() => {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      writeFileSync(join(this.folder, name), '', { flag: 'wx' });
    });
    return Promise.resolve();
  }

  async save(table: StagedTable): Promise<Leftover> {
    const file = this.leftover(this.names.next(table.request));
    const write = (batch: Batch): void => {
      try {
        appendFileSync(file.sql, exactBatch(batch).data, { mode: 0o600 });
      } catch {
        // The disk may be full, and the database needs the room more.
        table.onAppend = undefined;
        tryTo(() => rmSync(file.sql));
      }
    };
    table.onAppend = write;
    for await (const batch of table.read(table.request.columns)) table.onAppend?.(batch);
    return file;
  }

  restore(table: StagedTable, { sql: path }: Leftover): Promise<void> {
    return table.load(rowsOf(path));
  }

  remove(table: StagedTable, keys: StagedTable): Promise<number> {
    return table.remove(keys);
  }

  drop({ sql: path }: Leftover): Promise<void> {
    return Promise.resolve(tryTo(() => rmSync(path)));
  }

  /** Removes the files that are not spared, and the folder once it is empty. */
  clear(spares: Sparing): void {
    tryTo(() => {
      const found = readdirSync(this.folder).flatMap((name) =>
        name.startsWith(STAGING_PREFIX) ? this.leftover(name) : [],
      );
      const spared = spares(found);
      for (const file of found) if (!spared.has(file.name)) void this.drop(file);
      rmdirSync(this.folder);
    });
  }

  private leftover(name: string): Leftover {
    return { name, sql: join(this.folder, name) };
  }
}
