/** Random runs, edits and grants. Whatever is gone from the destination after a run must be on the plan's list. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Effect } from '../../../src-shared/effects.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { LoadOptions } from '../../../src-shared/transfer.ts';
import { createDatabase, missing, type TestDatabase } from '../../../test-support/index.ts';
import { withLogin } from '../../../test-support/logins.ts';
import { databaseWith, engine, transferOf, vendors } from '../../../test-support/transfers.ts';

type Row = Record<string, string>;
type Tables = Map<string, Row[]>;

const COLUMNS = {
  postgres: "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'public'",
  mysql: 'SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = database()',
  sqlite: "SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table'",
};

async function tablesIn(database: TestDatabase): Promise<Tables> {
  const columns = new Map<string, string[]>();
  for (const [table = '', column = ''] of (await database.query(COLUMNS[database.vendor])).map((line) =>
    line.split('|'),
  ))
    if (!table.startsWith('_dataportal')) columns.set(table, [...(columns.get(table) ?? []), column].sort());
  const tables: Tables = new Map([...columns.keys()].sort().map((table) => [table, []]));
  const selects = [...columns].map(([table, names]) => `SELECT '${table}', ${names.join()} FROM ${table};`);
  for (const [table = '', ...values] of (await database.query(selects.join(''))).sort().map((line) => line.split('|')))
    tables.get(table)?.push(Object.fromEntries(values.map((value, at) => [columns.get(table)?.[at] ?? '', value])));
  return tables;
}

const create = (table: string) =>
  `CREATE TABLE IF NOT EXISTS ${table} (id int ${table === 'log' ? '' : 'PRIMARY KEY'}, v varchar(9));`;
const table = fc.constantFrom('a', 'b', 'log');
const sometimes = fc.nat(5).map((n) => n === 0);
const loads: LoadOptions[] = [
  ...(['snapshot', 'snapshot', 'snapshot', 'replace-rows', 'append'] as const).map((mode) => ({ mode })),
  { mode: 'upsert', key: ['id'] },
  { mode: 'incremental', cursor: 'id', lookBack: '20' },
  { mode: 'date-range', cursor: 'id', start: '10', end: '30' },
];
const step = fc.record({
  edits: fc.array(
    fc.record({
      edit: fc.constantFrom(
        ...([
          'insert',
          'insert',
          'update',
          'purge',
          'empty',
          'drop',
          'hide',
          'show',
          'annotate',
          'build',
          'theirs',
        ] as const),
      ),
      table,
      id: fc.nat(40),
    }),
    { minLength: 1, maxLength: 3 },
  ),
  options: fc.record({
    load: fc.constantFrom(...loads),
    tables: fc.oneof(
      { weight: 3, arbitrary: fc.constant(undefined) },
      { weight: 1, arbitrary: table.map((name) => [name]) },
    ),
    ...{
      replaceExisting: sometimes,
      removeOthers: fc.nat(11).map((n) => n === 0),
      dropColumns: sometimes,
      allowEmpty: sometimes,
    },
  }),
});

/** Whether the plan's list accounts for a value that the destination has lost. */
function isListed(effects: Effect[], row: Row, column: string, after: Row[] | undefined, source: Row[]): boolean {
  const isDeleted = effects.some(
    ({ kind, range }) =>
      ['overwrite', 'remove'].includes(kind) ||
      (kind === 'delete-rows' &&
        (!range || (range === 'id >= 10 and id < 30' && Number(row.id) >= 10 && Number(row.id) < 30))),
  );
  const isUpdated = effects.some(({ kind }) => kind === 'update-rows') && source.some(({ id }) => id === row.id);
  if (column !== 'notes') return isDeleted || isUpdated;
  const leftWithItsRow =
    isDeleted && after?.every(({ id }) => id !== row.id) && effects.every(({ kind }) => kind !== 'overwrite');
  return Boolean(leftWithItsRow) || effects.some(({ columns }) => columns?.includes('notes'));
}

const seed = Number(process.env.DATAPORTAL_TEST_SEED ?? 1);

