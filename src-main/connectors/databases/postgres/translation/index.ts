/** PostgreSQL's two sides of a translation. */
import type { Table } from '../../../../../src-shared/schema.ts';
import type { Batch } from '../../../../engine/source.ts';
import type { SqlReader, SqlWriter } from '../../../../engine/translation/contract.ts';
import { STAGING_PREFIX } from '../../../kit/sql/staging.ts';
import { type RowsOf, openReader } from '../../../kit/translation/reader.ts';
import { type RunProof, openWriter } from '../../../kit/translation/writer.ts';
import { selectList } from '../dialect.ts';
import { type PgSession, copyRows } from '../session.ts';
import type { Workers } from '../workers.ts';
import { type Locale, grammarOf } from './grammar.ts';
import { onUpdate } from './on-update.ts';
import { spellingOf } from './spelling.ts';

/** Older servers lack the column that names a database's locale provider. */
const LOCALE = `
  SELECT CASE coalesce(to_jsonb(d) ->> 'datlocprovider', 'c') WHEN 'c' THEN datcollate::text WHEN 'b' THEN 'C' ELSE '' END AS "order",
    coalesce(to_jsonb(d) ->> 'datlocale', to_jsonb(d) ->> 'daticulocale', datctype::text) AS letters,
    getdatabaseencoding() = 'UTF8' AS "isUtf8",
    (SELECT coalesce(json_object_agg(name, labels), '{}') FROM (
      SELECT enumtypid::regtype::text AS name, json_agg(enumlabel ORDER BY enumsortorder) AS labels FROM pg_enum GROUP BY enumtypid) e) AS enums,
    ARRAY(SELECT oid::regtype::text FROM pg_type WHERE typbasetype IN ('text'::regtype, 'varchar'::regtype)) AS "textDomains",
    ARRAY(SELECT collname::text FROM pg_collation WHERE NOT collisdeterministic) AS loose,
    (SELECT collname::text FROM pg_collation, unnest('{pg_c_utf8, C.utf8, C.UTF-8, en_US.utf8}'::name[]) WITH ORDINALITY known(name, rank)
      WHERE collname = name AND collencoding IN (-1, encoding) AND getdatabaseencoding() = 'UTF8' ORDER BY rank LIMIT 1) AS unicode
  FROM pg_database d WHERE datname = current_database()`;

type LocaleRow = Locale & { unicode: string | null };

/** `before` and `after` enclose the query so that neither its time limit nor its failure outlasts it. */
function runner({ sessions, pool }: Workers, before: () => string[], after: string): RunProof {
  return (columns, sql, deadline) =>
    pool.stream(async function* (session): AsyncGenerator<Batch> {
      try {
        await session.run(
          before(),
          `SET LOCAL statement_timeout = ${Math.max(1, Math.ceil(deadline - Date.now()) + 50)}`,
        );
        yield* copyRows(sessions, session, `SELECT ${selectList(columns)} FROM (${sql}) proof`);
      } finally {
        if (!session.closed) await session.run(after);
      }
    });
}

/** `control` must have only pg_catalog on its search path. The pool's sessions are inside the snapshot. */
export async function readerOf(control: PgSession, workers: Workers, rowsOf: RowsOf): Promise<SqlReader> {
  return openReader({
    grammar: grammarOf(await control.row<Locale>(LOCALE)),
    dialect: workers.dialect,
    rowsOf,
    nowSql: 'CURRENT_TIMESTAMP',
    run: runner(workers, () => ['SAVEPOINT proof'], 'ROLLBACK TO proof; RELEASE proof'),
  });
}

/** `control` is absent while the database does not exist. */
export async function writerOf(
  control: PgSession | undefined,
  workers: Workers,
  staged: (table: Table) => string,
): Promise<SqlWriter> {
  const locale = await control?.row<LocaleRow>(LOCALE);
  const letters = { areAscii: /^(C|POSIX)$/.test(locale?.letters ?? ''), collation: locale?.unicode ?? undefined };
  const [analysed, waiting] = [new Set<string>(), [] as string[]];
  return openWriter({
    spelling: spellingOf(workers.dialect, letters),
    formula: (generatedSql, { nullable }) => ({ generatedSql, nullable }),
    onUpdate: (table, columns) => onUpdate(workers.dialect, table, columns),
    staged(table, { isJoined }) {
      const sql = staged(table);
      // Without statistics, a join of new tables may get a hopeless plan.
      if (isJoined && sql.includes(STAGING_PREFIX) && sql.startsWith('"') && !analysed.has(sql))
        waiting.push(`ANALYZE ${sql}`);
      if (isJoined) analysed.add(sql);
      return sql;
    },
    run: runner(workers, () => [...waiting.splice(0).flatMap((analyse) => [analyse, 'COMMIT']), 'BEGIN'], 'ROLLBACK'),
  });
}
