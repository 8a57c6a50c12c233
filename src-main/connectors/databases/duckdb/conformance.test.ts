import { join } from 'node:path';
import { duck } from '../../../../test-support/duckdb.ts';
import { scratchFolder } from '../../../../test-support/index.ts';
import { conformance } from '../../kit/conformance/suite.ts';

conformance({
  label: 'DuckDB',
  skip: false,
  lacks: ['foreign keys'],
  create() {
    const url = join(scratchFolder(), 'test.duckdb');
    return Promise.resolve({ url, query: (sql) => duck(sql, url) });
  },
});
