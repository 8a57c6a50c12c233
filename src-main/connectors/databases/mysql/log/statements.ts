/** What a statement in the binary log means for the tables that are followed. */
import { mentionOf } from '../../../../engine/names.ts';

export type Meaning =
  | { kind: 'begin' | 'commit' | 'harmless' }
  /** Part or all of the transaction's logged rows were undone. */
  | { kind: 'rollback'; ends: boolean }
  | { kind: 'xa'; verb: string; id: string }
  /** It changes only tables that `text` names. */
  | { kind: 'definition'; text: string; reason: string }
  /** It defines a view, a routine or a trigger, and changes no rows. */
  | { kind: 'object'; text: string }
  /** It may change any table, through a trigger, a view or a function. */
  | { kind: 'other' };

/** Comments, but for the text of those that the server runs. */
const LEADING = /^(?:\s|\/\*M?!\d*|\/\*[^]*?\*\/|(?:#|--\s)[^\n]*\n)*/;
const HARMLESS =
  /^(GRANT|REVOKE|FLUSH|ANALYZE|OPTIMIZE|SAVEPOINT|RELEASE|(UN)?INSTALL|SET\s+(PASSWORD|DEFAULT\s+ROLE)|(CREATE|ALTER|DROP|RENAME)\s+(OR\s+REPLACE\s+)?(USER|ROLE)|DROP\s+(\/\*!\d+\s+)?TEMPORARY)\b/i;
const OF_OBJECT =
  /^(CREATE|ALTER|DROP)\s+(OR\s+REPLACE\s+)?(ALGORITHM|DEFINER|SQL\s+SECURITY|VIEW|TRIGGER|PROCEDURE|FUNCTION|EVENT|PACKAGE)\b/i;

export function meaningOf(statement: string): Meaning {
  if (statement === 'BEGIN') return { kind: 'begin' };
  if (statement === 'COMMIT') return { kind: 'commit' };
  const text = statement.replace(LEADING, '');
  if (/^ROLLBACK\b/i.test(text)) return { kind: 'rollback', ends: !/^ROLLBACK\s+TO\b/i.test(text) };
  const [, verb, id = ''] = /^XA (\w+) (\S+)/.exec(text) ?? [];
  if (verb) return { kind: 'xa', verb, id };
  if (HARMLESS.test(text)) return { kind: 'harmless' };
  if (OF_OBJECT.test(text)) return { kind: 'object', text };
  if (/^TRUNCATE\b/i.test(text)) return { kind: 'definition', text, reason: 'it was truncated' };
  const isNewTable = /^CREATE\s+(OR\s+REPLACE\s+)?(TEMPORARY\s+)?TABLE\b/i.test(text);
  // A new table's foreign keys name their parents, which stay as they are.
  const own = isNewTable ? text.replace(/\b(REFERENCES|LIKE)\s+[^\s(]+/gi, '') : text;
  const isDefinition = /^(ALTER|CREATE|DROP|RENAME|REPAIR)\b/i.test(text) && !(isNewTable && /\sSELECT\s/i.test(text));
  return isDefinition ? { kind: 'definition', text: own, reason: 'its structure changed' } : { kind: 'other' };
}

/** A statement is logged in its client's character set, so any character that did not decode may be part of a name. */
export function mayName(text: string, name: string): boolean {
  const isGarbled = text.includes('\ufffd') && /[^ -~]/.test(name);
  return isGarbled || mentionOf(name).test(text);
}
