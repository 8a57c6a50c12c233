/** A seeded run of random writers, schema changes, killed transfers and restarted servers, under a reader's eye. */
import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { createCli } from './cli.ts';
import type { TestDatabase } from './databases.ts';
import type { TestServer } from './servers.ts';
import { engine, transferOf } from './transfers.ts';

export interface Soak {
  /** Both start empty. */
  from: TestDatabase;
  to: TestDatabase;
  seed: number;
  /** Further options of `transfer --mode sync`. */
  flags?: string[];
  /** The runs that are killed or lose their server follow the log. */
  follows?: boolean;
  /** The servers that may be restarted, so none that other tests use. */
  servers?: TestServer[];
  rounds?: number;
}

const ACCOUNTS = 60;
const WRITERS = 2;

const BANK = `
  CREATE TABLE accounts (id int PRIMARY KEY, email varchar(30) NOT NULL UNIQUE, balance int NOT NULL);
  CREATE TABLE entries (id int PRIMARY KEY, account int NOT NULL, amount int NOT NULL,
    FOREIGN KEY (account) REFERENCES accounts (id) ON DELETE CASCADE);
  CREATE TABLE closed (amount int NOT NULL)`;

/** Each account has the sum of its entries, and money only moves: between accounts, or with one that is closed. */
const INVARIANT = `SELECT
  (SELECT count(*) FROM accounts a WHERE balance <> (SELECT coalesce(sum(amount), 0) FROM entries WHERE account = a.id)),
  (SELECT count(*) FROM entries WHERE account NOT IN (SELECT id FROM accounts)),
  (SELECT sum(balance) FROM accounts) + (SELECT coalesce(sum(amount), 0) FROM closed)`;

function randomFrom(seed: number) {
  return (below: number) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * below);
  };
}

/** Makes transactions on accounts of its own, so that no two writers wait for each other. */
function writer(number: number, seed: number, hasGapLocks: boolean) {
  const random = randomFrom(seed);
  const ids = Array.from({ length: ACCOUNTS / WRITERS }, (_, at) => at * WRITERS + number);
  const emails = ids.map((id) => `${id}@example.com`);
  let next = 1000 + number;
  const newId = () => (next += WRITERS);
  const open = (at: number) => `INSERT INTO accounts (id, email, balance) VALUES (${ids[at]}, '${emails[at]}', 0);`;
  const book = (at: number, amount: number) =>
    `UPDATE accounts SET balance = balance + ${amount} WHERE id = ${ids[at]};
    INSERT INTO entries (id, account, amount) VALUES (${newId()}, ${ids[at]}, ${amount});`;
  const rename = (at: number, email?: string) => `UPDATE accounts SET email = '${email}' WHERE id = ${ids[at]};`;

  function change(): string {
    const [a, kind, amount] = [random(ids.length), random(10), 1 + random(500)];
    const b = (a + 1 + random(ids.length - 1)) % ids.length;
    if (kind < 6) return book(a, amount) + book(b, -amount);
    if (kind < 8) {
      [emails[a], emails[b]] = [emails[b] as string, emails[a] as string];
      return rename(a, `passing ${number}`) + rename(b, emails[b]) + rename(a, emails[a]);
    }
    // The account is closed, and its address is registered again.
    const old = ids[a];
    ids[a] = newId();
    return `INSERT INTO closed (amount) SELECT balance FROM accounts WHERE id = ${old}; DELETE FROM accounts WHERE id = ${old}; ${open(a)}`;
  }
  // InnoDB locks the gaps of a unique index too, so there two changes of addresses could deadlock.
  const transaction = (sql: string) =>
    hasGapLocks && sql.includes('email')
      ? `DO get_lock(database(), 60); BEGIN; ${sql} COMMIT; DO release_lock(database());`
      : `BEGIN; ${sql} COMMIT;`;
  return {
    opening: ids.map((_, at) => open(at)).join('\n'),
    transactions: (count: number) => Array.from({ length: count }, () => transaction(change())).join('\n'),
  };
}

