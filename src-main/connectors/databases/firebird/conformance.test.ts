import { afterAll } from 'vitest';
import { startFirebird } from '../../../../test-support/firebird.ts';
import { missing } from '../../../../test-support/index.ts';
import type { Database } from '../../kit/conformance/harness.ts';
import { type Subject, conformance, reference, route } from '../../kit/conformance/suite.ts';

const server = missing('firebird') ? undefined : await startFirebird();
afterAll(() => server?.stop());

const firebird: Subject = { label: 'Firebird', skip: !server, create: () => server!.createDatabase() };
conformance(firebird);

// With exactly the privileges that the connector's notes list.
await server?.administer("CREATE USER limited PASSWORD 'limited'");
const limited = <Each extends Database>(database: Each) => ({
  ...database,
  url: Object.assign(new URL(database.url as string), { username: 'limited', password: 'limited' }).href,
});
const GRANTS = `SELECT 'GRANT SELECT ON "' || REPLACE(TRIM(RDB$RELATION_NAME), '"', '""') || '" TO limited' FROM RDB$RELATIONS WHERE RDB$SYSTEM_FLAG = 0
  UNION ALL SELECT 'GRANT USAGE ON SEQUENCE ' || RDB$GENERATOR_NAME || ' TO limited' FROM RDB$GENERATORS WHERE RDB$SYSTEM_FLAG IN (0, 6)`;

route(reference('postgres'), {
  ...firebird,
  label: "Firebird with a destination's privileges",
  create: async () => limited(await server!.createDatabase('GRANT CREATE TABLE TO limited')),
});
route(
  {
    ...firebird,
    label: "Firebird with a source's privileges",
    // The suite makes its view after these grants.
    lacks: ['views'],
    asSource: async (database) => (await database.query((await database.query(GRANTS)).join(';\n')), limited(database)),
  },
  reference('postgres'),
);
