/** Respells the URLs of JDBC and SQLAlchemy as ours, or as a connection string. */

/** Subprotocols that are none of our schemes. */
const SCHEMES: Record<string, string> = { firebirdsql: 'firebird', 'db2+ibm_db': 'db2', ibm_db_sa: 'db2' };

const FILES = 'sqlite|duckdb';
const SERVERS = 'postgres(?:ql)?|mysql|mariadb|mssql|oracle|firebird|db2|snowflake';

/** `jdbc:oracle:thin:user/password@//host:port/service`, or `…@host:port:SID`. */
function oracleUrl(rest: string): string {
  const [, user, password, place = ''] = /^(?:([^/@]+)\/(.*))?@(?:tcp:)?(?:\/\/)?([^@]*)$/s.exec(rest) ?? [];
  const login = user === undefined ? '' : `${encodeURIComponent(user)}:${encodeURIComponent(password ?? '')}@`;
  return `oracle://${login}${place.replace(/^([^/]+:\d+):([^/?]+)$/, '$1/$2?connectBy=sid')}`;
}

const RESPELLINGS: [RegExp, (...parts: string[]) => string][] = [
  [new RegExp(`^jdbc:(${FILES}):(?:file:)?([^?]*).*$`, 'is'), (scheme, path) => `${scheme}://${path}`],
  // SQLAlchemy puts one slash more before a path.
  [new RegExp(`^(${FILES})\\+\\w+:///(.*)$`, 'is'), (scheme, path) => `${scheme}://${path}`],
  [/^jdbc:sqlserver:\/\/([^;]*)(.*)$/is, (host, rest) => `mssql:Server=${host}${rest}`],
  [/^jdbc:db2:\/\/([^/]+)\/([^:]+):(.*)$/is, (host, name, rest) => `db2:Server=${host};Database=${name};${rest}`],
  [/^jdbc:oracle:thin:(.*)$/is, oracleUrl],
  [
    /^(?:jdbc:)?(firebirdsql|db2\+ibm_db|ibm_db_sa)(:\/\/.*)$/is,
    (name, rest) => `${SCHEMES[name.toLowerCase()]}${rest}`,
  ],
  [new RegExp(`^(?:jdbc:)?(${SERVERS})(?:\\+\\w+)?(://.*)$`, 'is'), (scheme, rest) => scheme + rest],
  [/^jdbc:postgresql:(?!\/\/)(.+)$/is, (database) => `postgres://localhost/${database}`],
];

/** Any other location is given back as it is. */
export function asOwnLocation(location: string): string {
  for (const [pattern, respell] of RESPELLINGS) {
    const parts = pattern.exec(location.trim());
    if (parts) return respell(...parts.slice(1));
  }
  return location;
}
