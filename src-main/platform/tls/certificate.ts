import { X509Certificate, randomBytes } from 'node:crypto';
import { isIP } from 'node:net';
import { hostname, networkInterfaces } from 'node:os';
import type { CertificateInfo } from '../../../src-shared/server.ts';

/** What a TLS server presents, as PEM: its certificate followed by the chain, and its unencrypted key. */
export interface Identity {
  cert: string;
  key: string;
}

const DAY_MS = 86_400_000;
/** The longest life that Apple's systems accept in a server certificate. */
const VALID_DAYS = 825;

/** A self-signed certificate for this machine's name and addresses, and for `hostNames`. */
export async function generateIdentity(hostNames: string[] = []): Promise<Identity> {
  const { generate } = await import('selfsigned');
  const addresses = Object.values(networkInterfaces()).flatMap((list = []) => list.map(({ address }) => address));
  const names = new Set([...hostNames, hostname().toLowerCase(), 'localhost', '127.0.0.1', ...addresses]);
  // A day's grace, for a client whose clock is behind.
  const start = Date.now() - DAY_MS;
  // OpenSSL looks trusted certificates up by subject, so two in one Keystore File must not share theirs.
  const subject = `DataPortal ${randomBytes(4).toString('hex')}`;
  const generated = await generate([{ name: 'commonName', value: subject }], {
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date(start),
    notAfterDate: new Date(start + VALID_DAYS * DAY_MS),
    extensions: [
      // Trusting it must not mean trusting whatever its key signs.
      { name: 'basicConstraints', cA: false, critical: true },
      { name: 'extKeyUsage', serverAuth: true },
      {
        name: 'subjectAltName',
        altNames: [...names].map((name) => (isIP(name) ? { type: 7, ip: name } : { type: 2, value: name })),
      },
    ],
  });
  return { cert: `${generated.cert.trimEnd()}\n`, key: generated.private };
}

export function describeCertificate(pem: string): CertificateInfo {
  const { subject, subjectAltName = '', fingerprint256, validTo } = new X509Certificate(pem);
  return {
    // Node gives no subject for a certificate that has only alternative names.
    subject: (subject as string | undefined)?.replaceAll('\n', ', ') ?? '',
    names: subjectAltName.split(', ').flatMap((entry) => /^(?:DNS|IP Address):(.*)/.exec(entry)?.[1] ?? []),
    fingerprint: fingerprint256,
    expires: new Date(validTo).toISOString(),
    pem,
  };
}
