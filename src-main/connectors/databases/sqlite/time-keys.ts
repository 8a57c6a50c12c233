/**
 * Times are stored without the zeros that end a fraction of a second. A table may hold keys that have them, written by
 * DataPortal 0.1.0 or by another program. Staged rows take those spellings, so that they find their rows and parents.
 */
import type { Database } from 'better-sqlite3';
import type { ForeignKey } from '../../../../src-shared/schema.ts';
import { hasClock } from '../../../engine/values/types.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { dialect } from './dialect.ts';
import type { StagedTable } from './staged.ts';

type Link = Pick<ForeignKey, 'columns' | 'parent' | 'parentColumns'>;

/** `links` lead from the staged columns to the live rows that they must equal. */
export function adoptSpellings(db: Database, { request, sql }: StagedTable, links: Link[]): void {
  const times = request.columns.filter((_, at) => request.sourceTypes?.[at] && hasClock(request.sourceTypes[at]));
  for (const { columns, parent, parentColumns } of links) {
    const pairs = columns.map((name, at) => ({
      own: doubleQuoted(name),
      live: `t.${doubleQuoted(parentColumns[at] ?? '')}`,
      isTime: times.includes(name),
    }));
    const timed = pairs.filter(({ isTime }) => isTime);
    if (timed.length === 0 || !columns.every((name) => request.columns.includes(name))) continue;
    const matches = pairs.map(({ own, live, isTime }) => {
      if (!isTime) return `${live} = s.${own}`;
      // The range holds every longer spelling, and lets SQLite use the live table's index.
      const start = `replace(s.${own}, '+00:00', '')`;
      return `${live} BETWEEN ${start} AND ${start} || '1' AND dp_trim_fraction(${live}) = s.${own}`;
    });
    db.exec(`UPDATE ${sql} AS s SET ${timed.map(({ own, live }) => `${own} = ${live}`).join(', ')}
      FROM ${dialect.table(parent)} t
      WHERE ${matches.join(' AND ')} AND (${timed.map(({ own, live }) => `${live} <> s.${own}`).join(' OR ')})`);
  }
}
