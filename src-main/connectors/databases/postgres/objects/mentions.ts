/**
 * The catalog does not record what a routine's body uses, since the server reads the body only when it runs it. So any
 * word of the body counts as the name of something that it may use.
 */
import { isRoutine } from './kinds.ts';

const WORD = /[\p{L}\p{N}_]+/gu;

/** Tells whether the body of a routine may name something. Any other object names nothing that the catalog lacks. */
export function mentionsOf(object: { kind: string; sql: string }): (name: string) => boolean {
  if (!isRoutine(object)) return () => false;
  // The first line has the routine's own name and its arguments.
  const body = object.sql.slice(object.sql.indexOf('\n') + 1).toLowerCase();
  const words = new Set(body.match(WORD));
  return (name) => words.has(name.toLowerCase()) || (/[^\p{L}\p{N}_]/u.test(name) && body.includes(name.toLowerCase()));
}
