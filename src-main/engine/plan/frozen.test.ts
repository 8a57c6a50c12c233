import { expect, test } from 'vitest';
import { absentDatabase, missing } from '../../../test-support/index.ts';
import { copy, databaseWith, transferOf, vendors } from '../../../test-support/transfers.ts';
import { connections } from '../../connectors/endpoints.ts';
import { inspectEnds, openEnds } from '../planner/ends.ts';
import { makePlan } from '../planner/plan.ts';
import { inSession } from '../session.ts';

test.skipIf(missing(...vendors)).each(vendors)('a plan for %s is frozen, and survives JSON', async (vendor) => {
  const [from, to] = [
    await databaseWith(
      vendor,
      `CREATE TABLE a (id int PRIMARY KEY, v varchar(9) CHECK (v <> '')); CREATE VIEW v AS SELECT id FROM a;
       CREATE TABLE b (n int NOT NULL, a int, FOREIGN KEY (a) REFERENCES a (id)); INSERT INTO b VALUES (1, NULL), (5, NULL)`,
    ),
    absentDatabase(vendor),
  ];
  const options = { shapes: { b: { load: { mode: 'incremental', cursor: 'n' } } } } as const;
  await copy(from, to, options);
  await from.exec('INSERT INTO b VALUES (2, NULL)');

  const transfer = transferOf(from, to, options);
  const plan = await inSession(connections, undefined, async (session) => {
    return makePlan(await inspectEnds(await openEnds(session, transfer, {}), { peek: true }));
  });
  expect(JSON.parse(JSON.stringify(plan))).toEqual(plan);
  expect(() => (plan.tables[0]!.target.columns[0]!.nullable = true)).toThrow('read only');
  expect(() => plan.tables[1]!.window.pop()).toThrow(TypeError);
});
