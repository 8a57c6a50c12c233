/** Turns the rows that differ into data and into sentences, in bounded memory. */
import type { RowDifference, TableComparison } from '../../../src-shared/report.ts';
import { counted, shortened, shown } from '../../../src-shared/wording.ts';
import { type Matching, type Side, fieldSpellings } from '../compare/spelling.ts';
import { NULL_FIELD, decodeField } from '../rows/codec.ts';

export const DEFAULT_LISTED = 100_000;
/** For each difference that may be listed, the list has room for this many characters of values. */
const CHARACTERS_EACH = 150;
const LONGEST_LISTED_VALUE = 1000;
const NAMED_ROWS = 5;
/** The sentences are about the first of these in the order of their keys. */
const CANDIDATES = 200;

const naturally = new Intl.Collator('en', { numeric: true });

/** What is left of the room for listed differences, which all tables of a comparison share. */
export class Allowance {
  private characters: number;

  constructor(
    private rows: number,
    private readonly rowsPerTable: number = Infinity,
  ) {
    this.characters = Math.max(rows, DEFAULT_LISTED) * CHARACTERS_EACH;
  }

  /** For a table that has listed so many. */
  isSpent(listed: number): boolean {
    return listed >= this.rowsPerTable || this.rows <= 0 || this.characters <= 0;
  }

  spend(characters: number): void {
    this.rows--;
    this.characters -= characters;
  }
}

type Fields = string[] | undefined;

export class Findings {
  private readonly counts = { missing: 0, extra: 0, changed: 0 };
  private readonly listed: RowDifference[] = [];
  private readonly sentences = new Map<string, string>();
  private readonly spellings: Record<Side, ((field: string) => string)[]>;

  /** `onDifference` gets every difference, with its values in full. */
  constructor(
    private readonly matching: Matching,
    private readonly allowance: Allowance = new Allowance(0),
    private readonly onDifference?: (difference: RowDifference) => void,
  ) {
    const { columns } = matching;
    this.spellings = { source: fieldSpellings(columns, 'source'), destination: fieldSpellings(columns, 'destination') };
  }

  readonly report = (source?: string, destination?: string): void => {
    const kind = source === undefined ? 'extra' : destination === undefined ? 'missing' : 'changed';
    const isCandidate = this.sentences.size < CANDIDATES;
    this.counts[kind]++;
    const isSpent = this.allowance.isSpent(this.listed.length);
    if (!isCandidate && isSpent && !this.onDifference) return;
    const [ours, theirs] = [source?.split('\t'), destination?.split('\t')];
    const places = this.placesThatDiffer(ours, theirs);
    if (isCandidate) this.describe(ours, theirs, places);
    this.onDifference?.(this.dataOf(kind, ours, theirs, places, (value) => value));
    if (isSpent) return;
    let characters = 0;
    const difference = this.dataOf(kind, ours, theirs, places, (value) => {
      // A copy, since a slice would keep its whole row in memory.
      const short = Buffer.from(shortened(value, LONGEST_LISTED_VALUE)).toString();
      characters += short.length + 4;
      return short;
    });
    this.listed.push(difference);
    this.allowance.spend(characters);
  };

  result(rows: Record<Side, number>): Omit<TableComparison, 'source' | 'destination'> {
    const { missing, extra, changed } = this.counts;
    const differences = [...this.sentences]
      .sort(([a], [b]) => naturally.compare(a, b))
      .slice(0, NAMED_ROWS)
      .map(([, sentence]) => sentence);
    if (rows.source !== rows.destination)
      differences.unshift(`The source has ${counted(rows.source, 'row')} and the destination ${rows.destination}.`);
    const orderOf = ({ key, source, destination }: RowDifference): string =>
      Object.values(key ?? source ?? destination ?? {}).join('\t');
    const sorted = this.listed
      .map((each) => [orderOf(each), each] as const)
      .sort(([a], [b]) => naturally.compare(a, b));
    return {
      sourceRows: rows.source,
      destinationRows: rows.destination,
      differences,
      ...this.counts,
      rows: sorted.map(([, difference]) => difference),
      unlisted: missing + extra + changed - this.listed.length,
    };
  }

  private spelt(side: Side, fields: string[], at: number): string {
    return this.spellings[side][at]?.(fields[at] ?? NULL_FIELD) ?? NULL_FIELD;
  }

  /** All columns of a row that only one side has. */
  private placesThatDiffer(ours: Fields, theirs: Fields): number[] {
    return [...this.matching.columns.keys()].filter(
      (at) => !ours || !theirs || this.spelt('source', ours, at) !== this.spelt('destination', theirs, at),
    );
  }

  private dataOf(
    kind: RowDifference['kind'],
    ours: Fields,
    theirs: Fields,
    places: number[],
    keep: (value: string) => string,
  ): RowDifference {
    const { columns, key } = this.matching;
    const valuesOf = (fields: string[], some: number[]): Record<string, string | null> =>
      Object.fromEntries(
        some.map((at) => {
          const [column, value] = [columns[at], decodeField(fields[at] ?? NULL_FIELD)];
          return [column?.from.name ?? '', value && keep(column?.to.type.kind === 'variant' ? value.slice(1) : value)];
        }),
      );
    return {
      kind,
      ...(key.length > 0 && { key: valuesOf(ours ?? theirs ?? [], key) }),
      ...(ours && { source: valuesOf(ours, places) }),
      ...(theirs && { destination: valuesOf(theirs, places) }),
    };
  }

  private describe(ours: Fields, theirs: Fields, places: number[]): void {
    const { columns, key } = this.matching;
    const valueAt = (side: Side, at: number): string =>
      shown(decodeField(this.spelt(side, (side === 'source' ? ours : theirs) ?? [], at)));
    const side = ours ? 'source' : 'destination';
    const name =
      key.length > 0
        ? `with ${key.map((at) => `${columns[at]?.from.name} = ${valueAt(side, at)}`).join(', ')}`
        : `(${places
            .filter((at) => !columns[at]?.from.implicit)
            .slice(0, 8)
            .map((at) => valueAt(side, at))
            .join(', ')})`;
    const changes = places
      .slice(0, 3)
      .map(
        (at) =>
          `"${columns[at]?.from.name}" is ${valueAt('source', at)} in the source and ${valueAt('destination', at)} in the destination`,
      );
    const sentence = !theirs
      ? `The row ${name} is missing from the destination.`
      : !ours
        ? `The row ${name} is only in the destination.`
        : `In the row ${name}, ${changes.join('; ')}.`;
    this.sentences.set(Buffer.from(name).toString(), Buffer.from(sentence).toString());
  }
}
