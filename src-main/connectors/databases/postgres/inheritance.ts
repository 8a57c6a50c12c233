/** Inheritance between a table that the swap sets aside and one that stays. */
import { type TableRef, tableKey, tableLabel } from '../../../../src-shared/schema.ts';
import type { Ledger } from '../../../engine/ledger.ts';
import { partId } from '../../../engine/parts.ts';
import type { RelationRow } from './catalog-queries.ts';
import type { PgSession } from './session.ts';

interface Link {
  heir: number;
  parent: number;
  untie: string;
  tie: string;
}

const LINKS = `
  SELECT inhrelid AS heir, inhparent AS parent, format('ALTER TABLE %s NO INHERIT %s', inhrelid::regclass, inhparent::regclass) AS untie,
    format('ALTER TABLE %s INHERIT %s', inhrelid::regclass, inhparent::regclass) AS tie
  FROM pg_inherits WHERE (inhrelid = ANY($1::oid[])) <> (inhparent = ANY($1::oid[])) ORDER BY inhrelid, inhseqno`;

/**
 * Frees the old tables of their parents, and of the heirs that a run gave them. Gives the statements that tie those
 * heirs to the new tables. An heir that someone else made stays bound, which stops the run.
 */
export async function untieInheritance(
  session: PgSession,
  old: RelationRow[],
  ledger: Ledger,
  refOf: (oid: number) => TableRef,
): Promise<string[]> {
  const oids = old.filter(({ inherits }) => inherits).map(({ oid }) => oid);
  if (oids.length === 0) return [];
  const isCopied = ({ heir, parent }: Link): boolean => {
    const part = partId({ kind: 'parent', name: tableLabel(refOf(parent)) });
    return ledger.some(({ table, parts = {} }) => tableKey(table) === tableKey(refOf(heir)) && part in parts);
  };
  const links = (await session.rows<Link>(LINKS, oids)).filter((link) => oids.includes(link.heir) || isCopied(link));
  await session.run(links.map(({ untie }) => untie));
  return links.filter(({ heir }) => !oids.includes(heir)).map(({ tie }) => tie);
}
