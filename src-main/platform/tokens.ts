import { createHash, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';

/** A secret that cannot be guessed, and that needs no escaping in a URL. */
export function randomToken(): string {
  return randomBytes(32).toString('base64url');
}

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

/** Takes the same time wherever they differ. */
export function sameToken(given: string, expected: string): boolean {
  return timingSafeEqual(digest(given), digest(expected));
}

/** A token that holds the text in plain sight, and that only whoever has the key can make. */
export function signToken(key: string, text: string): string {
  return `${text}.${createHmac('sha256', key).update(text).digest('base64url')}`;
}

/** The text of a token that was signed with the key. */
export function signedText(key: string, token: string): string | undefined {
  const text = token.slice(0, token.lastIndexOf('.'));
  return sameToken(token, signToken(key, text)) ? text : undefined;
}

/** The token in an `Authorization` header. */
export function bearerOf(header: string | undefined): string | undefined {
  return /^Bearer +(\S+)$/i.exec(header ?? '')?.[1];
}
