import { decodeField } from '../../engine/rows/codec.ts';
import type { Block } from './grid.ts';
import type { Profile } from './profile.ts';

/** Shows each cell of a table to its column's profile. */
export class Observer {
  rows = 0;
  lastLine = 0;
  fewest: number;
  readonly nulls: Float64Array;
  readonly profiles: Profile[];

  constructor(profiles: Profile[]) {
    this.profiles = profiles;
    this.fewest = profiles.length;
    this.nulls = new Float64Array(profiles.length);
  }

  /** Which columns have held only numbers, dates or truth values so far. */
  get typed(): boolean[] {
    return this.profiles.map(({ values, readings }) => values > 0 && readings.some(({ misses }) => misses === 0));
  }

  observe({ data, rows, lines }: Block): void {
    const { profiles, nulls } = this;
    let at = 0;
    for (let row = 0; row < rows; row++) {
      let filled = profiles.length;
      for (let column = 0; column < profiles.length; column++) {
        const start = at;
        for (let byte = data[at]!; byte > 10 || byte < 9;) byte = data[++at]!;
        const end = at++;
        const profile = profiles[column]!;
        if (data[start] === 92 && data[start + 1] === 78) {
          nulls[column]!++;
          filled--;
          continue;
        }
        if (profile.family === 'number' ? profile.addPlainNumber(data, start, end) : profile.live.length === 0)
          continue;
        if (profile.family === 'date' && profile.addPlainDate(data, start, end)) continue;
        profile.add(decodeField(data.toString('utf8', start, end)) ?? '', lines[row]!);
      }
      if (filled < this.fewest) this.fewest = filled;
    }
    this.rows += rows;
    this.lastLine = lines[rows - 1] ?? this.lastLine;
  }
}
