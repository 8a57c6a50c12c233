/** Pieces of DDL that vendors put together alike. */
import type { Column } from '../../../../src-shared/schema.ts';

/** Joins the clauses that apply with spaces. */
export function joinClauses(...clauses: (string | false | undefined)[]): string {
  return clauses.filter(Boolean).join(' ');
}

/** What an existing column needs: `retype` if it gets another type, and `admitNull` if it is to take NULL. */
export function columnChanges(
  column: Column,
  was: Column,
  retype: () => string,
  admitNull = 'DROP NOT NULL',
): string[] {
  return [column.native === was.native ? [] : retype(), column.nullable === was.nullable ? [] : admitNull].flat();
}
