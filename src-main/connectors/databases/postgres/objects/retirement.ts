/**
 * Takes objects out of the way in the swap. Most are only renamed at first, since the old tables still use them, and
 * since a table that stays needs both the old and the new type to convert a column. They are dropped at the end.
 */
import { DataPortalError } from '../../../../../src-shared/errors.ts';
import { advised, remedy } from '../../../../../src-shared/remedies.ts';
import { nameList } from '../../../../../src-shared/wording.ts';
import { type Dialect, doubleQuoted } from '../../../kit/sql/dialect.ts';
import type { StagingNames } from '../../../kit/sql/staging.ts';
import { GRANTEE } from '../attachments.ts';
import { attempt } from '../attempts.ts';
import { asUser } from '../dialect.ts';
import { type GrownEnum, addLabelsSql, grownEnum } from '../enums.ts';
import type { PgSession } from '../session.ts';
import { type CatalogObject, Graph, STANDARD_SCHEMA_COMMENT, isTable } from './graph.ts';
import { isType } from './kinds.ts';
import { ObjectReader } from './listing.ts';
import { dropSql, targetOf } from './statements.ts';
import { type Work, isDroppedAtOnce } from './work.ts';

const WITH_ARRAYS = '(SELECT unnest(ARRAY[oid, typarray]) FROM pg_type WHERE oid = ANY($1::oid[]))';

/** For the tables $2 that use the objects $1, what to run before and after those give up their names. */
const CONVERSIONS = `
  WITH used AS (SELECT classid, objid FROM pg_depend WHERE deptype = 'n' AND (refobjid = ANY($1::oid[]) OR refobjid IN ${WITH_ARRAYS}))
  SELECT 0 AS place, NULL AS before, format('ALTER TABLE %s %s', attrelid::regclass, string_agg(format('ALTER %1$I TYPE %2$s USING %1$I::text::%2$s',
      attname, format_type(atttypid, NULL)), ', ')) AS after
    FROM pg_attribute WHERE attrelid = ANY($2::oid[]) AND atttypid IN ${WITH_ARRAYS} AND attinhcount = 0 GROUP BY attrelid
  UNION ALL SELECT 1, format('ALTER TABLE ONLY %s ALTER %I DROP DEFAULT', adrelid::regclass, attname),
      format('ALTER TABLE ONLY %s ALTER %I SET DEFAULT %s', adrelid::regclass, attname, pg_get_expr(adbin, adrelid))
    FROM pg_attrdef d JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
    WHERE adrelid = ANY($2) AND ('pg_attrdef'::regclass, d.oid) IN (TABLE used)
  UNION ALL SELECT 1, format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
      format('ALTER TABLE %1$s ADD CONSTRAINT %2$I %3$s; COMMENT ON CONSTRAINT %2$I ON %1$s IS %4$L', conrelid::regclass, conname,
        pg_get_constraintdef(oid), obj_description(oid, 'pg_constraint'))
    FROM pg_constraint WHERE conrelid = ANY($2) AND coninhcount = 0 AND ('pg_constraint'::regclass, oid) IN (TABLE used)
  UNION ALL SELECT 1, format('DROP INDEX %s', indexrelid::regclass),
      format('%s; COMMENT ON INDEX %s IS %L', replace(pg_get_indexdef(indexrelid), ' ON ONLY ', ' ON '), indexrelid::regclass, obj_description(indexrelid, 'pg_class'))
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid
    WHERE indrelid = ANY($2) AND NOT relispartition AND ('pg_class'::regclass, indexrelid) IN (TABLE used)
  ORDER BY 1`;

/** The statements that give a new routine, type or sequence the owner and the grants of one among $1. */
const GRANTS = `
  SELECT class || ':' || oid AS id, array_remove(ARRAY[
      CASE WHEN pg_get_userbyid(owner) <> current_user THEN format('ALTER %s OWNER TO %s', target, owner::regrole) END,
      CASE WHEN acl IS NOT NULL THEN format('REVOKE ALL ON %s FROM PUBLIC', target) END
    ] || ARRAY(SELECT format('GRANT %s ON %s TO %s', privilege_type, target, ${GRANTEE}) FROM aclexplode(acl) WHERE grantee <> owner), NULL) AS sql
  FROM (SELECT tableoid, oid, 'ROUTINE ' || oid::regprocedure, proowner, proacl FROM pg_proc
    UNION ALL SELECT tableoid, oid, 'TYPE ' || oid::regtype, typowner, typacl FROM pg_type
    UNION ALL SELECT tableoid, oid, 'SEQUENCE ' || oid::regclass, relowner, relacl FROM pg_class WHERE relkind = 'S'
  ) o(class, oid, target, owner, acl) WHERE oid = ANY($1::oid[])`;

const isEnum = (sql = ''): boolean => /^CREATE TYPE (?:"[^"]*"|[^" ])+ AS ENUM/.test(sql);

/** `reason` is a sentence that says what is in the way. */
function retirementError(work: Work, grown: GrownEnum[], reason: string, cause?: unknown): DataPortalError {
  const changed = work.tasks.filter(
    ({ action, isChanged, present }) => action === 'create' && isChanged && present?.entry && !present.parent,
  );
  const enums = changed.flatMap(({ object, present }) =>
    present?.entry && isEnum(object.sql) && isEnum(present.object.sql)
      ? grownEnum({ schema: present.entry.schema ?? '', name: object.name, sql: object.sql }, present.object)
      : [],
  );
  const growing = enums.length > 0 ? enums : grown;
  if (growing.length > 0) {
    const statements = growing.flatMap(addLabelsSql).map((sql) => `${sql};`);
    const message = `The enum ${nameList(growing.map(({ name }) => name))} cannot get its new labels in one step with the rows, so nothing was changed. ${reason} Add them first: ${statements.join(' ')}`;
    return new DataPortalError('constraint', message, { cause });
  }
  const names = nameList(
    changed.length > 0
      ? changed.map(({ object }) => object.name)
      : [...work.retired].filter(({ table }) => table === null).map(({ name }) => name),
  );
  const advice = advised`Change or drop that, or ${remedy('keep the tables and replace only their rows', { option: 'mode', value: 'replace-rows' })}`;
  return new DataPortalError(
    'constraint',
    advised`The destination's ${names} must be made anew, which something of its own prevents, so nothing was changed. ${reason} ${advice}.`,
    { cause },
  );
}

