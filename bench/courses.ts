// Sets each route up: its source, who runs it, how the destination starts, and how a copy is checked.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runProgram, scratchFolder, type TestDatabase, type Vendor } from '../test-support/index.ts';
import { differences, type Fingerprint } from './fingerprint.ts';
import { lotDifferences, lotRows, lotsAsCsv, lotsAsWorkbook } from './lots.ts';
import { type Course, direct, installedPeers, throughAgent, throughPortal } from './race.ts';
import type { Route } from './routes.ts';

export interface Setting {
  scale: number;
  peers: boolean;
  portal: boolean;
  expected: Fingerprint;
  shopIn(vendor: Vendor): Promise<TestDatabase>;
}

function workbookCourse({ scale }: Setting): Course {
  const rows = lotRows(Math.ceil(Math.min(scale, 1) * 1_000_000));
  const [workbook, csv] = ['t.xlsx', 't.csv'].map((name) => join(scratchFolder(), name)) as [string, string];
  writeFileSync(workbook, lotsAsWorkbook(rows));
  writeFileSync(csv, lotsAsCsv(rows));
  return {
    entrants: [direct(workbook), { ...direct(csv), name: 'DataPortal, from the same rows as CSV' }],
    check: (to) => lotDifferences(to, rows),
  };
}

/** Makes the shop's tables with their keys and no rows, as an application would. */
async function createTables(to: TestDatabase, setting: Setting): Promise<void> {
  const { url } = await setting.shopIn('postgres');
  await to.exec(await runProgram('pg_dump', ['--schema-only', '--exclude-table=_dataportal*', url]));
}

export async function courseOf(route: Route, setting: Setting): Promise<Course> {
  if (route.from === 'xlsx') return workbookCourse(setting);
  const { csvOf, into, command } = route;
  const database = await setting.shopIn(route.from);
  const from = csvOf ? { ...database, url: join(scratchFolder(), `${csvOf}.csv`) } : database;
  if (csvOf) await database.exec(`\\copy ${csvOf} TO '${from.url}' CSV HEADER`);
  const facts = Object.entries(setting.expected).filter(([fact]) => fact.startsWith(csvOf ?? ''));
  const snapshot = direct(from.url);
  const prepare = async (to: TestDatabase) => {
    if (into === 'tables') await createTables(to, setting);
    if (into === 'copy') await snapshot.copy(to);
  };
  const rivals = [
    direct(from.url, undefined, command),
    ...(setting.portal && !csvOf && !into ? [await throughPortal(from), await throughAgent(from)] : []),
    ...(setting.peers ? installedPeers(route.peers, from) : []),
  ];
  return {
    entrants: [
      ...rivals.map((entrant) => ({ ...entrant, prepare })),
      ...(into ? [{ ...snapshot, name: "DataPortal's snapshot into an empty database" }] : []),
    ],
    check: (to) => differences(to, Object.fromEntries(facts)),
  };
}
