export const INSTALL_COMMAND = 'npm install @duckdb/node-api@2.0.0-r.1';
