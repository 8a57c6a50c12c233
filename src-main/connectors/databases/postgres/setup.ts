/** The server settings that a session runs with. */
import { textLiteral } from './dialect.ts';

/** Settings by name. A `sql` expression that gives NULL leaves its setting as it is. */
export type Configuration = Record<string, string | { sql: string }>;

export interface SettingRow {
  name: string;
  value: string;
}

const ifKnown = (name: string, value: string): Configuration => ({
  [name]: { sql: `CASE WHEN pg_catalog.current_setting('${name}', true) IS NOT NULL THEN '${value}' END` },
});

/** Fixes how values are spelt, whatever the server, the database or the role prefers, and lifts their time limits. */
export const BASE_CONFIGURATION: Configuration = {
  // A database without an encoding hands over its bytes unchecked, so that the engine can name a value that is not UTF-8.
  client_encoding: { sql: "CASE pg_catalog.getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END" },
  DateStyle: 'ISO, YMD',
  IntervalStyle: 'postgres',
  TimeZone: 'UTC',
  extra_float_digits: '3',
  bytea_output: 'hex',
  standard_conforming_strings: 'on',
  xmloption: 'content',
  statement_timeout: '0',
  idle_in_transaction_session_timeout: '0',
  ...ifKnown('idle_session_timeout', '0'),
  ...ifKnown('transaction_timeout', '0'),
  client_min_messages: 'error',
  jit: 'off',
  // The server ends a long statement soon after this process dies.
  client_connection_check_interval: {
    sql: "CASE WHEN pg_catalog.version() ~* 'linux' AND pg_catalog.current_setting('server_version_num')::int >= 140000 THEN '1s' END",
  },
  // It also frees the session's locks within a minute of losing the network.
  tcp_keepalives_idle: '30',
  tcp_keepalives_interval: '10',
  tcp_keepalives_count: '3',
};

/** A query that applies settings, and gives a `SettingRow` for each. With `isLocal` they end with the transaction. */
export function configurationSql(configuration: Configuration, isLocal: string): string {
  const rows = Object.entries(configuration).map(
    ([name, value]) => `(${textLiteral(name)}, ${typeof value === 'string' ? textLiteral(value) : value.sql})`,
  );
  return `SELECT name, value, pg_catalog.set_config(name, value, ${isLocal})
    FROM (VALUES ${rows.join(', ')}) setting(name, value) WHERE value IS NOT NULL`;
}
