/** Tables of engines such as MyISAM and Aria, which no snapshot covers. They are shown not to change, or locked. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Note } from '../../../../src-shared/report.ts';
import { nameList } from '../../../../src-shared/wording.ts';
import type { SnapshotRequest } from '../../../engine/source.ts';
import { tokenize, unquoted } from '../../kit/sql/lexer.ts';
import type { Sessions } from '../../kit/sql/sessions.ts';
import { LOCK_ADVICE, type WithoutSnapshot, changedWhileRead, readAsItCame } from '../../kit/sql/without-snapshot.ts';
import { type TableRow, hasTransactions, isTable } from './catalog.ts';
import { quoted, syntax, textLiteral } from './dialect.ts';
import type { MySession } from './session.ts';

/** A file's time is in whole seconds, and its clock may lag a little. */
const SETTLED_SECONDS = 1.05;

const VIEWS = `
  SELECT table_name AS name, view_definition AS definition FROM information_schema.views WHERE table_schema = database()`;

/** For each table and query of a request, the tables without transactions that reading it may touch. */
async function findSources(
  session: MySession,
  all: TableRow[],
  { tables, queries = [] }: SnapshotRequest,
): Promise<Map<string, TableRow[]>> {
  const loose = all.filter((row) => isTable(row) && !hasTransactions(row.engine));
  if (loose.length === 0) return new Map();
  const views = await session.rows<{ name: string; definition: string }>(VIEWS);
  const namesIn = (sql: string): string[] => tokenize(sql, syntax).map((token) => unquoted(token).toLowerCase());
  const touchedBy = (sql: string): TableRow[] => {
    // A set's iterator also visits what is added on the way.
    const names = new Set(namesIn(sql));
    for (const name of names) {
      for (const { definition } of views.filter((view) => view.name.toLowerCase() === name)) {
        // Without SHOW VIEW the definition is empty, so the view may read any table.
        if (!definition) return loose;
        for (const used of namesIn(definition)) names.add(used);
      }
    }
    return loose.filter(({ name }) => names.has(name.toLowerCase()));
  };
  return new Map([
    ...tables.map(({ name, filter = '' }) => [name, touchedBy(`${quoted(name)} ${filter}`)] as const),
    ...queries.map(({ name, sql }) => [name, touchedBy(sql)] as const),
  ]);
}

interface State {
  name: string;
  facts: string;
  /** Seconds since the last write. Null where the engine does not say. */
  age: string | null;
  /** Every write reaches the table's file at once, and so moves its time. */
  isTimed: unknown;
}

function readStates(session: MySession, names: string[]): Promise<State[]> {
  return session.rows<State>(`
    SELECT table_name AS name, concat_ws(' ', update_time, table_rows, data_length) AS facts,
      unix_timestamp(now(3)) - unix_timestamp(update_time) AS age,
      engine = 'MyISAM' AND NOT @@myisam_use_mmap AND @@version_compile_os NOT LIKE 'Win%' AS isTimed
    FROM information_schema.tables WHERE table_schema = database() AND table_name IN (${names.map(textLiteral).join()})`);
}

async function checksums(session: MySession, names: string[]): Promise<Map<string, unknown>> {
  const rows = names.length > 0 ? await session.arrays(`CHECKSUM TABLE ${names.map(quoted).join()}`) : [];
  return new Map(names.map((name, at) => [name, rows[at]?.[1]]));
}

/** Notes the state of some tables, and gives a function that names those among them that have changed since. */
async function watch(
  session: MySession,
  names: string[],
): Promise<(reader: MySession, some: string[]) => Promise<string[]>> {
  const before = new Map((await readStates(session, names)).map((state) => [state.name, state]));
  const ages = [...before.values()].map(({ age }) => Number(age ?? Infinity)).filter((age) => age >= 0);
  // A further write within the same second would leave the time as it is.
  const wait = SETTLED_SECONDS - Math.min(...ages);
  if (wait > 0) await sleep(wait * 1000);
  const isTimed = (state?: State): boolean => Number(state?.isTimed) === 1 && Number(state?.age ?? -1) >= 0;
  const summed = (some: string[]): string[] => some.filter((name) => !isTimed(before.get(name)));
  const sums = await checksums(session, summed(names));
  return async (reader, some) => {
    const sumsNow = await checksums(reader, summed(some));
    const now = new Map((await readStates(reader, some)).map(({ name, facts }) => [name, facts]));
    return some.filter((name) => now.get(name) !== before.get(name)?.facts || sumsNow.get(name) !== sums.get(name));
  };
}

export interface Safeguard {
  notes: Note[];
  /** The tables and queries that read a locked table. A plain SELECT of one would queue behind a waiting writer. */
  locked: Set<string>;
  /** Throws unless the rows just read of a table or query are those of the snapshot's moment. */
  afterRead(reader: MySession, name: string): Promise<void>;
}

/** To be called before the snapshot is taken. `all` are the database's tables. */
export async function safeguard(
  sessions: Sessions<MySession>,
  first: MySession,
  all: TableRow[],
  request: SnapshotRequest,
  choice: WithoutSnapshot = 'check',
): Promise<Safeguard> {
  const sources = await findSources(first, all, request);
  const rows = [...new Set([...sources.values()].flat())];
  const names = rows.map(({ name }) => name);
  const reason = `${[...new Set(rows.map(({ engine }) => engine))].join(' and ')} tables have no snapshot`;
  const namesOf = (name: string): string[] => sources.get(name)?.map((row) => row.name) ?? [];
  const idle: Safeguard = { notes: [], locked: new Set(), afterRead: () => Promise.resolve() };
  if (rows.length > 0 && choice === 'read') return { ...idle, notes: [readAsItCame(`${reason} (${nameList(names)})`)] };
  if (rows.length === 0 || request.peek) return idle;

  if (choice === 'lock') {
    const locker = await sessions.open();
    await locker.run(`LOCK TABLES ${names.map((name) => `${quoted(name)} READ`).join()}`);
    const locked = new Set([...sources.keys()].filter((name) => namesOf(name).length > 0));
    // The locks end with their connection.
    return { ...idle, locked, afterRead: () => locker.run('DO 1') };
  }
  const changedAmong = await watch(first, names);
  return {
    ...idle,
    async afterRead(reader, name) {
      const changed = namesOf(name).length > 0 ? await changedAmong(reader, namesOf(name)) : [];
      if (changed.length > 0) throw changedWhileRead(changed, reason, [LOCK_ADVICE]);
    },
  };
}
