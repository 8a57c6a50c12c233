import type { Connector } from '../engine/connector.ts';
import { access } from './databases/access/index.ts';
import { db2 } from './databases/db2/index.ts';
import { duckdb } from './databases/duckdb/index.ts';
import { firebird } from './databases/firebird/index.ts';
import { mssql } from './databases/mssql/index.ts';
import { mysql } from './databases/mysql/index.ts';
import { odbc } from './databases/odbc/index.ts';
import { oracle } from './databases/oracle/index.ts';
import { postgres } from './databases/postgres/index.ts';
import { snowflake } from './databases/snowflake/index.ts';
import { sqlite } from './databases/sqlite/index.ts';
import { csv } from './files/csv/index.ts';
import { excel } from './files/excel/index.ts';
import { feeds } from './files/feed/index.ts';
import { json, jsonLines } from './files/json/index.ts';
import { parquet } from './files/parquet/index.ts';
import { cosmosdb } from './web/cosmosdb/index.ts';
import { elasticsearch } from './web/elasticsearch/index.ts';
import { portal } from './web/portal/index.ts';
import { rest } from './web/rest/index.ts';

/** Every system that DataPortal speaks to, in the order in which forms and docs list them. */
export const connectors: Connector[] = [
  portal,
  postgres,
  mysql,
  sqlite,
  duckdb,
  mssql,
  oracle,
  firebird,
  db2,
  snowflake,
  access,
  odbc,
  csv,
  excel,
  parquet,
  jsonLines,
  json,
  ...feeds,
  elasticsearch,
  rest,
  cosmosdb,
];

/** Adds a connector that a feature brings. Adding it again changes nothing. */
export function addConnector(connector: Connector): void {
  if (!connectors.some(({ id }) => id === connector.id)) connectors.push(connector);
}
