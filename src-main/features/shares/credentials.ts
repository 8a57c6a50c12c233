import { generateKeyPair, randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import type { Credentials, Proof } from '../../../src-shared/shares.ts';

/** Servers' password policies ask for each of these. With a letter first, no program takes it for an option. */
const CLASSES = [/^[A-Za-z]/, /[a-z]/, /[A-Z]/, /\d/, /[-_]/];

function generatePassword(): string {
  for (;;) {
    const password = randomBytes(24).toString('base64url');
    if (CLASSES.every((each) => each.test(password))) return password;
  }
}

export async function generateCredentials(kind: Proof['kind']): Promise<Credentials> {
  if (kind === 'password') {
    const password = generatePassword();
    return { proof: { kind, password }, secret: password };
  }
  const { publicKey, privateKey } = await promisify(generateKeyPair)('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
  return { proof: { kind, publicKey }, secret: privateKey };
}
