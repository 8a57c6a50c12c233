/** The two numbers in a file's header by which a program knows its own files, and the version of their schema. */
import type { Database } from 'better-sqlite3';
import type { Note } from '../../../../src-shared/report.ts';

const NAMES = ['user_version', 'application_id'];

/** Those that are set. */
export function readProperties(db: Database): Record<string, number> {
  const entries = NAMES.map((name) => [name, Number(db.pragma(`main.${name}`, { simple: true }))] as const);
  return Object.fromEntries(entries.filter(([, value]) => value !== 0));
}

/** `isShared` says that the file has tables from elsewhere, whose program may rely on a number that is set. */
export function writeProperties(db: Database, wanted: Record<string, number>, isShared: boolean): Note[] {
  const present = readProperties(db);
  return NAMES.flatMap((name): Note[] => {
    const [from, to] = [wanted[name], present[name]];
    if (from === to) return [];
    if (isShared && to !== undefined) {
      const message = `The destination has other tables too, so it keeps its ${name} of ${to}. The source's is ${from}.`;
      return from === undefined ? [] : [{ kind: 'not-carried', message }];
    }
    db.pragma(`main.${name} = ${from ?? 0}`);
    return [];
  });
}
