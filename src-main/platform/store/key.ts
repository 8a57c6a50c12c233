import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type * as Keytar from '@github/keytar';
import type { Knex } from 'knex';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { randomToken } from '../tokens.ts';
import { readMeta, write } from './database.ts';
import { COSTS, chosenCost, stretch } from './passwords.ts';
import { decrypt, encrypt } from './vault.ts';

const KEYCHAIN_SERVICE = 'DataPortal';
/** Version 1 of the store recorded no cost, and always took this one. */
const VERSION_1_COST = 2 ** 15;

/** The store's key, encrypted under a phrase that is kept elsewhere. Another phrase needs only another record. */
interface KeyRecord {
  place: 'environment' | 'keychain' | 'file';
  /** The salt, and the account under which the keychain holds the phrase. */
  id: string;
  /** That of stretching the phrase. */
  cost?: number;
  wrapped: string;
}

/** Undefined where there is no keychain, or where it stays locked. */
async function inKeychain<T>(work: (keytar: typeof Keytar) => Promise<T>): Promise<T | undefined> {
  try {
    return await work((await import('@github/keytar')).default);
  } catch {
    return undefined;
  }
}

const keyFile = (home: string): string => join(home, 'secret.key');
const readKeyFile = (file: string): string => (existsSync(file) ? readFileSync(file, 'utf8').trim() : '');

const writePhrase = (file: string, phrase: string): void =>
  writeFileSync(file, `${phrase}\n`, { mode: 0o600, flush: true });
const newId = (): string => randomBytes(16).toString('hex');

/** The value of the store's "key" record. */
export async function wrapKey(
  key: Buffer,
  phrase: string,
  place: KeyRecord['place'],
  { id = newId(), cost = chosenCost() }: { id?: string; cost?: number } = {},
): Promise<string> {
  const wrapped = encrypt(await stretch(phrase, id, cost), key);
  return JSON.stringify({ place, id, cost, wrapped } satisfies KeyRecord);
}

/** Undefined when another process made the key first. */
async function createKey(db: Knex, file: string): Promise<Buffer | undefined> {
  const id = newId();
  const given = process.env.DATAPORTAL_KEY;
  const chosen = given || readKeyFile(file);
  const phrase = chosen || randomToken();
  const inChain =
    !given && (await inKeychain((keytar) => keytar.setPassword(KEYCHAIN_SERVICE, id, phrase).then(() => true)));
  const key = randomBytes(32);
  const place = given ? 'environment' : inChain ? 'keychain' : 'file';
  // Stretching slows down guessing, and every command that needs the key. A random phrase cannot be guessed.
  const record = await wrapKey(key, phrase, place, { id, cost: chosen ? chosenCost() : 2 ** COSTS.least });
  const first = await write(db, async (transaction) => {
    if (await readMeta(transaction, 'key')) return false;
    if (place === 'file') writePhrase(file, phrase);
    await transaction('meta').insert({ name: 'key', value: record });
    return true;
  });
  if (first) return key;
  if (inChain) await inKeychain((keytar) => keytar.deletePassword(KEYCHAIN_SERVICE, id));
  return undefined;
}

async function findKey(record: string, file: string): Promise<{ key: Buffer; phrase: string }> {
  const { place, id, cost = VERSION_1_COST, wrapped } = JSON.parse(record) as KeyRecord;
  const phrases = [process.env.DATAPORTAL_KEY, readKeyFile(file)];
  if (place === 'keychain')
    phrases.push(await inKeychain(async (keytar) => (await keytar.getPassword(KEYCHAIN_SERVICE, id)) ?? ''));
  for (const phrase of phrases) {
    const key = phrase && decrypt(await stretch(phrase, id, cost), wrapped);
    if (key) return { key, phrase };
  }
  const remedy = {
    environment: 'Set DATAPORTAL_KEY to the value that it had when the first password was stored',
    keychain: `Unlock the system keychain, which held it under "${KEYCHAIN_SERVICE}", or, for a service or cron, run "dataportal store key-to-file" once where it is unlocked`,
    file: `Restore the file ${file}`,
  }[place];
  throw new DataPortalError(
    'failed',
    `The key to the stored passwords is missing or wrong. Nothing was changed. ${remedy}. If it is lost for good, export the definitions, import them into a new DATAPORTAL_HOME and enter their passwords again.`,
  );
}

/** The key that encrypts this store's secrets. It is made once, and a lost one is never replaced. */
export async function loadKey(db: Knex, home: string): Promise<Buffer> {
  const file = keyFile(home);
  const record = await readMeta(db, 'key');
  if (record) return (await findKey(record, file)).key;
  return (await createKey(db, file)) ?? loadKey(db, home);
}

/** Lets processes without a keychain or DATAPORTAL_KEY open the secrets. Gives the file. */
export async function writeKeyFile(db: Knex, home: string): Promise<string> {
  const file = keyFile(home);
  await loadKey(db, home);
  writePhrase(file, (await findKey((await readMeta(db, 'key')) ?? '', file)).phrase);
  return file;
}
