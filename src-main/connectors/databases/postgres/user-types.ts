import type { Column, Table } from '../../../../src-shared/schema.ts';
import { portableDefault } from './defaults.ts';
import { collationName } from './objects/spelling.ts';
import type { PgSession } from './session.ts';
import { logicalType } from './types.ts';

export type Need = NonNullable<Table['needs']>[number];

/** Objects with lower ids come with every server. */
export const FIRST_USER_OID = 16384;

interface TypeRow extends Omit<Need, 'sql'> {
  oid: number;
  sql: string | null;
  /** The types and collations that it is built from. */
  uses: number[];
  /** For a domain. */
  base: string | null;
  notNull: boolean;
  default: string | null;
  /** `sql` lacks some of the domain's default and checks. */
  incomplete: boolean;
  /** For an enum. */
  longest: number | null;
}

/** The extension of an object. Domain `t` brings along that of its base type. */
const extensionOf = (catalog: string, id: string): string =>
  `SELECT m.refobjid FROM pg_depend m WHERE m.classid = ${catalog} AND m.objid = ${id} AND m.deptype = 'e'`;

const own = (catalog: string, id: string, used: string): string => `
  EXISTS (SELECT FROM pg_depend d WHERE classid = '${catalog}'::regclass AND objid = ${id} AND deptype = 'n' AND refclassid = ANY('{${used}}'::regclass[])
    AND NOT EXISTS (${extensionOf('d.refclassid', 'd.refobjid')} INTERSECT ${extensionOf("'pg_type'::regclass", 't.typbasetype')}))`;

/** Routines and loose sequences are not carried, and neither is what a domain builds on them. */
const HAS_OWN_DEFAULT = own('pg_type', 't.oid', 'pg_proc,pg_class');
const IS_LEFT_OUT = `(NOT convalidated OR ${own('pg_constraint', 'k.oid', 'pg_proc,pg_operator')})`;

const TYPES = `
  SELECT t.oid, coalesce(e.extname, t.typname) AS name, (SELECT nspname FROM pg_namespace WHERE oid = coalesce(e.extnamespace, t.typnamespace)) AS schema,
    CASE WHEN e.oid IS NOT NULL THEN 'extension' WHEN t.typtype = 'e' THEN 'enum' WHEN t.typtype = 'd' THEN 'domain'
      WHEN t.typtype = 'c' THEN 'composite' WHEN t.typtype = 'r' THEN 'range' ELSE 'other' END AS kind,
    CASE WHEN e.oid IS NOT NULL THEN ''
      WHEN t.typtype = 'e' THEN (SELECT '(' || coalesce(string_agg('''' || replace(enumlabel, '''', '''''') || '''', ', ' ORDER BY enumsortorder), '') || ')'
        FROM pg_enum WHERE enumtypid = t.oid)
      WHEN t.typtype = 'd' THEN concat_ws(' ', format_type(t.typbasetype, t.typtypmod),
        (SELECT 'COLLATE ' || ${collationName('t.typcollation')} FROM pg_type b WHERE b.oid = t.typbasetype AND b.typcollation <> t.typcollation),
        (SELECT 'DEFAULT ' || pg_get_expr(t.typdefaultbin, 0) WHERE NOT ${HAS_OWN_DEFAULT}),
        CASE WHEN t.typnotnull THEN 'NOT NULL' END,
        (SELECT string_agg(format('CONSTRAINT %I %s', conname, pg_get_constraintdef(k.oid)), ' ' ORDER BY conname)
          FROM pg_constraint k WHERE contypid = t.oid AND contype = 'c' AND NOT ${IS_LEFT_OUT}))
      WHEN t.typtype = 'c' THEN (SELECT '(' || coalesce(string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum), '') || ')'
        FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped)
      WHEN t.typtype = 'r' THEN format('(subtype = %s)', format_type(r.rngsubtype, NULL)) END AS sql,
    ARRAY[t.typbasetype, t.typelem, coalesce(r.rngsubtype, 0), t.typcollation]
      || ARRAY(SELECT refobjid FROM pg_constraint k JOIN pg_depend ON classid = 'pg_constraint'::regclass AND objid = k.oid WHERE contypid = t.oid)
      || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0)
      || ARRAY(SELECT refobjid FROM pg_depend WHERE t.typtype = 'm' AND classid = 'pg_type'::regclass AND objid = t.oid AND deptype = 'i') AS uses,
    CASE WHEN t.typtype = 'd' THEN format_type(t.typbasetype, t.typtypmod) END AS base,
    t.typnotnull AS "notNull", pg_get_expr(t.typdefaultbin, 0) AS default,
    t.typtype = 'd' AND (${HAS_OWN_DEFAULT} OR EXISTS (SELECT FROM pg_constraint k WHERE contypid = t.oid AND ${IS_LEFT_OUT})) AS incomplete,
    (SELECT max(length(enumlabel)) FROM pg_enum WHERE enumtypid = t.oid) AS longest
  FROM pg_type t LEFT JOIN pg_range r ON r.rngtypid = t.oid
  LEFT JOIN pg_depend x ON x.classid = 'pg_type'::regclass AND x.objid = t.oid AND x.deptype = 'e'
  LEFT JOIN pg_extension e ON e.oid = x.refobjid
  WHERE t.oid >= ${FIRST_USER_OID}
    AND NOT EXISTS (SELECT FROM pg_class c WHERE c.relkind <> 'c' AND c.reltype = coalesce(nullif(t.typelem, 0), t.oid))
  UNION ALL
  SELECT c.oid, collname, (SELECT nspname FROM pg_namespace WHERE oid = collnamespace), 'collation', format('(provider = %s, locale = %L, deterministic = %s)',
      CASE collprovider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END,
      coalesce(to_jsonb(c) ->> 'colllocale', to_jsonb(c) ->> 'colliculocale', collcollate), collisdeterministic::text), '{}', NULL, false, NULL, false, NULL
  FROM pg_collation c WHERE c.oid >= ${FIRST_USER_OID}`;

