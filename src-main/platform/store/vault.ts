import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { DataPortalError } from '../../../src-shared/errors.ts';

/** Settings as the store holds them: the secret ones apart, each encrypted. */
export interface Sealed<Value> {
  plain: Record<string, Value>;
  secrets: Record<string, string>;
}

const IV_BYTES = 12;
const TAG_BYTES = 16;

export function encrypt(key: Buffer, bytes: Buffer): string {
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv('aes-256-gcm', key, iv);
  return Buffer.concat([iv, cipher.update(bytes), cipher.final(), cipher.getAuthTag()]).toString('base64');
}

/** Undefined for a wrong key or a damaged text. */
export function decrypt(key: Buffer, text: string): Buffer | undefined {
  const bytes = Buffer.from(text, 'base64');
  try {
    const decipher = createDecipheriv('aes-256-gcm', key, bytes.subarray(0, IV_BYTES), { authTagLength: TAG_BYTES });
    decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES)), decipher.final()]);
  } catch {
    return undefined;
  }
}

/** Encrypts secrets with AES-256-GCM. The key is fetched when the first secret needs it, never inside a transaction. */
export class Vault {
  #key?: Promise<Buffer>;

  constructor(private readonly loadKey: () => Promise<Buffer>) {}

  /** An empty secret is left out. */
  async seal<Value>(values: Record<string, Value>, secretNames: readonly string[]): Promise<Sealed<Value>> {
    const sealed: Sealed<Value> = { plain: {}, secrets: {} };
    for (const [name, value] of Object.entries(values)) {
      if (!secretNames.includes(name)) sealed.plain[name] = value;
      else if (value) sealed.secrets[name] = encrypt(await this.#getKey(), Buffer.from(JSON.stringify(value)));
    }
    return sealed;
  }

  async open<Value>({ plain, secrets }: Sealed<Value>): Promise<Record<string, Value>> {
    const values = { ...plain };
    for (const [name, text] of Object.entries(secrets)) values[name] = JSON.parse(await this.#decrypt(text)) as Value;
    return values;
  }

  /** Rejects unless this process has the key. */
  async check(): Promise<void> {
    await this.#getKey();
  }

  #getKey(): Promise<Buffer> {
    // A keychain that is locked now may be open at the next attempt.
    return (this.#key ??= this.loadKey().catch((error: unknown) => {
      this.#key = undefined;
      throw error;
    }));
  }

  async #decrypt(text: string): Promise<string> {
    const bytes = decrypt(await this.#getKey(), text);
    if (!bytes) throw new DataPortalError('failed', 'A stored password is damaged. Enter it again.');
    return bytes.toString();
  }
}
