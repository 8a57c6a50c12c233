// The settings that follow a location as `name=value`: how they are declared, read and written.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { z } from 'zod';
import type { Endpoint, FieldMeta } from '../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { field } from './server-fields.ts';

/** Settings are text, so this checks a number without turning it into one. */
export function wholeNumber(least: number, most: number): z.ZodString {
  return z
    .string()
    .trim()
    .refine((text) => /^\d+$/.test(text) && +text >= least && +text <= most, `give a number from ${least} to ${most}`);
}

/** A source's setting that the window shows under Advanced. */
export function option<Schema extends z.ZodType>(schema: Schema, meta: FieldMeta): Schema {
  return field(schema, { role: 'source', advanced: true, harmless: true, ...meta });
}

/** A setting by its name in any letter case, with or without dashes, and its value in the field's own type. */
export function readSetting(fields: z.ZodObject, given: string, value: string): [string, string | boolean] {
  const names = Object.keys(fields.shape);
  const name = names.find((each) => each.toLowerCase() === given.toLowerCase().replace(/[-_]/g, ''));
  if (!name) throw new DataPortalError('usage', `The setting "${given}" is unknown. Use: ${names.join(', ')}.`);
  if (!z.safeParse(fields.shape[name] as z.ZodType, true).success) return [name, value];
  if (/^(|true|yes|on|1|false|no|off|0)$/i.test(value)) return [name, /^(|true|yes|on|1)$/i.test(value)];
  throw new DataPortalError('usage', `The setting "${name}" is true or false.`);
}

/** Reads `name=value&name=value`. A plus sign stays one, and so does a percent sign that escapes nothing. */
export function readSettings(fields: z.ZodObject, query: string): Endpoint['settings'] {
  const pairs = [...new URLSearchParams(query.replaceAll('+', '%2B'))];
  return Object.fromEntries(pairs.map(([name, value]) => readSetting(fields, name, value)));
}

/** Parts `where?name=value`. A question mark that no setting follows is part of `where`. */
export function splitSettings(location: string, fields: z.ZodObject): [where: string, Endpoint['settings']] {
  const mark = location.search(/\?[\w-]+(=|&|$)/);
  return mark < 0 ? [location, {}] : [location.slice(0, mark), readSettings(fields, location.slice(mark + 1))];
}

/** The path that stands for the command line's standard input or output. */
export const STANDARD_STREAM = '-';

/** `-`, `-?setting=value`, or either after `scheme://`. */
export const namesStream = (location: string): boolean => /^\s*([a-z]+:\/\/)?-(\?|\s*$)/i.test(location);

/** Reads `path`, `path?setting=value` or the same after `scheme://`. */
export function parseFileLocation(location: string, fields: z.ZodObject, name = 'path'): Endpoint['settings'] {
  const whole = location.replace(/^[a-z]{2,}:\/\//i, '');
  const [path, settings] = existsSync(whole) ? [whole, {}] : splitSettings(whole, fields);
  return { ...settings, [name]: resolve(path) };
}

/** The settings that differ from their defaults, as `?name=value`. It leaves out secrets and `except`. */
export function formatSettings(fields: z.ZodObject, settings: Record<string, unknown>, except: string[]): string {
  const pairs = Object.entries(fields.shape as Record<string, z.ZodType>).flatMap(([name, schema]) => {
    const { secret } = schema.meta() ?? {};
    const value = settings[name] as string | boolean | undefined;
    if (secret || except.includes(name) || value === schema.safeParse(undefined).data) return [];
    return `${name}=${String(value).replace(/[%&\n]/g, encodeURIComponent)}`;
  });
  return pairs.length > 0 ? `?${pairs.join('&')}` : '';
}
