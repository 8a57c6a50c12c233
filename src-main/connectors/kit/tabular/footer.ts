// The end of a table: its last rows wait until it is known which of them are data.
import { rowCount } from '../../../engine/rows/codec.ts';
import { type Block, type Grid, place, sliceBlock } from './grid.ts';
import { FOOT_ROWS, areNotes, leftOut, quoteRow, rowsOf, sparseRows } from './layout.ts';
import type { Observer } from './observer.ts';

/** Notes are short. Holding back long rows would fill the memory. */
const FOOT_BYTES = 1024 * 1024;

type Take = (block: Block) => void;

/** Passes on all but the last `count` rows, and returns those, one to a block. It holds fewer if they are long. */
async function holdBack(
  blocks: AsyncIterable<Block>,
  count: number,
  take: Take,
  onFull?: () => Promise<void>,
): Promise<Block[]> {
  let held: Block[] = [];
  for await (const block of blocks) {
    const from = Math.max(0, block.rows - count);
    const last = Array.from(block.lines.subarray(from), (_, row) => sliceBlock(block, from + row, from + row + 1));
    held.splice(0, Math.max(0, held.length + last.length - count)).forEach(take);
    if (from > 0) take(sliceBlock(block, 0, from));
    held = [...held, ...last];
    while (held.reduce((bytes, { data }) => bytes + data.length, 0) > FOOT_BYTES) {
      await onFull?.();
      take(held.shift()!);
    }
  }
  return held;
}

/** Takes all but the last `count` rows. */
export async function takeAllBut(count: number, blocks: () => AsyncIterable<Block>, take: Take): Promise<void> {
  // Where the last rows are too long to hold, a reading of its own counts the rows.
  let [total, taken] = [Infinity, 0];
  const countRows = async (): Promise<void> => {
    if (total === Infinity) total = await rowCount(blocks());
  };
  const takeData = (block: Block): void => {
    const rows = Math.min(block.rows, total - count - taken);
    if (rows > 0) take(sliceBlock(block, 0, rows));
    taken += block.rows;
  };
  await holdBack(blocks(), count, takeData, countRows);
}

/** Takes all rows but the notes at the end. Says what it left out, and what it kept in doubt. */
export async function takeAllButNotes(
  grid: Grid,
  blocks: AsyncIterable<Block>,
  observer: Observer,
  width: number,
  take: Take,
): Promise<string[]> {
  const last = await holdBack(blocks, FOOT_ROWS, take);
  const rows = last.flatMap(rowsOf);
  const end = rows.length - sparseRows(rows, width);
  last.slice(0, end).forEach(take);
  const sparse = rows.slice(end);
  const { lastLine, fewest, typed } = observer;
  if (observer.rows > 0 && areNotes(sparse, { lastLine, width, fewest, typed }))
    return leftOut(grid, sparse, 'notes below the table', 'footerRows');
  last.slice(end).forEach(take);

  const final = sparse.at(-1);
  if (!final || lastLine === 0 || final.line <= lastLine + sparse.length || final.filled >= fewest) return [];
  const kept = `looks like a note (${quoteRow(final)}) and was kept as a row`;
  return [`${place(grid, final.line)} ${kept}. The setting footerRows leaves rows out.`];
}
