// Finds how a file writes its quotes, once RFC 4180's way has failed or left a doubt.
import { BAD_QUOTES, badFile, type Block, place } from '../../kit/tabular/grid.ts';
import { type Dialect, type Joined, mayBeUnquoted, Scanner } from './scanner.ts';

type Quotes = NonNullable<Dialect['quotes']>;

/** A whole reading of a file. It ends by saying whether its last quote was closed. */
export type Reading = (scanner: Scanner) => AsyncGenerator<Block, Ending>;
export type Ending = 'whole' | 'open quote' | 'cut short' | 'too long' | 'endless line';

export const quoteRemarks: Record<Quotes, string | undefined> = {
  doubled: undefined,
  backslash: 'has a backslash before the quotes in its values',
  unescaped: 'has quotes in its values that are not doubled, and were kept as text',
  none: 'was read without quoting, so its quotes are text',
};

interface Trial {
  quotes: Quotes;
  ending: Ending;
  /** The rows whose quotes make no sense, and all that do not have the commonest number of cells. */
  broken: number;
  odd: number;
  joined?: Joined;
}

async function trial(read: Reading, dialect: Dialect, quotes: Quotes): Promise<Trial> {
  const scanner = new Scanner({ ...dialect, quotes });
  const [blocks, widths] = [read(scanner), new Map<number, number>()];
  let [next, rows] = [await blocks.next(), 0];
  for (; !next.done; next = await blocks.next()) {
    for (const cells of next.value.cells) widths.set(cells, (widths.get(cells) ?? 0) + 1);
    rows += next.value.rows;
  }
  const open = Number(next.value !== 'whole');
  const broken = (widths.get(BAD_QUOTES) ?? 0) + open;
  widths.delete(BAD_QUOTES);
  const odd = rows + open - Math.max(0, ...widths.values());
  return { quotes, ending: next.value, broken, odd, joined: scanner.joined };
}

/**
 * Another way must leave no quote broken, and give more rows of one length than RFC 4180 does.
 * `isQuoting` says that the file's writer is known to quote values.
 */
export async function findQuotes(label: string, read: Reading, dialect: Dialect, isQuoting: boolean): Promise<Quotes> {
  const standard = await trial(read, dialect, 'doubled');
  const mayBeText = mayBeUnquoted(dialect) && !isQuoting && standard.ending !== 'cut short';
  let best = standard;
  for (const quotes of ['backslash', ...(mayBeText ? ['none' as const] : []), 'unescaped'] as const) {
    const other = await trial(read, dialect, quotes);
    if (other.broken > 0) continue;
    const joined = quotes === 'none' && best === standard && other.odd === best.odd ? standard.joined : undefined;
    if (other.odd < best.odd || joined?.looksLikeRows) best = other;
    else if (joined) {
      throw badFile(
        `${place({ label, unit: 'line' }, joined.line)} has a quote that starts either a value of several lines, ` +
          'or plain text that is followed by more rows. The setting quotes (doubled or none) decides.',
      );
    }
  }
  return best.quotes;
}
