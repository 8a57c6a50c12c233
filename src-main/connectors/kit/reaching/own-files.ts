/** The files in which users keep their vendors' connection settings. */
import { readFileSync } from 'node:fs';
import { DataPortalError } from '../../../../src-shared/errors.ts';

/** A file's lines. One that does not exist has none. */
export function linesOfFile(path: string): string[] {
  try {
    return readFileSync(path, 'utf8').split(/\r?\n/);
  } catch (cause) {
    if (['ENOENT', 'ENOTDIR'].includes((cause as NodeJS.ErrnoException).code ?? '')) return [];
    throw new DataPortalError('privilege', `The file ${path} cannot be read.`, { cause });
  }
}

/** The `name=value` lines under some `[group]` headings, in order. A name by itself has an empty value. */
export function entriesUnder(lines: string[], isWanted: (group: string) => boolean): [string, string][] | undefined {
  let [entries, isInside]: [[string, string][] | undefined, boolean] = [undefined, false];
  for (const line of lines.map((each) => each.trim())) {
    const group = /^\[([^\]]*)\]/.exec(line)?.[1];
    const [, name, value = ''] = /^([\w-]+)\s*(?:=\s*(.*)|#.*)?$/s.exec(line) ?? [];
    if (group !== undefined) isInside = isWanted(group);
    if (isInside) (entries ??= []).push(...(name === undefined ? [] : [[name, value] as [string, string]]));
  }
  return entries;
}
