/** Puts H2's Oracle mode behind the Oracle driver's interface, so that the connector's own SQL runs somewhere. */
import oracledb from 'oracledb';
import pg from 'pg';
import { syntax } from '../src-main/connectors/databases/oracle/dialect.ts';
import { tokenize } from '../src-main/connectors/kit/sql/lexer.ts';
import { type H2Server, inTurn } from './h2.ts';

const nothing = (...columns: string[]) =>
  `SELECT ${columns.map((name) => `CAST(NULL AS varchar) ${name}`).join()} WHERE FALSE`;
const own = (view: string) => `information_schema.${view} WHERE table_schema = 'public'`;

/** H2 has no data dictionary. This one is ours, so it cannot show that Oracle's is read rightly. */
const dictionary = {
  all_users: "SELECT USER username, TIMESTAMP '2020-01-01 00:00:00' created",
  nls_database_parameters: `SELECT 'NLS_CHARACTERSET' parameter, 'AL32UTF8' "VALUE"`,
  all_objects: `SELECT 'own' owner, table_name object_name, 'VIEW' object_type, 'N' generated, 'N' secondary FROM ${own('views')}`,
  all_tables: `SELECT 'own' owner, table_name, row_count_estimate num_rows, 'N' temporary, 'NO' nested, 'N' secondary,
    CAST(NULL AS varchar) iot_type FROM ${own('tables')} AND table_type = 'BASE TABLE'`,
  all_object_tables: nothing('owner', 'table_name', 'nested'),
  all_tab_comments: `SELECT 'own' owner, table_name, remarks comments FROM ${own('tables')}`,
  all_col_comments: `SELECT 'own' owner, table_name, column_name, remarks comments FROM ${own('columns')}`,
  all_tab_cols: `SELECT 'own' owner, table_name, column_name, ordinal_position column_id, ordinal_position internal_column_id,
    DECODE(UPPER(data_type), 'CHARACTER VARYING', 'VARCHAR2', 'CHARACTER', 'CHAR', 'CHARACTER LARGE OBJECT', 'CLOB',
      'BINARY LARGE OBJECT', 'BLOB', 'BINARY VARYING', 'RAW', 'REAL', 'BINARY_FLOAT', 'DOUBLE PRECISION', 'BINARY_DOUBLE',
      'TIMESTAMP', 'TIMESTAMP(' || datetime_precision || ')',
      'TIMESTAMP WITH TIME ZONE', 'TIMESTAMP(' || datetime_precision || ') WITH TIME ZONE', 'NUMBER') data_type,
    CASE WHEN UPPER(data_type) = 'NUMERIC' THEN numeric_precision END data_precision, numeric_scale data_scale,
    character_maximum_length char_length, character_maximum_length data_length, 'C' char_used, SUBSTR(is_nullable, 1, 1) nullable,
    DECODE(is_generated, 'NEVER', 'NO', 'YES') virtual_column, 'NO' default_on_null, 'YES' user_generated,
    NVL(generation_expression, column_default) data_default FROM ${own('columns')}`,
  all_tab_identity_cols: `SELECT 'own' owner, table_name, column_name, identity_generation generation_type,
    'INCREMENT BY: ' || identity_increment identity_options, table_name sequence_name FROM ${own('columns')} AND is_identity = 'YES'`,
  all_sequences: `SELECT 'own' sequence_owner, table_name sequence_name, identity_base last_number FROM ${own('columns')} AND is_identity = 'YES'`,
  all_constraints: `SELECT 'own' owner, table_name, c.constraint_name, TRANSLATE(SUBSTR(constraint_type, 1, 1), 'F', 'R') constraint_type,
    'ENABLED' status, 'VALIDATED' validated, 'USER NAME' generated, index_name, check_clause search_condition, 'own' r_owner,
    unique_constraint_name r_constraint_name, DECODE(delete_rule, 'RESTRICT', 'NO ACTION', delete_rule) delete_rule,
    'NOT DEFERRABLE' deferrable, 'IMMEDIATE' deferred
    FROM (SELECT * FROM ${own('table_constraints')}) c LEFT JOIN information_schema.check_constraints k ON k.constraint_name = c.constraint_name
    LEFT JOIN information_schema.referential_constraints r ON r.constraint_name = c.constraint_name`,
  all_cons_columns: `SELECT 'own' owner, constraint_name, table_name, column_name, ordinal_position position FROM ${own('key_column_usage')}`,
  all_indexes: `SELECT 'own' owner, 'own' table_owner, table_name, index_name, 'NORMAL' index_type,
    DECODE(index_type_name, 'INDEX', 'NONUNIQUE', 'UNIQUE') uniqueness FROM ${own('indexes')} AND NOT is_generated`,
  all_ind_columns: `SELECT 'own' index_owner, index_name, column_name, ordinal_position column_position,
    ordering_specification descend FROM ${own('index_columns')}`,
  all_ind_expressions: nothing('index_owner', 'index_name', 'column_position', 'column_expression'),
  all_triggers: nothing('owner', 'table_owner', 'table_name', 'trigger_name', 'status'),
  all_source: nothing('owner', 'name', 'type', 'line', 'text'),
  all_tab_privs: nothing('table_schema', 'table_name', 'grantee', 'privilege', 'grantable'),
  all_col_privs: nothing('table_schema', 'table_name', 'grantee', 'privilege', 'grantable', 'column_name'),
  all_policies: nothing('object_owner', 'object_name', 'policy_name'),
  all_dependencies: nothing('owner', 'name', 'type', 'referenced_owner', 'referenced_name', 'referenced_type'),
};

