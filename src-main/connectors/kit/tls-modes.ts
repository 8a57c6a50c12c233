/** Reads the vendors' words for encryption into the `tls` field. */
import { z } from 'zod';
import { DataPortalError } from '../../../src-shared/errors.ts';

const OFF = /^(off|false|no|none|0|optional|disabled?)$/i;
const ON = /^(|on|true|yes|1|ssl|mandatory|required?|prefer(red)?|verify[-_]?(ca|full|identity)?)$/i;

/**
 * libpq's `sslmode` and MySQL's `ssl-mode`, which agree. "allow" asks for less than it gets.
 * https://www.postgresql.org/docs/current/libpq-ssl.html#LIBPQ-SSL-PROTECTION
 */
const SSL_MODES: [RegExp, string][] = [
  [/^(allow|prefer(red)?)$/i, 'prefer'],
  [/^required?$/i, 'unverified'],
  [/^verify[-_]?ca$/i, 'verify-ca'],
];

export function isOn(word: string): boolean {
  return ON.test(word);
}

function choicesOf({ shape }: z.ZodObject): unknown[] {
  const field: unknown = shape.tls;
  const inner = field instanceof z.ZodDefault ? field.unwrap() : field;
  return inner instanceof z.ZodEnum ? inner.options : [];
}

/** The names that a URL's options or a connection string's keys may have. `sslMode` is read by `settleTls`. */
export function optionNames(fields: z.ZodObject): string[] {
  return [...Object.keys(fields.shape), ...(choicesOf(fields).includes('prefer') ? ['sslMode'] : [])];
}

/** Gives `tls` one of the connector's choices. Outside `sslMode`, whatever asks for encryption gets a verified one. */
export function settleTls(
  { sslMode, ...settings }: Record<string, string>,
  fields: z.ZodObject,
): Record<string, string> {
  const choiceFor = (word: string): string => {
    const lower = word.toLowerCase();
    return choicesOf(fields).includes(lower) ? lower : OFF.test(word) ? 'off' : isOn(word) ? 'verify' : lower;
  };
  if (settings.tls !== undefined) settings.tls = choiceFor(settings.tls);
  if (sslMode === undefined) return settings;
  if (settings.tls !== undefined) throw new DataPortalError('usage', 'Give either tls or sslmode, not both.');
  const mode = SSL_MODES.find(([words]) => words.test(sslMode))?.[1] ?? choiceFor(sslMode);
  if (settings.caFile === 'system') {
    delete settings.caFile;
    return { ...settings, tls: 'verify' };
  }
  return { ...settings, tls: mode === 'unverified' && settings.caFile !== undefined ? 'verify-ca' : mode };
}
