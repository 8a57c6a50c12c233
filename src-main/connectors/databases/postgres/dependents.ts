/** What hangs on the tables that a commit replaces. PostgreSQL binds it all by id, so renaming leaves it behind. */
import { DataPortalError, toFailure } from '../../../../src-shared/errors.ts';
import { advised, remedy } from '../../../../src-shared/remedies.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { nameList } from '../../../../src-shared/wording.ts';
import { groupBy } from '../../kit/sql/group.ts';
import { refusalOf } from '../../kit/sql/vendor.ts';
import { viewsInTheWay } from '../../kit/sql/views.ts';
import { ATTACHMENTS, type Attachment } from './attachments.ts';
import { attempt } from './attempts.ts';
import { asUser } from './dialect.ts';
import { restorable } from './restorable.ts';
import type { PgSession } from './session.ts';

interface View {
  oid: number;
  name: string;
  kind: 'VIEW' | 'MATERIALIZED VIEW';
  owner: string;
  /** From `WITH (options)` to the end of the query. */
  definition: string;
  populated: boolean;
  uses: number[];
}

/** The views on the tables $1, the views $2, and those on any of them. Each comes after those that it uses. */
const VIEWS = `
  WITH RECURSIVE edge AS (
    SELECT DISTINCT ev_class AS view, coalesce(owner.refobjid, d.refobjid) AS used FROM pg_rewrite r
    JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid AND d.refclassid = 'pg_class'::regclass
    -- A sequence counts as the table that owns it.
    LEFT JOIN pg_depend owner ON (owner.classid, owner.objid, owner.refclassid) = (d.refclassid, d.refobjid, d.refclassid)
      AND owner.deptype IN ('a', 'i') AND owner.objid IN (SELECT seqrelid FROM pg_sequence)
    WHERE rulename = '_RETURN' AND ev_class <> d.refobjid
  ), found(oid, depth) AS (
    SELECT unnest($1::oid[]), 0 UNION SELECT unnest($2::oid[]), 1 UNION SELECT view, depth + 1 FROM found JOIN edge ON used = oid WHERE depth < 100
  )
  SELECT c.oid, c.oid::regclass::text AS name, relowner::regrole::text AS owner, relispopulated AS populated,
    CASE relkind WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'VIEW' END AS kind,
    concat('WITH (' || array_to_string(reloptions, ', ') || ')', ' AS ', rtrim(pg_get_viewdef(c.oid), ';')) AS definition,
    ARRAY(SELECT used FROM edge WHERE view = c.oid) AS uses
  FROM (SELECT oid, max(depth) AS depth FROM found GROUP BY oid) f JOIN pg_class c USING (oid) WHERE depth > 0 ORDER BY depth`;

const STILL_BOUND = `
  WITH old AS (
    SELECT 'pg_class'::regclass AS class, unnest($1::oid[]) AS oid
    UNION ALL SELECT 'pg_type'::regclass, unnest(ARRAY[oid, typarray]) FROM pg_type WHERE typrelid = ANY($1)
    UNION ALL SELECT classid, objid FROM pg_depend WHERE refobjid = ANY($1) AND refclassid = 'pg_class'::regclass AND deptype IN ('a', 'i')
  )
  SELECT DISTINCT pg_describe_object(classid, objid, 0) AS name FROM pg_depend JOIN old ON class = refclassid AND oid = refobjid
  WHERE deptype = 'n' AND NOT EXISTS (SELECT FROM old own WHERE own.class = classid AND own.oid = objid)
  UNION SELECT 'publication ' || pubname FROM pg_publication p JOIN pg_publication_rel ON prpubid = p.oid WHERE prrelid = ANY($1)
  UNION SELECT 'table ' || inhparent::regclass::text FROM pg_inherits WHERE inhrelid = ANY($1) AND inhparent <> ALL($1)`;

const KEEP_THE_TABLE = remedy('keep the table and replace only its rows', { option: 'mode', value: 'replace-rows' });

/** The views that the swap deals with as objects. */
export interface ObjectViews {
  /** They are dropped before the tables change. */
  dropped: number[];
  /** They follow the source, and are not carried over. */
  handled: number[];
}

export class Dependents {
  private constructor(
    private readonly session: PgSession,
    private readonly views: View[],
    private readonly dropped: Set<number>,
    readonly attachmentsOf: (oid: number) => Attachment[],
  ) {}

