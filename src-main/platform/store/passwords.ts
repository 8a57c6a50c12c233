import { createHmac, randomBytes, scrypt, type ScryptOptions, timingSafeEqual } from 'node:crypto';
import { promisify } from 'node:util';
import pLimit from 'p-limit';
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { Login } from '../../../src-shared/users.ts';

/** Powers of two. Each step doubles the time and the memory that scrypt takes. */
export const COSTS = { least: 10, usual: 15, most: 18 };
const REMEMBERED = 1000;

/** Leaves half of Node's thread pool to files, name look-ups and compression, however many logins arrive. */
const inTurn = pLimit(2);
const derive = promisify<string, string, number, ScryptOptions, Buffer>(scrypt);

/** 32 bytes from a password, by scrypt, off the calling thread. */
export function stretch(password: string, salt: string, cost: number): Promise<Buffer> {
  return inTurn(() => derive(password.normalize(), salt, 32, { cost, maxmem: 2048 * cost }));
}

/** That of new hashes. Each hash names its own, so it still works after a change. */
export function chosenCost(): number {
  const { least, usual, most } = COSTS;
  const power = Number(process.env.DATAPORTAL_HASH_COST || usual);
  if (Number.isInteger(power) && power >= least && power <= most) return 2 ** power;
  throw new DataPortalError('usage', `DATAPORTAL_HASH_COST must be a whole number from ${least} to ${most}.`);
}

export async function hashPassword(password: string): Promise<string> {
  const [cost, salt] = [chosenCost(), randomBytes(16).toString('base64url')];
  return ['scrypt', cost, salt, (await stretch(password, salt, cost)).toString('base64url')].join('$');
}

/** Replaces each given password with its hash, and refuses a name that comes twice. */
export async function hashLogins<Edit extends Login>(logins: Edit[]): Promise<(Edit & { hash?: string })[]> {
  const seen = new Set<string>();
  for (const { name } of logins) {
    if (seen.has(name)) throw new DataPortalError('usage', `The user "${name}" is listed twice.`);
    seen.add(name);
  }
  return Promise.all(
    logins.map(async (login) => ({
      ...login,
      password: undefined,
      hash: login.password === undefined ? undefined : await hashPassword(login.password),
    })),
  );
}

export function requireHash(user: string, hash: string | undefined): string {
  if (hash === undefined) throw new DataPortalError('usage', `The new user "${user}" needs a password.`);
  return hash;
}

async function matches(password: string, hash: string): Promise<boolean> {
  const [, cost, salt = '', expected = ''] = hash.split('$');
  const [actual, wanted] = [await stretch(password, salt, Number(cost)), Buffer.from(expected, 'base64url')];
  return actual.length === wanted.length && timingSafeEqual(actual, wanted);
}

const memoryKey = randomBytes(32);
/** Checks that are under way or have passed. A changed password has a new hash, so no entry outlives it. */
const checks = new Map<string, Promise<boolean>>();

/** A right password costs scrypt once, however often it comes. An unknown user takes as long as a wrong password. */
export async function checkPassword(
  password: string,
  hash: string = `scrypt$${chosenCost()}$nobody$`,
): Promise<boolean> {
  const id = createHmac('sha256', memoryKey).update(`${hash}\0${password}`).digest('base64');
  const check = checks.get(id) ?? matches(password, hash);
  checks.delete(id);
  checks.set(id, check);
  if (checks.size > REMEMBERED) checks.delete(checks.keys().next().value ?? '');
  if (await check) return true;
  checks.delete(id);
  return false;
}
