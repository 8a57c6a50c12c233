import type { DBError } from 'oracledb';
import { DataPortalError, type ErrorKind } from '../../../../src-shared/errors.ts';
import { connectError, lostConnection } from '../../kit/network.ts';
import { Refusal } from '../../kit/sql/vendor.ts';
import type { Settings } from './index.ts';

/** https://docs.oracle.com/en/error-help/db/ */
const kinds: [ErrorKind, number[]][] = [
  ['value', [1400, 1407, 1426, 1438, 1461, 1722, 1830, 1839, 1841, 1843, 1847, 1858, 1861, 12899, 31011, 40441]],
  ['constraint', [1, 1449, 1452, 2290, 2291, 2292, 2293, 2297, 2298, 2299, 2437, 2449]],
  ['privilege', [1031, 1045, 1950, 41900]],
  // A table, an index, a constraint (two ways), a view or a trigger.
  ['not-found', [942, 1418, 2443, 23292, 4043, 4080]],
  ['locked', [54, 4021, 30006]],
  // A deadlock, a server that starts or stops, and a table that changed, or was made, too near the start of a read.
  ['interrupted', [60, 1033, 1034, 1466, 4020, 8103, 8176]],
];

/** The server lacks space or memory, or the statement was cancelled: no fault of the statement itself. */
const FAULTS = [
  18, 20, 257, 604, 1000, 1013, 1114, 1536, 1555, 1562, 1652, 1653, 1654, 1655, 1658, 1659, 1683, 1688, 1691, 1692,
  4030, 4031, 4036, 12801, 25153, 30036,
];

/** The driver's own codes for a connection that is closed or lost. */
const LOST = /^NJS-(003|5\d\d)$/;

/** The first line, without the link that the driver adds. */
function said({ message }: Error): string {
  return `${message.split('\n')[0]?.replace(/\.*\s*$/, '')}.`;
}

export function translate(error: unknown, server: string): DataPortalError {
  if (error instanceof DataPortalError) return error;
  const { code = '', errorNum = 0 } = error as DBError;
  if (LOST.test(code)) return lostConnection(error, server);
  const kind = kinds.find(([, numbers]) => numbers.includes(errorNum))?.[0] ?? 'failed';
  const isRefusal = errorNum > 0 && !FAULTS.includes(errorNum) && !['locked', 'interrupted'].includes(kind);
  return new (isRefusal ? Refusal : DataPortalError)(kind, `Oracle says: ${said(error as Error)}`, { cause: error });
}

export function loginError(error: unknown, server: string, { user, initialDatabase }: Settings): DataPortalError {
  const { code = '', errorNum = 0, message } = error as DBError;
  const fail = (kind: ErrorKind, text: string): DataPortalError => new DataPortalError(kind, text, { cause: error });
  if (errorNum === 1017 || code === 'NJS-101')
    return fail('login', `${server} refused the user name "${user}" or its password.`);
  // An account that is locked or has expired, or whose password has only the verifier of Oracle 10g.
  if ((errorNum >= 28_000 && errorNum <= 28_002) || code === 'NJS-116')
    return fail('login', `${server} refused the login: ${said(error as Error)}`);
  if (/^NJS-51[89]$/.test(code)) return fail('not-found', `${server} has no service "${initialDatabase}".`);
  if (errorNum > 0 && !LOST.test(code)) return translate(error, server);
  // The driver tells of the socket's fault only in the second line of its message.
  const [first = '', second = first] = message.split('\n');
  const socket = code === 'NJS-510' ? 'ETIMEDOUT' : /\bE[A-Z_]{6,}\b/.exec(message)?.[0];
  const text = /^NJS-50[78]$/.test(code) ? 'the certificate is for another host' : code === 'NJS-506' ? second : first;
  return connectError(Object.assign(new Error(text, { cause: error }), { code: socket }), server);
}
