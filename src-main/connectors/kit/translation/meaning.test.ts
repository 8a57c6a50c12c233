import { describe, expect, test } from 'vitest';
import { absentDatabase, missing, type TestDatabase } from '../../../../test-support/index.ts';
import { randomExpressions, sampleRowsSql, sampleTableSql } from '../../../../test-support/random-sql.ts';
import { copy, databaseWith, routes } from '../../../../test-support/transfers.ts';

const SEED = Number(process.env.DATAPORTAL_TEST_SEED ?? 18);
const NESTED = Number(process.env.DATAPORTAL_TEST_EXPRESSIONS ?? 30);

/** One spelling for what the vendors' own clients print. */
function plain(printed: string): string {
  const value = ({ t: '1', f: '0' }[printed] ?? printed).replace(/^(\d{4}-.*:\d\d)(?:(\.\d*?[1-9])|\.)?0*$/, '$1$2');
  return /^-?\d+(\.\d+)?(e[+-]?\d+)?$/.test(value) ? String(Number(Number(value).toPrecision(11)) + 0) : value;
}

async function valuesOf(database: TestDatabase, views: string[]): Promise<Map<string, string[]>> {
  const rows = await database.query(
    views.map((view) => `SELECT '${view}', id, x, '' FROM ${view} ORDER BY id;`).join('\n'),
  );
  const values = new Map(views.map((view) => [view, [] as string[]]));
  for (const [view = '', id, value = ''] of rows.map((row) => row.split('|')))
    values.get(view)?.push(`${id}: ${plain(value)}`);
  return values;
}

describe.skipIf(missing('postgres', 'mysql'))('a random expression', () => {
  // The table is empty when it is copied, so no proof can hide a wrong translation.
  test.each(routes)(
    "gives the source's values for rows that come later, or is refused: $from to $to",
    async (route) => {
      const expressions = new Map(randomExpressions(route.from, SEED, NESTED).map((sql, at) => [`v${at}`, sql]));
      const views = [...expressions].map(([name, sql]) => `CREATE VIEW ${name} AS SELECT id, ${sql} AS x FROM sample`);
      const from = await databaseWith(route.from, [sampleTableSql(route.from), ...views].join(';\n'));
      const to = absentDatabase(route.to);
      const { translated = [], leftOut = [] } = await copy(from, to);
      const failed = leftOut.filter(({ reason }) => /refuses|cannot run|results|Server|says/.test(reason));
      if (process.env.SHOW)
        console.log(leftOut.map(({ label, reason }) => `${expressions.get(label.slice(6, -1))}: ${reason}`).join('\n'));
      expect(failed.map(({ label, reason }) => `${expressions.get(label.slice(6, -1))}: ${reason}`)).toEqual([]);
      expect(translated.length / expressions.size).toBeGreaterThan(0.85);

      const rows = sampleRowsSql(SEED, route.to === 'sqlite');
      await Promise.all([from.exec(rows), to.exec(rows)]);
      const names = translated.map((label) => label.slice(6, -1));
      const [expected, found] = await Promise.all([valuesOf(from, names), valuesOf(to, names)]);
      const differences = names.flatMap((name) => {
        const at = expected.get(name)?.findIndex((value, row) => value !== found.get(name)?.[row]) ?? 0;
        return at < 0 ? [] : `${expressions.get(name)} gives ${found.get(name)?.[at]} for ${expected.get(name)?.[at]}`;
      });
      expect(expected.get(names[0] ?? '')).toHaveLength(60);
      expect(differences).toEqual([]);
    },
    120_000,
  );
});
