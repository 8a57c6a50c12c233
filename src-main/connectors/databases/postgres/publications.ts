/**
 * A publication of all tables, or of a schema, sends its subscribers the rows of every logged table. A subscriber that
 * lacks such a table stops replicating altogether. So staging and the ledger are written while they are unlogged:
 * making a table logged afterwards sends nothing. https://www.postgresql.org/docs/current/logical-replication.html
 */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { advised, remedy } from '../../../../src-shared/remedies.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { type TableRef, tableLabel } from '../../../../src-shared/schema.ts';
import { nameList } from '../../../../src-shared/wording.ts';
import { LEDGER_TABLE } from '../../../engine/ledger.ts';
import { groupBy } from '../../kit/sql/group.ts';
import { refuseToDrop } from '../../kit/sql/views.ts';
import type { PgSession } from './session.ts';

interface PublicationRow {
  name: string;
  /** Of a publication that takes in new tables by itself: its schema, or null for all. */
  schema: string | null;
  /** Otherwise, one of its tables. */
  table: number | null;
}

/** Versions before 15 have no publications of a schema. */
const PUBLICATIONS = `
  SELECT pubname AS name, NULL::name AS schema, NULL::oid AS table FROM pg_publication WHERE puballtables
  UNION ALL SELECT pubname, nspname, NULL FROM pg_publication p
    JOIN pg_depend own ON own.refclassid = 'pg_publication'::regclass AND own.refobjid = p.oid AND own.classid = to_regclass('pg_publication_namespace')
    JOIN pg_depend link ON (link.classid, link.objid) = (own.classid, own.objid) AND link.refclassid = 'pg_namespace'::regclass
    JOIN pg_namespace n ON n.oid = link.refobjid
  UNION ALL SELECT pubname, NULL, coalesce(pg_partition_root(prrelid)::oid, prrelid) FROM pg_publication p JOIN pg_publication_rel ON prpubid = p.oid`;

export class Publications {
  private readonly ofTable: (oid: number | null) => PublicationRow[];

  constructor(
    private readonly defaultSchema: string,
    rows: PublicationRow[] = [],
  ) {
    this.ofTable = groupBy(rows, ({ table }) => table);
  }

  static async read(session: PgSession, defaultSchema: string): Promise<Publications> {
    return new Publications(defaultSchema, await session.rows<PublicationRow>(PUBLICATIONS));
  }

  /** Whether a new table of this name is published. */
  covers(table: TableRef): boolean {
    return this.covering(table).length > 0;
  }

  /** Subscribers would keep the old rows, since a swap sends them nothing. */
  refuseToReplace(table: TableRef, oid: number): void {
    const names = [...this.covering(table), ...this.ofTable(oid)].map(({ name }) => name);
    refuseToDrop(table, 'the subscribers of a publication would keep its old rows', names);
  }

  /** Only its owner can make the ledger unlogged. `oid` is the ledger's. */
  async requireLedger(session: PgSession, ledger: TableRef, oid: number): Promise<void> {
    if (!this.covers(ledger)) return;
    const sql =
      "SELECT relowner::regrole::text AS owner FROM pg_class WHERE oid = $1 AND NOT pg_has_role(relowner, 'USAGE')";
    const [other] = await session.rows<{ owner: string }>(sql, oid);
    if (!other) return;
    const message = `A publication covers the table ${LEDGER_TABLE}, and only its owner can keep its rows from the subscribers, so nothing was changed. Make this login a member of ${other.owner}.`;
    throw new DataPortalError('privilege', message);
  }

  notesOnNew(tables: TableRef[]): Note[] {
    const labels = tables.filter((table) => this.covers(table)).map(tableLabel);
    const advice = advised`The new tables ${nameList(labels)} are in a publication. A subscriber gets their rows once it has the tables and runs ALTER SUBSCRIPTION … REFRESH PUBLICATION. Do that before the next load, and from then on ${remedy('replace only their rows', { option: 'mode', value: 'replace-rows' })}.`;
    return labels.length > 0 ? [{ kind: 'caution', ...advice }] : [];
  }

  private covering({ schema = this.defaultSchema }: TableRef): PublicationRow[] {
    return this.ofTable(null).filter((row) => row.schema === null || row.schema === schema);
  }
}