function schemaChanges(from: TestDatabase) {
  return [
    "ALTER TABLE accounts ADD note varchar(9) DEFAULT 'new'",
    'CREATE TABLE extra (id int PRIMARY KEY); INSERT INTO extra VALUES (1)',
    'CREATE INDEX by_amount ON entries (amount)',
    'ALTER TABLE accounts DROP COLUMN note',
    `DROP INDEX by_amount${from.vendor === 'mysql' ? ' ON entries' : ''}`,
    'DROP TABLE extra',
  ];
}

/** Runs `step` again and again until the function that it gives is called, which reports its failure. */
function repeating(step: () => Promise<unknown>) {
  const state = { isOver: false };
  const done = (async () => {
    while (!state.isOver) await step().then(() => setTimeout(40));
  })();
  done.catch(() => undefined);
  return () => ((state.isOver = true), done);
}

export async function soak({ from, to, seed, flags = [], follows, servers = [], rounds = 6 }: Soak): Promise<void> {
  const [random, cli] = [randomFrom(seed), createCli()];
  const writers = Array.from({ length: WRITERS }, (_, at) => writer(at, seed + at + 1, from.vendor === 'mysql'));
  const args = ['transfer', '--from', from.url, '--to', to.url, '--mode', 'sync', ...flags];
  const setup = from.vendor === 'sqlite' ? 'PRAGMA busy_timeout = 20000; PRAGMA foreign_keys = ON;' : '';
  const sync = async () => {
    const { status, stderr } = await cli.run(args);
    expect(status, stderr).toBe(0);
  };
  await from.exec(`${BANK}; ${writers.map(({ opening }) => opening).join('')}`);
  await sync();

  const seen = new Set<string>();
  // A reader may fail while a server restarts or a file is locked. It may not see half a run.
  const stopReading = repeating(() =>
    to.query(INVARIANT).then(
      ([row]) => seen.add(String(row)),
      () => undefined,
    ),
  );
  // Until it has a key, that table is compared beside the log.
  const changes = [...(follows ? ['ALTER TABLE closed ADD id serial PRIMARY KEY'] : []), ...schemaChanges(from)];
  try {
    for (let round = 0; round < rounds; round++) {
      const stops = writers.map(({ transactions }) => repeating(() => from.exec(setup + transactions(8))));
      const stopWriting = () => Promise.all(stops.map((stop) => stop()));
      try {
        if (round % 3 === 0) await sync();
        else {
          const run = cli.start(follows ? [...args, '--follow'] : args);
          onTestFinished(() => void run.child.kill('SIGKILL'));
          await Promise.race([
            run.waitFor(
              follows ? /Following/ : ([/Connected to/, /to change in table|added to the new/][random(2)] as RegExp),
            ),
            run.done,
          ]).catch(() => undefined);
          await setTimeout(random(follows ? 900 : 60));
          const server = round % 3 === 2 ? servers[Math.floor(round / 3) % (servers.length || 1)] : undefined;
          if (server) await stopWriting().then(() => server.restart());
          if (server && follows) {
            await from.exec(writers.map(({ transactions }) => transactions(8)).join('\n'));
            const newest = 'SELECT count(*), sum(id) FROM entries';
            await expect.poll(() => to.query(newest), { timeout: 60_000 }).toEqual(await from.query(newest));
            expect((await run.stop()).status).toBe(0);
          }
          await (server ? run.done : run.stop('SIGKILL'));
        }
      } finally {
        await stopWriting();
      }
      if (round % 2 === 1) await from.exec(changes[(round >> 1) % changes.length] as string);
    }
    await sync();
  } finally {
    await stopReading();
  }
  const { tables } = await engine.verify(transferOf(from, to));
  expect(tables.flatMap(({ differences }) => differences)).toEqual([]);
  expect([...seen]).toEqual(['0|0|0']);
}
