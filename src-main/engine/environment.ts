import { DataPortalError } from '../../src-shared/errors.ts';

/** A span that an environment variable gives in seconds, in milliseconds. */
export function millisecondsFrom(variable: string, defaultSeconds: number): number {
  const seconds = Number(process.env[variable] || defaultSeconds);
  if (seconds > 0 && seconds <= 86_400) return seconds * 1000;
  throw new DataPortalError('usage', `${variable} must be a number of seconds above 0 and up to 86400.`);
}
