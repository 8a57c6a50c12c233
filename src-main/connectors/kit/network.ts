import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { ServerSettings } from './server-fields.ts';

interface Tls {
  /** These two are Node's options of the same names. */
  rejectUnauthorized: boolean;
  ca?: string;
  checksHostName: boolean;
  /** A server that offers no TLS is reached without it. */
  isOptional: boolean;
}

/** How to encrypt a server's connection, or undefined for a plain one. A CA File makes TLS a must. */
export function tlsOptions({ tls, caFile }: Pick<ServerSettings, 'tls' | 'caFile'>): Tls | undefined {
  if (tls === 'off' && caFile === undefined) return undefined;
  const isOptional = tls === 'prefer' && caFile === undefined;
  const rejectUnauthorized = !isOptional && tls !== 'unverified';
  // Public authorities sign for anyone, so without a CA File only the host name tells servers apart.
  const checksHostName = rejectUnauthorized && (tls !== 'verify-ca' || caFile === undefined);
  return { rejectUnauthorized, ca: readAuthorities(caFile), checksHostName, isOptional };
}

function readPem(path: string | undefined, what: string): string | undefined {
  try {
    return path && readFileSync(path, 'utf8');
  } catch (cause) {
    throw new DataPortalError('not-found', `The ${what} ${path} cannot be read.`, { cause });
  }
}

/** The certificates of a CA File, if one is given. */
export function readAuthorities(caFile: string | undefined): string | undefined {
  return readPem(caFile, 'CA file');
}

/** Node's options for logging in with a certificate, if one is given. */
export function clientCertificate(settings: { certFile?: string; keyFile?: string; keyPassword?: string }): {
  cert?: string;
  key?: string;
  passphrase?: string;
} {
  const { certFile, keyFile = certFile, keyPassword: passphrase } = settings;
  if (certFile === undefined) return {};
  const options = { cert: readPem(certFile, 'client certificate'), key: readPem(keyFile, 'client key'), passphrase };
  try {
    createSecureContext(options);
    return options;
  } catch (cause) {
    const message = `${certFile} and ${keyFile} are not a PEM certificate and its key, or the key needs its password.`;
    throw new DataPortalError('login', message, { cause });
  }
}

const unreachable: Record<string, string> = {
  ECONNREFUSED: 'nothing listens on that port',
  ENOENT: 'there is no such socket',
  ENOTFOUND: 'the host name is unknown',
  EAI_AGAIN: 'the host name could not be looked up',
  EHOSTUNREACH: 'there is no route to the host',
  ENETUNREACH: 'there is no route to the host',
  ETIMEDOUT: 'it did not answer in time',
  ECONNRESET: 'it closed the connection',
};

/** The network failed, or the server went away, before a login was answered. */
export class NoAnswer extends DataPortalError {
  constructor(
    readonly server: string,
    reason: string,
    cause: unknown,
  ) {
    super('unreachable', `Cannot reach ${server}: ${reason}.`, { cause });
  }
}

/** The server says that it is stopping or starting. */
export class NotReady extends NoAnswer {}

/** A request got no answer, and the server was not working on it. */
export class Silence extends Error {}

/** Explains a failure to connect. `server` is e.g. "PostgreSQL at db:5432". */
export function connectError(error: unknown, server: string): DataPortalError {
  if (error instanceof Silence) return new NoAnswer(server, 'it did not answer in time', error);
  const { code = '', message } = error as NodeJS.ErrnoException;
  if (/CERT|UNABLE_TO_VERIFY/.test(code) || /certificate/i.test(message)) {
    const advice = 'Check the host name, or give the file of the certificates to trust';
    return new DataPortalError('failed', `The certificate of ${server} is not trusted (${message}). ${advice}.`, {
      cause: error,
    });
  }
  // Drivers give no system code for their own timeouts, nor for a socket that was closed in good order.
  const isClosed =
    code === 'EPIPE' ||
    /terminated unexpectedly|connection lost|was lost|closed state|socket disconnected|ECONNRESET/i.test(message);
  const reason = unreachable[isClosed ? 'ECONNRESET' : code] ?? (/timeout/i.test(message) && unreachable.ETIMEDOUT);
  if (reason) return new NoAnswer(server, reason, error);
  return new DataPortalError('unreachable', `Cannot reach ${server}: ${message.replace(/\.$/, '')}.`, { cause: error });
}

/** A connection that worked has broken. */
export function lostConnection(cause: unknown, server: string): DataPortalError {
  const how = cause instanceof Silence ? 'went silent' : 'was lost';
  return new DataPortalError('interrupted', `The connection to ${server} ${how}.`, { cause });
}
