/** A source whose copy shows whether it is whole, for tests that interrupt a run. */
import type { Vendor } from './clients.ts';
import type { TestDatabase } from './databases.ts';
import { databaseWith, numbers } from './transfers.ts';

export const ROWS = 20_000;
export const CLEAN = ['_dataportal', 'child', 'parent'];

/** Every row of one version of the source has that version's number, so a mix of two shows. */
export const STATE =
  'SELECT (SELECT count(*) FROM parent), (SELECT count(*) FROM child), min(v), max(v) FROM (SELECT v FROM parent UNION ALL SELECT v FROM child) rows_';
export const whole = (version: number) => `${ROWS}|${ROWS}|${version}|${version}`;

export async function versioned(vendor: Vendor) {
  const from = await databaseWith(
    vendor,
    `CREATE TABLE parent (id int PRIMARY KEY, v int, pad varchar(80));
     CREATE TABLE child (id int PRIMARY KEY, v int, parent_id int, CONSTRAINT of_parent FOREIGN KEY (parent_id) REFERENCES parent (id));
     INSERT INTO parent SELECT n, 1, '${'x'.repeat(80)}' FROM ${numbers(vendor, ROWS)}; INSERT INTO child SELECT id, 1, id FROM parent`,
  );
  let version = 1;
  return {
    ...from,
    advance: async () => (
      await from.exec(`UPDATE parent SET v = ${++version}; UPDATE child SET v = ${version}`),
      version
    ),
  };
}

export const stateOf = async (to: TestDatabase) => (await to.query(STATE))[0];
