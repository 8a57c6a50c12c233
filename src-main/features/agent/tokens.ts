import { decodeJwt, errors, type JWTPayload, jwtVerify, SignJWT } from 'jose';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { bearerOf } from '../../platform/tokens.ts';

const LIFE_SECONDS = 120;
const CLOCK_TOLERANCE_SECONDS = 180;

/** What an agent and its hub both know. */
export interface Credentials {
  code: string;
  key: string;
  issuer: string;
  audience: string;
}

/** A token of one kind is never taken for the other. */
const types = { agent: 'JWT', hub: 'dataportal-job+jwt' };
type Signer = keyof typeof types;

export const NOT_ACCEPTED = 'The ClientId and Key are not accepted. The key may have been revoked or replaced.';

/** An `Authorization` header that holds for two minutes. */
export async function signIn(signer: Signer, credentials: Credentials, claims: JWTPayload = {}): Promise<string> {
  const { code, key, issuer, audience } = credentials;
  const token = new SignJWT({ ...claims, sub: code, iss: issuer, aud: audience })
    .setProtectedHeader({ alg: 'HS256', typ: types[signer] })
    .setIssuedAt()
    .setExpirationTime(`${LIFE_SECONDS} seconds`);
  return `Bearer ${await token.sign(Buffer.from(key))}`;
}

/** Whose token this claims to be. Nothing is checked. */
export function claimedCode(header: string | undefined): string {
  try {
    return String(decodeJwt(bearerOf(header) ?? '').sub).toLowerCase();
  } catch {
    return '';
  }
}

/** jose looks at the claims only once the signature holds, so a stranger learns nothing from these. */
function refusal(error: unknown): string {
  if (!(error instanceof errors.JWTClaimValidationFailed || error instanceof errors.JWTExpired)) return NOT_ACCEPTED;
  const setting = { iss: 'Issuer', aud: 'Audience' }[error.claim];
  if (setting) return `The ${setting} in the agent's file differs from the one that the hub has for this agent.`;
  return ['iat', 'exp', 'nbf'].includes(error.claim)
    ? "The token is out of date. Check that the agent's clock and the hub's agree."
    : NOT_ACCEPTED;
}

export async function verifyToken(signer: Signer, credentials: Credentials, header?: string): Promise<JWTPayload> {
  const { key, issuer, audience } = credentials;
  try {
    const { payload } = await jwtVerify(bearerOf(header) ?? '', Buffer.from(key), {
      algorithms: ['HS256'],
      typ: types[signer],
      issuer,
      audience,
      maxTokenAge: LIFE_SECONDS,
      clockTolerance: CLOCK_TOLERANCE_SECONDS,
    });
    return payload;
  } catch (cause) {
    throw new DataPortalError('login', refusal(cause), { cause });
  }
}