  /** Locks the views on some tables, the outermost first as their readers do, and then the tables. */
  static async lock(
    session: PgSession,
    tables: { oid: number; sql: string }[],
    objects: ObjectViews,
  ): Promise<Dependents> {
    const dropped = new Set(objects.dropped);
    if (tables.length + dropped.size === 0) return new Dependents(session, [], dropped, () => []);
    const oids = tables.map(({ oid }) => oid);
    const views = await session.rows<View>(VIEWS, oids, objects.dropped);
    // LOCK on a view would lock every table in it. Giving a view its own owner locks only the view.
    const direct = views.filter(({ oid, uses }) => dropped.has(oid) || uses.some((used) => oids.includes(used)));
    await session.run(
      direct.toReversed().map(({ kind, name, owner }) => `ALTER ${kind} ${name} OWNER TO ${owner}`),
      tables.length > 0 ? `LOCK ${tables.map(({ sql }) => `ONLY ${sql}`).join(', ')}` : [],
    );
    const attachments = await session.rows<Attachment>(ATTACHMENTS, [...oids, ...views.map(({ oid }) => oid)]);
    const others = views.flatMap((view) =>
      objects.handled.includes(view.oid) ? [] : { ...view, definition: restorable(view.definition) },
    );
    const attachmentsOf = groupBy(attachments, ({ oid }) => oid);
    return new Dependents(session, others, dropped, attachmentsOf);
  }

  /** Points views at the new tables. One whose columns change type, or that stores its rows, is made anew. */
  async rebindViews(replaced: number[], dropped: number[], mayDrop: boolean): Promise<Note[]> {
    const { session } = this;
    const [moved, gone, remade] = [new Set(replaced), new Set(dropped), new Set(this.dropped)];
    for (const view of this.views) {
      const { oid, kind, name, definition, uses } = view;
      if (uses.some((used) => gone.has(used))) gone.add(oid);
      else if (remade.has(oid) || uses.some((used) => remade.has(used))) remade.add(oid);
      else if (!uses.some((used) => moved.has(used))) continue;
      else if (kind !== 'VIEW' || (await attempt(session, `CREATE OR REPLACE VIEW ${name} ${definition}`)))
        remade.add(oid);
    }
    const lost = this.views.filter(({ oid }) => gone.has(oid)).map(({ name }) => name);
    const notes = viewsInTheWay(lost, mayDrop);
    await this.dropViews((oid) => (gone.has(oid) || remade.has(oid)) && !this.dropped.has(oid));
    const toMake = this.views.filter(({ oid }) => remade.has(oid) && !gone.has(oid));
    for (const { oid, kind, name, definition, populated, owner } of toMake) {
      // A refresh runs the query with its owner's rights, which creating it with rows would not.
      const make =
        kind === 'VIEW'
          ? [`CREATE VIEW ${name} ${definition}`]
          : [`CREATE ${kind} ${name} ${definition} WITH NO DATA`, `ALTER ${kind} ${name} OWNER TO ${owner}`];
      const fill = kind !== 'VIEW' && populated ? asUser(`REFRESH ${kind} ${name}`) : [];
      await this.restore(`view ${name}`, [...make, ...this.attachmentsOf(oid).map(({ sql }) => sql), ...fill]);
    }
    return notes;
  }

  async restore(what: string, statements: string[]): Promise<void> {
    const refusal = await refusalOf(this.session.run(statements));
    if (!refusal) return;
    const message = advised`The destination's ${what} cannot be carried over to the new tables, so nothing was changed. ${toFailure(refusal).message} Change or drop it, or ${KEEP_THE_TABLE}.`;
    throw new DataPortalError('constraint', message, { cause: refusal });
  }

  async refuseLeftovers(oids: number[]): Promise<void> {
    const names = oids.length > 0 ? await this.session.column(STILL_BOUND, oids) : [];
    if (names.length === 0) return;
    const message = advised`In the destination, ${nameList(names)} would stay bound to a table that the run replaces, so nothing was changed. Remove that, or ${KEEP_THE_TABLE}.`;
    throw new DataPortalError('constraint', message);
  }

  private dropViews(isChosen: (oid: number) => boolean): Promise<void> {
    const chosen = this.views.filter(({ oid }) => isChosen(oid));
    return this.session.run(chosen.toReversed().map(({ kind, name }) => `DROP ${kind} ${name}`));
  }
}
