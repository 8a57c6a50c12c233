import { calculateJwkThumbprint, CompactEncrypt, compactDecrypt, exportJWK, generateKeyPair } from 'jose';
import { type PublicKey, publicKeySchema } from './protocol.ts';

const algorithms = { alg: 'ECDH-ES+A256KW', enc: 'A256GCM' };

export const instanceId = (publicKey: PublicKey): Promise<string> => calculateJwkThumbprint(publicKey);

/** A JWE that only the instance with this key can read, whatever ends the TLS connection on the way. */
export function encrypt(publicKey: object, value: unknown): Promise<string> {
  return new CompactEncrypt(Buffer.from(JSON.stringify(value))).setProtectedHeader(algorithms).encrypt(publicKey);
}

export interface InstanceKeys {
  id: string;
  publicKey: PublicKey;
  decrypt(jwe: unknown): Promise<unknown>;
}

/** The private key cannot be exported, so it goes with the process. */
export async function generateKeys(): Promise<InstanceKeys> {
  const pair = await generateKeyPair(algorithms.alg, { crv: 'P-256', extractable: false });
  const publicKey = publicKeySchema.parse(await exportJWK(pair.publicKey));
  const allowed = { keyManagementAlgorithms: [algorithms.alg], contentEncryptionAlgorithms: [algorithms.enc] };
  return {
    id: await instanceId(publicKey),
    publicKey,
    async decrypt(jwe) {
      const { plaintext } = await compactDecrypt(String(jwe), pair.privateKey, allowed);
      return JSON.parse(Buffer.from(plaintext).toString()) as unknown;
    },
  };
}