/** The types and collations that a database has beyond the built-in ones. */
export class UserTypes {
  private constructor(private readonly byOid: Map<number, TypeRow>) {}

  /** `oids` are the types in use; the catalog is read only if one of them is not built in. */
  static async read(session: PgSession, oids?: number[]): Promise<UserTypes> {
    const rows = (oids?.some((oid) => oid >= FIRST_USER_OID) ?? true) ? await session.rows<TypeRow>(TYPES) : [];
    return new UserTypes(new Map(rows.map((row) => [row.oid, row])));
  }

  /**
   * The type of a table's or a query's row, and those that point at a table, routine or role, need what the destination
   * lacks. They become text, and stay opaque, since their binary form is not text's.
   */
  meaning(
    oid: number,
    native: string,
    moneyDigits = 2,
  ): Pick<Column, 'type' | 'opaque' | 'interprets'> & { native?: string } {
    const row = this.byOid.get(oid);
    const isLocal = /^(record|reg(class|proc|procedure|oper|operator|type|role|namespace))(\[\])?$/.test(native);
    if (isLocal || (!row && oid >= FIRST_USER_OID)) return { type: { kind: 'text' }, native: 'text', opaque: true };
    if (row?.base) return { ...this.meaning(row.uses[0] ?? 0, row.base, moneyDigits), opaque: true };
    if (native === 'money') return { type: { kind: 'decimal', precision: 19, scale: moneyDigits } };
    if (row?.kind === 'enum') return { type: { kind: 'text', length: Math.max(row.longest ?? 1, 1) }, opaque: true };
    const type = row ? undefined : logicalType(native);
    if (type) return { type };
    return { type: { kind: 'text' }, opaque: true, interprets: !/^(name|(.+\.)?citext)$/.test(native) };
  }

  /** What a domain, or one beneath it, declares for its columns. */
  inherited(oid: number, column: Column): Column['inherited'] {
    const row = this.byOid.get(oid);
    if (!row?.base) return undefined;
    const notNull = row.notNull || Boolean(this.inherited(row.uses[0] ?? 0, column)?.notNull);
    return { notNull, default: row.default === null ? undefined : portableDefault(row.default, column) };
  }

  isIncomplete(oid: number): boolean {
    const row = this.byOid.get(oid);
    return row !== undefined && (row.incomplete || row.uses.some((used) => used !== oid && this.isIncomplete(used)));
  }

  /** What must exist for some types to, each after those that it uses. */
  needs(oids: number[] = [...this.byOid.keys()], seen = new Set<number>()): Need[] {
    return oids.flatMap((oid) => {
      const row = this.byOid.get(oid);
      if (!row || seen.has(oid)) return [];
      const { kind, schema, name, sql, uses } = row;
      return [...this.needs(uses, seen.add(oid)), ...(sql === null ? [] : [{ kind, schema, name, sql }])];
    });
  }
}
