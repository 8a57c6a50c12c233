import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import { type Value, decodeRows } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { isNonFinite } from '../../../engine/values/numbers.ts';
import { splitHost } from '../../kit/server-fields.ts';
import { doubleQuoted, nameSequence } from '../../kit/sql/dialect.ts';
import { inGroups } from '../../kit/sql/rounds.ts';
import { Sessions, setUp } from '../../kit/sql/sessions.ts';
import { fingerprintOf } from '../../kit/sql/staging.ts';
import { joined } from '../odbc/attributes.ts';
import {
  type Field,
  batchesOf,
  selectList,
  spellFloat,
  spellNumber,
  spellWhole,
  spellWholeBytes,
} from '../odbc/fields.ts';
import { type Link, OdbcLink, type Parameter, type Target } from '../odbc/link.ts';
import { LinkSession } from '../odbc/session.ts';
import { dialect } from './dialect.ts';
import type { Settings } from './index.ts';
import { DEFAULT_PORT } from './port.ts';
import { isoTime, typeSql } from './types.ts';

/** A statement can have 32,767 parameters, but the odbc package describes each one every time. */
const PARAMETERS_PER_INSERT = 2000;
const BLOCK_ROWS = 200;
const HEX_BYTES = 16_336;
const PROBE = 'é€';

export function targetOf(settings: Settings): Target {
  const { user, password, database, tls, caFile, odbcDriver = 'IBM DB2 ODBC DRIVER' } = settings;
  const { host, port } = splitHost(settings.host, DEFAULT_PORT);
  const isSecure = tls !== 'off' || caFile !== undefined;
  const attributes = Object.entries({
    Hostname: host,
    Port: String(port),
    Protocol: 'TCPIP',
    Database: database,
    UID: user,
    PWD: password,
    ...(isSecure && { Security: 'SSL', SSLClientHostnameValidation: 'Basic' }),
    ...(caFile !== undefined && { SSLServerCertificate: caFile }),
    // LOBs are then described as ODBC's long types, which the odbc package reads in pieces.
    LongDataCompat: '1',
    // A decimal's point is a period, whatever the machine's locale.
    Patch2: '15',
  });
  // IBM's driver knows no quoting, and would take what follows a semicolon for another setting.
  const [unfit] = attributes.find(([, value]) => value.includes(';')) ?? [];
  if (unfit) throw new DataPortalError('usage', `IBM's driver cannot take a semicolon in its setting ${unfit}.`);
  return {
    label: `DB2 at ${settings.host}`,
    connectionString: [joined([['Driver', odbcDriver]]), ...attributes.map((pair) => pair.join('='))].join(';'),
    driverAdvice: `Install IBM's Data Server Driver for ODBC and CLI, and register it as "${odbcDriver}" or give its name (ODBC Driver).`,
    secrets: [password],
    env: { DB2CODEPAGE: '1208' },
    kinds: [
      [/^SQL09(11|13)N.*"68"/, 'locked'],
      [/^SQL(0911|0913|1224)N/, 'interrupted'],
      [/^SQL30082N/, 'login'],
      [/^SQL(30061|1013)N/, 'not-found'],
    ],
    advice: [
      [
        /^SQL0668N.*"7"/,
        'The table takes no rows between a change of its columns and a REORG TABLE, which no transaction can hold. Make the change and run REORG TABLE yourself.',
      ],
      [
        /^SQL0964C/,
        'A load into an existing table is one transaction. Raise LOGFILSIZ or LOGSECOND, or load fewer rows.',
      ],
    ],
  };
}

const isLong = ({ native }: Column): boolean => /LOB|XML|LONG|GRAPHIC/.test(native);

/** The odbc package is safer with text than with bytes, but HEX takes only so many. */
const isRaw = ({ type }: Column): boolean => type.kind === 'binary' && (type.length ?? Infinity) > HEX_BYTES;

/** A DECFLOAT spells what is not finite in words of its own. */
export function spellDecimal(value: unknown): ReturnType<Field['spell']> {
  return spellNumber(
    String(value)
      .replace(/INFINITY/i, 'Infinity')
      .replace(/-?S?NAN/i, 'NaN'),
  );
}

/** A distinct type has no functions, and can be cast only to the type that it is made of. */
function fieldOf(column: Column, isDistinct: boolean): Field {
  const { name, type, native } = column;
  const sql = isDistinct ? `CAST(${doubleQuoted(name)} AS ${typeSql(native)})` : doubleQuoted(name);
  const asText = [`CAST(${sql} AS VARCHAR(64))`];
  switch (type.kind) {
    case 'boolean':
      return { sql: [`CASE WHEN ${sql} THEN 't' WHEN NOT ${sql} THEN 'f' END`], spell: String };
    case 'integer':
    case 'decimal':
      return { sql: asText, spell: spellDecimal };
    case 'float':
      return { sql: [`CAST(${sql} AS DOUBLE)`], spell: spellFloat(type.bytes) };
    case 'binary':
      return { sql: [isRaw(column) ? sql : `HEX(${sql})`, `OCTET_LENGTH(${sql})`], spell: spellWholeBytes };
    case 'date':
    case 'time':
      return { sql: [sql], spell: String };
    case 'timestamp':
    case 'instant': {
      const zone = type.kind === 'instant' ? '+00' : '';
      return { sql: asText, spell: (value) => isoTime(String(value)) + zone };
    }
    default: {
      const text =
        native === 'XML'
          ? `XMLSERIALIZE(${sql} AS CLOB(2G OCTETS))`
          : /GRAPHIC|DBCLOB/.test(native)
            ? `CAST(${sql} AS CLOB(2G OCTETS))`
            : sql;
      return { sql: [text, `OCTET_LENGTH(${text})`], spell: spellWhole };
    }
  }
}

