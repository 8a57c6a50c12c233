import { mssqlDatabases, mssqlServer } from '../../../../test-support/mssql.ts';
import { conformance } from '../../kit/conformance/suite.ts';

const { create } = mssqlDatabases();

conformance({
  label: 'SQL Server',
  skip: !mssqlServer,
  create,
  holds: (_, value) => value !== '5e-324',
  lacks: ['two actions from one table'],
});
