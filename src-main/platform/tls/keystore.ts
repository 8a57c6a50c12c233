import type { KeyObject, X509Certificate } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { expandHome } from '../user-paths.ts';
import type { Identity } from './certificate.ts';
import { type Contents, WrongPassword, readContents } from './formats.ts';

const MAX_KEYSTORE_MB = 4;

async function open(path: string, password: string): Promise<Contents> {
  let file: Buffer | undefined;
  try {
    const stats = await stat(expandHome(path));
    if (stats.isFile() && stats.size <= MAX_KEYSTORE_MB << 20) file = await readFile(expandHome(path));
  } catch (cause) {
    const problem = (cause as NodeJS.ErrnoException).code === 'ENOENT' ? 'does not exist' : 'cannot be read';
    throw new DataPortalError('not-found', `The Keystore File ${path} ${problem}.`, { cause });
  }
  if (!file) throw new DataPortalError('usage', `${path} is no Keystore File of at most ${MAX_KEYSTORE_MB} MB.`);
  try {
    return await readContents(file, password);
  } catch (cause) {
    const message = !(cause instanceof WrongPassword)
      ? `${path} is not a JKS, PKCS#12 or PEM file, or it is damaged.`
      : password
        ? `The keystore password for ${path} is wrong.`
        : `The Keystore File ${path} needs its keystore password.`;
    throw new DataPortalError('usage', message, { cause });
  }
}

/** Every certificate in a Keystore File, as PEM. */
export async function readTrustedCertificates(path: string, password = ''): Promise<string[]> {
  const { certificates } = await open(path, password);
  if (certificates.length === 0) throw new DataPortalError('usage', `The Keystore File ${path} holds no certificate.`);
  return certificates.map(String);
}

function chainOf(leaf: X509Certificate, others: X509Certificate[]): X509Certificate[] {
  const rest = others.filter(({ fingerprint256 }) => fingerprint256 !== leaf.fingerprint256);
  const issuer = rest.find((each) => leaf.checkIssued(each) && leaf.verify(each.publicKey));
  return issuer ? [leaf, ...chainOf(issuer, rest)] : [leaf];
}

/** The kinds of key, and the curves, with which TLS 1.2 and 1.3 clients shake hands. */
const SERVER_KEYS = ['rsa', 'rsa-pss', 'ed25519', 'ed448', 'prime256v1', 'secp384r1', 'secp521r1'];

const kindOf = (key: KeyObject): string => key.asymmetricKeyDetails?.namedCurve ?? key.asymmetricKeyType ?? 'unknown';

/** The first key in a Keystore File that the password unlocks and that TLS can use, with its chain of certificates. */
export async function readIdentity(path: string, keystorePassword = '', keyPassword = ''): Promise<Identity> {
  const { certificates, keys } = await open(path, keystorePassword);
  if (keys.length === 0) {
    const advice = 'A server needs its key and its certificate in one file';
    throw new DataPortalError('usage', `The Keystore File ${path} holds no private key. ${advice}.`);
  }
  const unlocked = keys.flatMap((unlock): KeyObject[] => {
    try {
      return [unlock(keyPassword || keystorePassword)];
    } catch {
      return [];
    }
  });
  if (unlocked.length === 0) {
    const message = keyPassword
      ? `The key password for ${path} is wrong.`
      : `The key in ${path} has a password of its own. Give it as the key password.`;
    throw new DataPortalError('usage', message);
  }
  const usable = unlocked.filter((key) => SERVER_KEYS.includes(kindOf(key)));
  if (usable.length === 0) {
    const kinds = [...new Set(unlocked.map(kindOf))].join(' or ').toUpperCase();
    const advice = 'Make an RSA or a P-256 key, as keytool does with -keyalg RSA or -keyalg EC';
    throw new DataPortalError('usage', `The key in ${path} is a ${kinds} key, which TLS clients refuse. ${advice}.`);
  }
  for (const key of usable) {
    const leaf = certificates.find((certificate) => certificate.checkPrivateKey(key));
    if (!leaf) continue;
    return { cert: chainOf(leaf, certificates).join(''), key: String(key.export({ format: 'pem', type: 'pkcs8' })) };
  }
  throw new DataPortalError('usage', `The Keystore File ${path} holds no certificate for its private key.`);
}

/** A `readIdentity` for those who ask often. Unlocking is slow, so it answers as before while nothing has changed. */
export function identityReader(): typeof readIdentity {
  let last: { asked: string; identity: Promise<Identity> } | undefined;
  return async (path, ...passwords) => {
    const stats = await stat(expandHome(path)).catch(() => undefined);
    const asked = JSON.stringify([path, passwords, stats?.ino, stats?.size, stats?.ctimeMs]);
    if (last?.asked !== asked) last = { asked, identity: readIdentity(path, ...passwords) };
    return last.identity;
  };
}