function parameterOf(value: Value, { type }: Column): Parameter {
  if (value === null) return null;
  // The odbc package would end the text there.
  if (value.includes('\0')) throw new DataPortalError('value', 'Text for DB2 cannot hold a NUL character.');
  switch (type.kind) {
    case 'boolean':
      return Number(value === 't');
    case 'binary':
      return Buffer.from(value.slice(2), 'hex');
    case 'float':
      if (isNonFinite(value)) throw new DataPortalError('value', 'DB2 holds only finite floating-point numbers.');
      return type.bytes === 4 ? Math.fround(Number(value)) : Number(value);
    case 'instant':
      return value.replace(/\+00$/, '');
    default:
      return value;
  }
}

export class Db2Session extends LinkSession {
  schema = '';
  fingerprint = '';
  /** The database was made to behave as Oracle does (varchar2_compat). */
  emptyIsNull = false;

  static over(link: Link, { currentSchema }: Pick<Settings, 'currentSchema'>): Promise<Db2Session> {
    const session = new Db2Session(link);
    return setUp(session, 'DB2', async () => {
      // By default a statement waits without end, also for the catalog while another session's DDL is uncommitted.
      await session.run('SET CURRENT LOCK TIMEOUT = 30');
      await session.run("SET CURRENT IMPLICIT XMLPARSE OPTION = 'PRESERVE WHITESPACE'");
      if (currentSchema !== undefined) await session.run(`SET SCHEMA ${doubleQuoted(currentSchema)}`);
      const [[schema, database, created, bytes, empty] = []] = await link.query(
        `SELECT RTRIM(CURRENT SCHEMA), CURRENT SERVER, CAST(CREATE_TIME AS VARCHAR(64)),
            OCTET_LENGTH(CAST(? AS VARCHAR(20))), LENGTH(CAST('' AS VARCHAR(1)))
          FROM SYSCAT.TABLES WHERE TABSCHEMA = 'SYSIBM' AND TABNAME = 'SYSTABLES'`,
        [PROBE],
      );
      await session.commit();
      // The odbc package sends and reads UTF-8, whichever code page the driver takes it for.
      if (Number(bytes) !== Buffer.byteLength(PROBE)) {
        const message = 'DB2 would change text on the way. Use a Unicode database.';
        throw new DataPortalError('failed', message);
      }
      // A restored copy has the creation time of its original.
      const fingerprint = fingerprintOf('db2', database, created);
      Object.assign(session, { schema: String(schema), fingerprint, emptyIsNull: empty === null });
    });
  }

  async load(table: string, columns: Column[], batches: AsyncIterable<Batch> | Batch[]): Promise<number> {
    const marker = ({ type, native }: Column): string =>
      `CAST(${type.kind === 'boolean' ? 'CAST(? AS SMALLINT)' : '?'} AS ${typeSql(native)})`;
    const names = nameSequence(dialect, columns);
    const [insert, row] = [`INSERT INTO ${table} (${names}) VALUES`, `(${columns.map(marker).join(', ')})`];
    const most = Math.ceil(PARAMETERS_PER_INSERT / columns.length);
    let count = 0;
    for await (const batch of batches) {
      for (const some of inGroups(decodeRows(batch), most)) {
        const values = some.flatMap((each) => columns.map((column, at) => parameterOf(each[at] ?? null, column)));
        count += (await this.link.query(`${insert} ${some.map(() => row).join(', ')}`, values)).count;
      }
    }
    return count;
  }

  read(
    columns: Column[],
    rest: string,
    values: Parameter[] = [],
    table = 'staging',
    distinct = new Set<Column>(),
  ): AsyncIterable<Batch> {
    const fields = columns.map((column) => ({ ...fieldOf(column, distinct.has(column)), isLast: isLong(column) }));
    // The odbc package can read a long value whole only one row at a time.
    const size = columns.some(isLong) ? 1 : BLOCK_ROWS;
    const sql = `SELECT ${selectList(fields)} ${rest} FOR READ ONLY`;
    return batchesOf(this.link.blocks(sql, values, size, !columns.some(isRaw)), fields, { table, columns });
  }
}

export function openSessions(settings: Settings, signal: AbortSignal): Sessions<Db2Session> {
  return new Sessions(async () => Db2Session.over(await OdbcLink.connect(targetOf(settings)), settings), signal);
}
