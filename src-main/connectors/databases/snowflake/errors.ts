import { DataPortalError, type ErrorKind } from '../../../../src-shared/errors.ts';
import { connectError } from '../../kit/network.ts';
import { Refusal } from '../../kit/sql/vendor.ts';

/** The server's codes have six digits and arrive as text. The driver's own are numbers from 400000 on. */
interface DriverError extends Error {
  code?: string | number;
  sqlState?: string;
}

const passing: Record<number, ErrorKind> = {
  604: 'interrupted',
  625: 'locked',
  // The session has ended or expired.
  390104: 'interrupted',
  390111: 'interrupted',
  390112: 'interrupted',
  390114: 'interrupted',
};

const refusals: Record<number, ErrorKind> = {
  // Time Travel does not reach back to the snapshot, since the table was replaced meanwhile.
  707: 'interrupted',
  2003: 'not-found',
  2043: 'not-found',
  3001: 'privilege',
};

const isTransport = ({ name }: Error): boolean =>
  /^(Network|RequestFailed|LargeResultSet|UnexpectedContent|Axios)Error$/.test(name);
const sentence = ({ message }: Error): string => message.replace(/\s+/g, ' ').trim().replace(/\.?$/, '.');

/** The driver's error is not kept as the cause, since it can hold the request, and with it the session's token. */
export function statementError(thrown: unknown): DataPortalError {
  if (thrown instanceof DataPortalError) return thrown;
  const error = thrown as DriverError;
  const [code, state, message] = [Number(error.code), error.sqlState ?? '', `Snowflake says: ${sentence(error)}`];
  if (passing[code]) return new DataPortalError(passing[code], message);
  if (isTransport(error) || /^E(CONN|TIMEDOUT|PIPE)/.test(String(error.code)))
    return new DataPortalError('interrupted', `The connection to Snowflake failed. ${sentence(error)}`);
  const kind = refusals[code] ?? { 22: 'value' as const, 23: 'constraint' as const }[state.slice(0, 2)];
  if (kind) return new Refusal(kind, message);
  return /^(02|42|0A)/.test(state) ? new Refusal('failed', message) : new DataPortalError('failed', message);
}

export function loginError(thrown: unknown, account: string): DataPortalError {
  const error = thrown as DriverError;
  if (!isTransport(error))
    return new DataPortalError('login', `Snowflake account ${account} refused the login. ${sentence(error)}`);
  const { code, message } = (error.cause ?? error) as DriverError;
  const failure = connectError({ code: String(code), message }, `Snowflake account ${account}`);
  return new DataPortalError(
    failure.kind,
    `${failure.message} Check the account's name, which is like myorg-myaccount.`,
  );
}
