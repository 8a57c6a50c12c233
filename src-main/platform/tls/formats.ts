import { X509Certificate, createPrivateKey, type KeyObject } from 'node:crypto';

/** What a keystore holds. Keys are unlocked on demand, since trusting its certificates needs no key password. */
export interface Contents {
  certificates: X509Certificate[];
  /** Each throws when the password is not the key's. */
  keys: ((password: string) => KeyObject)[];
}

/** The keystore's own password is wrong. */
export class WrongPassword extends Error {}

const JKS_MAGIC = 'feedfeed';
const PEM_BLOCK = /-----BEGIN ([A-Z\d ]+)-----[^]*?-----END \1-----/g;

function readPem(text: string): Contents {
  const blocks = [...text.matchAll(PEM_BLOCK)];
  const ofType = (ending: string): string[] => blocks.filter(([, type]) => type?.endsWith(ending)).map(([pem]) => pem);
  return {
    certificates: ofType('CERTIFICATE').map((pem) => new X509Certificate(pem)),
    keys: ofType('PRIVATE KEY').map((key) => (passphrase) => createPrivateKey({ key, passphrase })),
  };
}

/** As in Java, an empty password skips the check of the file's integrity. */
async function readJks(file: Buffer, password: string): Promise<Contents> {
  const { default: jks } = await import('jks-js');
  const entries = jks.parseJks(file, '');
  try {
    jks.parseJks(file, password);
  } catch {
    throw new WrongPassword();
  }
  return {
    certificates: entries
      .flatMap((entry) => ('chain' in entry ? entry.chain : [entry.cert]))
      .map(({ value }) => new X509Certificate(value)),
    keys: entries
      .filter((entry) => 'chain' in entry)
      .map((entry) => (keyPassword) => createPrivateKey(jks.decrypt(entry.protectedPrivateKey, keyPassword))),
  };
}

/** Node's own reader takes neither a file without a key nor the RC2 encryption of older keytools. */
async function readPkcs12(file: Buffer, password: string): Promise<Contents> {
  const { asn1, pki, pkcs12, util } = (await import('node-forge')).default;
  const der = (value: Parameters<typeof asn1.toDer>[0]): Buffer => Buffer.from(asn1.toDer(value).getBytes(), 'binary');
  const root = asn1.fromDer(file.toString('binary'));
  let store;
  try {
    store = pkcs12.pkcs12FromAsn1(root, password);
  } catch (error) {
    if (/MAC could not be verified/.test(String(error))) throw new WrongPassword();
    // The MAC, which has passed, takes the password as UTF-16. AES takes it as UTF-8, and forge does not convert it.
    store = pkcs12.pkcs12FromAsn1({ ...root, value: root.value.slice(0, 2) }, util.encodeUtf8(password));
  }
  // forge parses RSA keys and certificates, and leaves all others as `asn1`.
  const bags = store.safeContents.flatMap(({ safeBags }) => safeBags);
  return {
    certificates: bags
      .filter(({ type }) => type === pki.oids.certBag)
      .map((bag) => new X509Certificate(der(bag.cert ? pki.certificateToAsn1(bag.cert) : bag.asn1))),
    keys: bags
      .filter(({ type }) => type !== pki.oids.certBag)
      .map(
        (bag) => () =>
          createPrivateKey(
            bag.key ? pki.privateKeyToPem(bag.key) : { key: der(bag.asn1), format: 'der', type: 'pkcs8' },
          ),
      ),
  };
}

/** Goes by the file's content, since a ".jks" file from a recent keytool is PKCS#12. */
export async function readContents(file: Buffer, password: string): Promise<Contents> {
  if (file.toString('hex', 0, 4) === JKS_MAGIC) return readJks(file, password);
  if (file.includes('-----BEGIN ')) return readPem(file.toString('latin1'));
  try {
    // `keytool -exportcert` writes one bare certificate.
    return { certificates: [new X509Certificate(file)], keys: [] };
  } catch {
    return readPkcs12(file, password);
  }
}
