import { generateKeyPair } from 'node:crypto';
import { promisify } from 'node:util';
import type { Credentials, Proof } from '../../../src-shared/shares.ts';
import { generatePassword } from '../../connectors/kit/workspaces.ts';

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