const usedBy = (names: string[]): string => `It is used by ${nameList([...new Set(names)])}.`;

/** Fails if retiring the objects would take something along that cannot be made anew. */
export function refuseObstacles(work: Work, grown: GrownEnum[]): void {
  if (work.obstacles.length > 0) throw retirementError(work, grown, usedBy(work.obstacles));
}

export class Retirement {
  /** What restores a retired object's owner and grants, by its id. */
  readonly grants = new Map<string, string[]>();
  private conversions: string[] = [];

  constructor(
    private readonly session: PgSession,
    private readonly dialect: Dialect,
    private readonly work: Work,
    private readonly options: { defaultSchema: string; names: StagingNames; grown: GrownEnum[] },
  ) {}

  /** Frees the names. The tables and views that use the objects must be locked. */
  async begin(): Promise<void> {
    const { session, dialect, work } = this;
    const { grown, names, defaultSchema } = this.options;
    refuseObstacles(work, grown);
    const cascade = work.cascade();
    const harmed = [...cascade].filter((entry) => work.isStaying(entry));
    if (harmed.length > 0) throw retirementError(work, grown, usedBy(harmed.map(({ id }) => work.describe(id))));

    const standalone = [...work.retired].filter(({ table }) => table === null).map(({ oid }) => oid);
    const granted = standalone.length > 0 ? await session.rows<{ id: string; sql: string[] }>(GRANTS, standalone) : [];
    for (const { id, sql } of granted) this.grants.set(id, sql);
    const tables = [...work.converted].map(({ oid }) => oid);
    const steps =
      tables.length > 0
        ? await session.rows<{ before: string | null; after: string }>(CONVERSIONS, standalone, tables)
        : [];
    this.conversions = steps.map(({ after }) => after);

    const reader = new ObjectReader(session, work.graph, defaultSchema);
    const isFirst = (entry: CatalogObject): boolean =>
      work.retired.has(entry) && isDroppedAtOnce(entry, work.definitionOf(entry)?.sql);
    const renamed = [...work.retired].filter(
      (entry) => !cascade.has(entry) && entry.table === null && !['schema', 'extension'].includes(entry.kind),
    );
    await this.run([
      ...steps.flatMap(({ before }) => before ?? []),
      ...work.undone.flatMap(({ undo }) => undo ?? []),
      ...[...cascade].filter(isFirst).map((entry) => dropSql(dialect, reader.refOf(entry))),
      // A routine is named by its arguments' types, so those keep their names until last.
      ...[...renamed.filter((entry) => !isType(entry)), ...renamed.filter(isType)].map(
        (entry) => `ALTER ${targetOf(dialect, reader.refOf(entry))} RENAME TO ${doubleQuoted(names.next())}`,
      ),
    ]);
  }

  /** Gives the tables that stay the new types and routines. */
  convertTables(): Promise<void> {
    return this.run(this.conversions.length > 0 ? asUser(...this.conversions) : []);
  }

  /** Drops the renamed objects, once the catalog shows that nothing but the old tables uses them. */
  async end(): Promise<void> {
    const { session, dialect, work } = this;
    const { grown, names, defaultSchema } = this.options;
    const cascade = work.cascade();
    const ids = new Set(
      [...work.retired].filter((entry) => entry.table === null && !cascade.has(entry)).map(({ id }) => id),
    );
    if (ids.size === 0) return;
    const graph = await Graph.read(session);
    const reader = new ObjectReader(session, graph, defaultSchema);
    const entries = graph.objects.filter(({ id }) => ids.has(id));
    const isLeaving = (user: CatalogObject | undefined): boolean =>
      user !== undefined &&
      (ids.has(user.id) || work.goesWithTable(user) || (isTable(user) && user.name.startsWith(names.prefix)));
    const bound = entries.flatMap(({ id }) => graph.to(id).filter(({ user }) => !isLeaving(graph.find(user))));
    const describe = (id: string): string => (graph.find(id) ? `${graph.find(id)?.kind} ${graph.find(id)?.name}` : id);
    if (bound.length > 0) throw retirementError(work, grown, usedBy(bound.map(({ user }) => describe(user))));
    // A schema still holds the old tables, so it is cleared away with them.
    const retireSchema = ({ name }: CatalogObject): string =>
      name === 'public'
        ? `COMMENT ON SCHEMA public IS '${STANDARD_SCHEMA_COMMENT}'`
        : `ALTER SCHEMA ${doubleQuoted(name)} RENAME TO ${doubleQuoted(names.next())}`;
    await this.run([
      ...entries.filter(({ kind }) => kind !== 'schema').map((entry) => dropSql(dialect, reader.refOf(entry))),
      ...entries.filter(({ kind }) => kind === 'schema').map(retireSchema),
    ]);
  }

  private async run(statements: string[]): Promise<void> {
    const refusal = await attempt(this.session, statements);
    if (refusal) throw retirementError(this.work, this.options.grown, refusal.message, refusal);
  }
}
