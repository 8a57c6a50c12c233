import { vi } from 'vitest';
import { snowflakeAccount, snowflakeDatabases } from '../../../../test-support/snowflake.ts';
import { conformance } from '../../kit/conformance/suite.ts';

// A run takes a hundred round trips to the cloud.
vi.setConfig({ testTimeout: 600_000, hookTimeout: 600_000 });

conformance({
  label: 'Snowflake',
  skip: !snowflakeAccount,
  create: snowflakeDatabases(),
  lacks: ['enforced keys', 'indexes', 'counters', 'foreign keys'],
});
