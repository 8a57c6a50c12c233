import { X509Certificate, createPrivateKey } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { KEY_PASSWORD, STORE_PASSWORD, hasKeytool, hasOpenssl, keyWorkshop } from '../../../test-support/keystores.ts';
import { type Identity, describeCertificate, generateIdentity } from './certificate.ts';
import { readIdentity, readTrustedCertificates } from './keystore.ts';

const folder = mkdtempSync(join(tmpdir(), 'dataportal-tls-'));
const keys = keyWorkshop(folder);
afterAll(() => rmSync(folder, { recursive: true }));

const subjects = (pem: string) =>
  pem.split(/(?=-----BEGIN)/).map((each) => new X509Certificate(each).subject.replace('CN=', ''));
const fingerprint = (pem: string | Buffer) => new X509Certificate(pem).fingerprint256;
const fits = ({ cert, key }: Identity) => new X509Certificate(cert).checkPrivateKey(createPrivateKey(key));

describe.skipIf(!hasOpenssl)('files from openssl', { timeout: 60_000 }, () => {
  beforeAll(() => {
    keys.certificate('root', { rsa: true });
    keys.certificate('middle', { issuer: 'root' });
    keys.certificate('leaf', { issuer: 'middle', rsa: true });
    keys.certificate('other');
    keys.join('chain.crt', 'root.crt', 'middle.crt');
  }, 60_000);

  test('a PEM file in any order gives the key, its certificate and the chain', async () => {
    const file = keys.join('all.pem', 'other.crt', 'root.crt', 'leaf.key', 'middle.crt', 'leaf.crt');
    const identity = await readIdentity(file);
    expect(subjects(identity.cert)).toEqual(['leaf', 'middle', 'root']);
    expect(fits(identity)).toBe(true);
    expect(await readTrustedCertificates(file)).toHaveLength(4);
  });

  test('an encrypted PEM key needs its password', async () => {
    keys.openssl(`pkey -in leaf.key -aes256 -passout pass:${KEY_PASSWORD} -out locked.key`);
    const file = keys.join('locked.pem', 'leaf.crt', 'locked.key');
    expect(fits(await readIdentity(file, '', KEY_PASSWORD))).toBe(true);
    await expect(readIdentity(file)).rejects.toThrow('has a password of its own');
    await expect(readIdentity(file, '', 'wrong')).rejects.toThrow(/^The key password for .* is wrong\.$/);
  });

  test.each([
    ['', STORE_PASSWORD],
    [' -legacy', STORE_PASSWORD],
    ['', ''],
    ['', 'pässwörd€'],
  ])('PKCS#12%s with the password "%s"', async (option, password) => {
    const input = '-inkey leaf.key -in leaf.crt -certfile chain.crt';
    keys.openssl(`pkcs12 -export ${input} -out leaf.p12 -passout pass:${password}${option}`);
    const identity = await readIdentity(keys.path('leaf.p12'), password);
    expect(subjects(identity.cert)).toEqual(['leaf', 'middle', 'root']);
    expect(fingerprint(identity.cert)).toBe(fingerprint(readFileSync(keys.path('leaf.crt'))));
    expect(fits(identity)).toBe(true);
    await expect(readIdentity(keys.path('leaf.p12'), 'wrong')).rejects.toThrow(/keystore password for .* is wrong/);
  });

  test('a bare DER certificate can be trusted', async () => {
    keys.openssl('x509 -in other.crt -outform der -out other.cer');
    expect((await readTrustedCertificates(keys.path('other.cer'))).flatMap(subjects)).toEqual(['other']);
  });

  test('what is missing from a file is named', async () => {
    await expect(readIdentity(keys.path('leaf.crt'))).rejects.toThrow('holds no private key');
    await expect(readIdentity(keys.join('odd.pem', 'leaf.key', 'other.crt'))).rejects.toThrow('no certificate for');
    await expect(readTrustedCertificates(keys.path('leaf.key'))).rejects.toThrow('holds no certificate');
  });

  test.skipIf(!hasKeytool).each(['JKS', 'PKCS12'] as const)('several trusted certificates in %s', async (type) => {
    const file = keys.javaTruststore(`trust.${type}`, type, 'root.crt', 'other.crt');
    expect((await readTrustedCertificates(file, STORE_PASSWORD)).flatMap(subjects).sort()).toEqual(['other', 'root']);
    await expect(readTrustedCertificates(file, 'wrong')).rejects.toThrow(/keystore password for .* is wrong/);
    if (type === 'JKS') expect(await readTrustedCertificates(file)).toHaveLength(2);
    else await expect(readTrustedCertificates(file)).rejects.toThrow('needs its keystore password');
  });
});

describe.skipIf(!hasKeytool)('files from keytool', { timeout: 60_000 }, () => {
  test.each(['EC', 'RSA'])('JKS with an %s key under its own password', async (algorithm) => {
    const file = keys.javaKeystore(`${algorithm}.jks`, 'JKS', algorithm);
    expect(fits(await readIdentity(file, STORE_PASSWORD, KEY_PASSWORD))).toBe(true);
    await expect(readIdentity(file, STORE_PASSWORD)).rejects.toThrow('has a password of its own');
    await expect(readIdentity(file, STORE_PASSWORD, 'wrong')).rejects.toThrow(/^The key password/);
    await expect(readIdentity(file, 'wrong', KEY_PASSWORD)).rejects.toThrow(/^The keystore password/);
  });

  test('PKCS#12, with the fingerprint that keytool shows', async () => {
    const identity = await readIdentity(keys.javaKeystore('new.jks', 'PKCS12'), STORE_PASSWORD);
    expect(fits(identity)).toBe(true);
    const listing = keys.keytool(`-list -keystore new.jks -storepass ${STORE_PASSWORD}`);
    expect(listing).toContain(describeCertificate(identity.cert).fingerprint);
  });
});

test('a file that is no keystore is explained', async () => {
  await expect(readIdentity(keys.path('absent'))).rejects.toThrow('does not exist');
  await expect(readIdentity(folder)).rejects.toThrow('is no Keystore File');
  for (const content of ['', 'hello', Buffer.from('feedfeed0000000200000005', 'hex')]) {
    writeFileSync(keys.path('junk'), content);
    await expect(readIdentity(keys.path('junk'), 'any')).rejects.toThrow('is not a JKS, PKCS#12 or PEM file');
  }
});

test('a generated certificate names this machine and the given hosts, and signs no others', async () => {
  const identity = await generateIdentity(['portal.example']);
  const info = describeCertificate(identity.cert);
  expect(fits(identity)).toBe(true);
  expect(info.names).toEqual(expect.arrayContaining(['portal.example', 'localhost', '127.0.0.1']));
  expect(Date.parse(info.expires)).toBeGreaterThan(Date.now() + 800 * 86_400_000);
  expect(info.pem).not.toContain('PRIVATE');
  expect(new X509Certificate(identity.cert).ca).toBe(false);
});
