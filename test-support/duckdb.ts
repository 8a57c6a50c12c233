import { DuckDBInstance } from '@duckdb/node-api';

/** Runs SQL in DuckDB itself. Gives the last statement's rows: columns joined by `|`, a null written NULL. */
export async function duck(sql: string, path = ':memory:'): Promise<string[]> {
  const instance = await DuckDBInstance.create(path, { autoinstall_known_extensions: 'false', threads: '1' });
  const connection = await instance.connect();
  try {
    const rows = (await connection.runAndReadAll(sql)).getRows();
    return rows.map((row) => row.map((value) => (value === null ? 'NULL' : String(value))).join('|'));
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}