/** What H2 lacks or spells otherwise. None of this is proved by the tests. */
const respellings: [RegExp, string][] = [
  [/^(ALTER SESSION|SET TRANSACTION|LOCK TABLE) [^]*/, 'SELECT 1'],
  [/\bUSER = /g, "'own' = "],
  [/SYS_CONTEXT\('USERENV', 'CURRENT_SCHEMA'\)/g, "'own'"],
  [/SYS_CONTEXT\([^)]*\)/g, 'DATABASE()'],
  [/ PURGE$/, ''],
  [/WITH LOCAL TIME ZONE/g, 'WITH TIME ZONE'],
  [/^(GRANT|CREATE OR REPLACE TRIGGER|ALTER TRIGGER|ALTER TABLE .* (EN|DIS)ABLE CONSTRAINT) [^]*/, 'SELECT 1'],
  // H2 sends a BLOB to this client as if it were text.
  [/" BLOB\b/g, '" RAW(1000)'],
  [/ ENABLE NOVALIDATE$/, ' NOCHECK'],
  [/^ALTER INDEX/, 'ALTER INDEX IF EXISTS'],
  [/MODIFY \((".*") (GENERATED .*) AS IDENTITY \(START WITH (-?\d+).*/, 'ALTER COLUMN $1 SET $2 RESTART WITH $3'],
  [/MODIFY \((".*") (GENERATED .*) AS IDENTITY.*/, 'ALTER COLUMN $1 SET $2'],
];

/** Oracle's error numbers for H2's states. */
const errorNumbers: [RegExp, number][] = [
  [/^42S0[234]|90057/, 942],
  [/^23502|^22/, 1400],
  [/^23/, 1],
  [/./, 900],
];

const [BYTES, FLOATS, NUMBERS] = [17, [700, 701], [20, 21, 23, 1700]];

function literal(value: unknown): string {
  if (Buffer.isBuffer(value)) return `X'${value.toString('hex')}'`;
  if (typeof value === 'number') return `CAST('${value}' AS DOUBLE PRECISION)`;
  return typeof value === 'string' ? `'${value.replaceAll("'", "''")}'` : 'NULL';
}

/** The statement for H2, with its parameters' values written in. */
function bound(sql: string, valueOf: (name: string) => unknown): string {
  const tokens = tokenize(
    respellings.reduce((text, [from, to]) => text.replace(from, to), sql),
    syntax,
  );
  return tokens
    .map(({ text }, at) => (text === ':' ? '' : tokens[at - 1]?.text === ':' ? literal(valueOf(text)) : text))
    .join('');
}

async function execute(client: pg.Client, text: string) {
  const getTypeParser = (type: number) =>
    type === BYTES ? (pg.types.getTypeParser(BYTES) as () => Buffer) : FLOATS.includes(type) ? Number : String;
  const result = await inTurn(() => client.query({ text, rowMode: 'array', types: { getTypeParser } })).catch(
    (error: pg.DatabaseError) => {
      throw Object.assign(error, { errorNum: errorNumbers.find(([state]) => state.test(error.code ?? ''))?.[1] });
    },
  );
  // H2 sends every name in lower case.
  const quoted = text.match(/(?<=")\w+(?=")/g) ?? [];
  const metaData = result.fields.map(({ name, dataTypeID }) => ({
    name: quoted.find((each) => each.toLowerCase() === name) ?? name,
    dbTypeName: NUMBERS.includes(dataTypeID) ? 'NUMBER' : 'VARCHAR2',
    byteSize: 4000,
  }));
  return { rows: result.rows, metaData, rowsAffected: result.rowCount ?? 0 };
}

async function open(h2: H2Server, name: string): Promise<pg.Client> {
  const client = await inTurn(() => h2.connect('Oracle', name));
  await client.query('CREATE SCHEMA IF NOT EXISTS sys; SET SCHEMA_SEARCH_PATH public, sys');
  return client;
}

export async function createInH2(h2: H2Server, name: string): Promise<void> {
  const client = await open(h2, name);
  await client.query(
    Object.entries(dictionary)
      .map(([view, sql]) => `CREATE VIEW sys.${view} AS ${sql}`)
      .join(';'),
  );
  await client.end();
}

/** From here on, the driver's connections go to the H2 database that has the service's name. `see` may throw. */
export function standInForOracle(h2: H2Server, see: (sql: string) => void): void {
  const connect = async ({ connectString = '' }: oracledb.ConnectionAttributes) => {
    const client = await open(h2, /SERVICE_NAME=(\w+)/.exec(connectString)?.[1] ?? '');
    await client.query('SET AUTOCOMMIT FALSE');
    return {
      oracleServerVersionString: 'stand-in',
      async execute(sql: string, binds: Record<string, unknown> = {}) {
        see(sql);
        const result = await execute(
          client,
          bound(sql, (name) => binds[name]),
        );
        const getRows = (count: number) => Promise.resolve(result.rows.splice(0, count));
        return { ...result, resultSet: { getRows, close: () => Promise.resolve() } };
      },
      executeMany(sql: string, rows: unknown[][]) {
        see(sql);
        const [start, values = ''] = sql.split(' VALUES ');
        const all = rows.map((row) => bound(values, (name) => row[Number(name) - 1]));
        return execute(client, `${start} VALUES ${all.join()}`);
      },
      commit: () => client.query('COMMIT'),
      rollback: () => client.query('ROLLBACK'),
      break: () => Promise.resolve(),
      close: () => client.end(),
    };
  };
  Object.assign(oracledb, { getConnection: connect });
}