test.skipIf(missing(...vendors)).each(vendors)(
  'nothing in %s is destroyed that the plan did not list',
  async (vendor) => {
    const all = ['a', 'b', 'log'];
    const admin = await databaseWith(
      'mysql',
      all.map((name) => `${create(name)} INSERT INTO ${name} VALUES (5, 's'), (25, 's');`).join(''),
    );
    const [from, to] = [
      await withLogin(admin, 'GRANT SELECT ON {database}.* TO {login}'),
      await createDatabase(vendor),
    ];
    const user = new URL(from.url).username;
    const theirs = new Set<string>();
    const outcomes = { succeeded: 0, refused: 0 };
    let before: Tables = new Map();

    for (const [at, { edits, options }] of fc
      .sample(step, { seed: seed * 10 + vendors.indexOf(vendor), numRuns: 40 })
      .entries()) {
      for (const { edit, table, id } of edits) {
        const inSource = {
          insert: `${create(table)} INSERT IGNORE INTO ${table} VALUES (${id}, 's${at}')`,
          update: `${create(table)} UPDATE ${table} SET v = 'u${at}' WHERE id < ${id}`,
          purge: `${create(table)} DELETE FROM ${table} WHERE id < ${id}`,
          empty: all.map((name) => `${create(name)} DELETE FROM ${name};`).join(''),
          drop: `DROP TABLE IF EXISTS ${table}`,
          hide: `${create(table)} REVOKE ALL, GRANT OPTION FROM ${user}; GRANT SELECT ON ${table} TO ${user}`,
          show: `GRANT SELECT ON ${admin.name}.* TO ${user}`,
        };
        if (edit in inSource) await admin.exec(inSource[edit as keyof typeof inSource]);
        else if (edit === 'annotate' && before.get(table)?.length) {
          if (before.get(table)?.[0]?.notes === undefined) await to.exec(`ALTER TABLE ${table} ADD notes varchar(9)`);
          await to.exec(`UPDATE ${table} SET notes = 'n${at}'`);
          before = await tablesIn(to);
        } else if (edit !== 'annotate') {
          const name = edit === 'build' ? 'payroll' : table;
          if (before.has(name)) continue;
          await to.exec(`${create(name)} INSERT INTO ${name} VALUES (${id}, 'theirs')`);
          theirs.add(name);
          before = await tablesIn(to);
        }
      }

      const [transfer, source] = [transferOf(from, to, options), await tablesIn(admin)];
      const refusal = (error: Error) =>
        error instanceof DataPortalError && error.kind !== 'failed' ? undefined : Promise.reject(error);
      const plan = await engine.plan(transfer).catch(refusal);
      const result = await engine.transfer(transfer).catch(refusal);
      const [after, where] = [await tablesIn(to), `step ${at}: ${JSON.stringify(options)}`];
      outcomes[result ? 'succeeded' : 'refused']++;
      if (!result) expect(after, where).toEqual(before);
      else expect(result.effects, where).toEqual(plan?.effects);

      for (const [name, rows] of before) {
        const [effects, left] = [plan?.effects.filter((each) => each.table === name) ?? [], after.get(name)];
        const lost = rows.flatMap((row) =>
          Object.keys(row).flatMap((column) =>
            row[column] === 'NULL' || left?.some((now) => now.id === row.id && now[column] === row[column])
              ? []
              : { row, column },
          ),
        );
        const unlisted = lost.filter(
          ({ row, column }) => !isListed(effects, row, column, left, source.get(name) ?? []),
        );
        expect(unlisted, `${name}, ${where}`).toEqual([]);
        expect(effects.some(({ kind }) => kind === 'remove') && Boolean(result), `${name}, ${where}`).toBe(!left);
        if (!left && !options.removeOthers)
          expect(source.has(name) || theirs.has(name), `${name}, ${where}`).toBe(false);
        if (theirs.has(name) && lost.length > 0)
          expect(options.replaceExisting || options.removeOthers, where).toBe(true);
        if (result && effects.length > 0) theirs.delete(name);
      }
      before = after;
    }
    expect(Math.min(outcomes.succeeded, outcomes.refused)).toBeGreaterThan(3);
  },
);
