import type { Note } from '../../../../src-shared/report.ts';
import { refuseLostAdditions } from '../../../engine/lost-additions.ts';
import { subjectOf } from '../../../engine/parts.ts';
import { keysOf } from './ddl.ts';
import { firstRowSql } from './dialect.ts';
import { fragment } from './guard.ts';
import { duplicatesSql, orphansSql, unvalidated } from './keys.ts';
import type { StagedTable } from './staged-table.ts';
import type { SwapScript } from './swap-script.ts';

/**
 * Where constraints are only built once the swap is decided, it is too late then to stop for one that users had added.
 * So the staged rows are tested against those beforehand.
 */
export async function checkAdditions(script: SwapScript, staged: StagedTable): Promise<void> {
  const { vendor, session } = script;
  const { request, sql, linked, holdsConstraints, built } = staged;
  const { dialect } = vendor;
  const { table, additions = [] } = request;
  const notes: Note[] = [];
  for (const part of vendor.compiler.lacksIndexes ? [] : additions) {
    const { kind, name } = part;
    const key = keysOf(table).find((each) =>
      each.isPrimary ? kind === 'primary-key' : kind === 'index' && each.name === name,
    );
    const reference = table.foreignKeys.find(
      (each) => kind === 'foreign-key' && each.name === name && !linked.has(each),
    );
    const check = table.checks.find((each) => kind === 'check' && each.name === name && !holdsConstraints);
    const columns =
      key?.unique && !built.some((each) => each.key.name === key.name) ? key.columns.map((column) => column.name) : [];
    const query =
      (columns.length > 0 && firstRowSql(dialect, duplicatesSql(dialect, sql, columns))) ||
      (reference && orphansSql(dialect, reference, sql, script.future(reference.parent))) ||
      (check && `SELECT count(*) FROM ${sql} WHERE NOT (${fragment(check.sql, dialect.syntax)})`);
    if (query && Number((await session.rows(query))[0]?.[0]) > 0) notes.push(unvalidated(subjectOf(part), table));
  }
  refuseLostAdditions(request, notes);
}
