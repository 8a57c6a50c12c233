import { constants, createReadStream, createWriteStream } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { RowChanges } from '../../../../src-shared/report.ts';
import type { Merge } from '../../../engine/destination.ts';
import { batchOf, decodeRows, linesOf } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { comparable } from '../../../engine/values/comparable.ts';
import { atPath } from '../../kit/tabular/files.ts';
import { type Repeated, RepeatFinder } from '../../kit/tabular/repeats.ts';
import { matcher } from '../../kit/tabular/select.ts';
import { headerOf, isIntact, readBack, writeFile, type Written } from './writing.ts';

async function replacedRows(files: Written[], key: string[], signal: AbortSignal): Promise<Repeated> {
  const spellings = key.map((name) =>
    comparable(files[0]!.columns.find((each) => each.name === name)?.type ?? { kind: 'text' }),
  );
  const finder = new RepeatFinder();
  try {
    const sizes = files.map(() => 0);
    for (const [index, file] of files.entries()) {
      for await (const batch of readBack(file, key, signal)) {
        const keys = decodeRows(batch).map((row) => row.map((value, at) => value && (spellings[at]?.(value) ?? value)));
        finder.add(
          index,
          sizes[index]!,
          keys.map((row) => JSON.stringify(row)),
        );
        sizes[index]! += batch.rows;
      }
    }
    return finder.find('replaced', sizes);
  } finally {
    finder.close();
  }
}

/** Writes a new file: the existing rows that stay, then the staged ones. */
export async function mergeFiles(
  existing: Written,
  staged: Written,
  result: Written,
  merge: Merge,
  signal: AbortSignal,
): Promise<Omit<RowChanges, 'inserted'>> {
  const { remove, key } = merge;
  const changes = { updated: 0, deleted: 0 };
  if (!(await isIntact(existing))) {
    throw new DataPortalError(
      'mismatch',
      `${existing.path} was changed by something else, so rows cannot be added to it.`,
    );
  }
  const header = headerOf(result);
  if (!remove && !key && header === headerOf(existing) && header === headerOf(staged)) {
    await atPath(result.path, copyFile(existing.path, result.path, constants.COPYFILE_FICLONE));
    const rows = createReadStream(staged.path, { start: Buffer.byteLength(header) });
    await atPath(result.path, pipeline(rows, createWriteStream(result.path, { flags: 'a', flush: true }), { signal }));
    return changes;
  }
  const names = result.columns.map(({ name }) => name);
  const replaced = key && (await replacedRows([existing, staged], key, signal));
  const removed = remove && matcher(result.columns, remove);
  async function* rows(): AsyncGenerator<Batch> {
    for (const [index, file] of [existing, staged].entries()) {
      let row = 0;
      const stays = (line: string): boolean => {
        const isReplaced = replaced?.has(index, row++);
        const isRemoved = file === existing && removed?.(line.split('\t'));
        if (isRemoved) changes.deleted++;
        else if (isReplaced) changes.updated++;
        return !isRemoved && !isReplaced;
      };
      for await (const batch of readBack(file, names, signal)) yield batchOf(linesOf(batch).filter(stays));
    }
  }
  await writeFile(result, rows());
  return changes;
}
