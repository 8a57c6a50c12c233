import type { Column, Index } from '../../../../src-shared/schema.ts';
import { columnChanges, joinClauses } from '../../kit/sql/clauses.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { fragment } from '../../kit/sql/guard.ts';
import { indexParts } from '../../kit/sql/keys.ts';
import { identitySql } from './counters.ts';
import { dialect, syntax } from './dialect.ts';

const checked = (sql: string): string => fragment(sql, syntax);

function defaultSql({ default: value, defaultSql: sql, type }: Column): string | undefined {
  if (sql !== undefined) return checked(sql);
  if (value?.kind === 'value') return dialect.literal(value.value, type);
  if (value?.kind !== 'now') return undefined;
  // No point in time becomes a CLOB by itself, and other text would follow each session's format.
  if (type.kind === 'text') return "TO_CHAR(LOCALTIMESTAMP, 'YYYY-MM-DD HH24:MI:SS')";
  return type.kind === 'date' ? 'TRUNC(SYSDATE)' : type.kind === 'instant' ? 'CURRENT_TIMESTAMP' : 'LOCALTIMESTAMP';
}

/** A counter takes the copied values at first, whatever its kind. */
export function columnSql(column: Column): string {
  const { name, native, nullable, counter, generatedSql } = column;
  const fallback = defaultSql(column);
  const filling =
    generatedSql !== undefined
      ? `GENERATED ALWAYS AS (${checked(generatedSql)})`
      : counter
        ? identitySql('BY DEFAULT', BigInt(counter.next), counter.step ?? 1)
        : fallback && `DEFAULT ${fallback}`;
  return joinClauses(`${doubleQuoted(name)} ${checked(native)}`, filling, !nullable && 'NOT NULL');
}

/** Oracle refuses to be told what a column is already. */
export function alterSql(table: string, column: Column, was: Column): string[] {
  const changes = columnChanges(column, was, () => checked(column.native), 'NULL');
  return changes.map((change) => `ALTER TABLE ${table} MODIFY (${doubleQuoted(column.name)} ${change})`);
}

export function createIndexSql(table: string, name: string, index: Index): string {
  const [, bitmap = '', parts] = /^(BITMAP )?(.*)$/s.exec(index.sql ?? `(${indexParts(dialect, index)})`) ?? [];
  return `CREATE ${index.unique ? 'UNIQUE ' : bitmap}INDEX ${name} ON ${table} ${checked(parts ?? '')}`;
}
