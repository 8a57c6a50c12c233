/**
 * A label that is added to an enum cannot be used before it is committed, and can never be taken away. So an enum that
 * needs more labels gets a successor: rows are staged in that type, and it takes the name in the swap.
 */
import { DataPortalError, toFailure } from '../../../../src-shared/errors.ts';
import type { Table } from '../../../../src-shared/schema.ts';
import { nameList } from '../../../../src-shared/wording.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { tokenize, unquoted } from '../../kit/sql/lexer.ts';
import { Refusal } from '../../kit/sql/vendor.ts';
import { syntax, textLiteral } from './dialect.ts';
import type { PgSession } from './session.ts';

export interface GrownEnum {
  schema: string;
  name: string;
  /** The successor's name until the swap. */
  interim: string;
  labels: string[];
  /** The labels that the destination's type lacks. */
  added: string[];
}

/** The present labels, with each missing one behind the label that it follows in `wanted`. */
export function mergeLabels(wanted: string[], present: string[]): string[] {
  const labels = [...present];
  for (const [at, label] of wanted.entries())
    if (!labels.includes(label)) labels.splice(at === 0 ? 0 : labels.indexOf(wanted[at - 1] ?? '') + 1, 0, label);
  return labels;
}

export function enumSql({ schema }: GrownEnum, name: string): string {
  return `${doubleQuoted(schema)}.${doubleQuoted(name)}`;
}

/** Gives the existing type its missing labels. Each statement must commit before its label can be used. */
export function addLabelsSql(grown: GrownEnum): string[] {
  const { name, labels, added } = grown;
  return labels.flatMap((label, at) => {
    if (!added.includes(label)) return [];
    const [before, first] = [labels[at - 1], labels.find((other) => !added.includes(other))];
    const place = before === undefined ? first && ` BEFORE ${textLiteral(first)}` : ` AFTER ${textLiteral(before)}`;
    return `ALTER TYPE ${enumSql(grown, name)} ADD VALUE ${textLiteral(label)}${place ?? ''}`;
  });
}

/** A table's definition with the successors in place of their enums. The catalog spells a type with its schema. */
export function withSuccessors(table: Table, enums: GrownEnum[]): Table {
  if (enums.length === 0) return table;
  const respell = (sql: string): string =>
    tokenize(sql, syntax)
      .map((token, at, all) => {
        const [owner, dot, next] = [all[at - 2], all[at - 1], all[at + 1]];
        const isType = owner && dot?.text === '.' && next?.text !== '(';
        const grown =
          isType && enums.find(({ schema, name }) => schema === unquoted(owner) && name === unquoted(token));
        return grown ? doubleQuoted(grown.interim) : token.text;
      })
      .join('');
  const key = <Key extends { sql?: string }>(each: Key): Key => ({ ...each, sql: each.sql && respell(each.sql) });
  return {
    ...table,
    columns: table.columns.map((column) => ({
      ...column,
      native: respell(column.native),
      defaultSql: column.defaultSql && respell(column.defaultSql),
      generatedSql: column.generatedSql && respell(column.generatedSql),
    })),
    primaryKey: table.primaryKey && key(table.primaryKey),
    indexes: table.indexes.map(key),
    checks: table.checks.map(key),
  };
}

const WITH_ARRAYS = '(SELECT unnest(ARRAY[oid, typarray]) FROM pg_type WHERE oid = ANY($1::oid[]))';

/** Whether a domain, a range or a composite type is made of the enum. Such a type cannot be pointed at a successor. */
export async function isPartOfType(session: PgSession, grown: GrownEnum): Promise<boolean> {
  const sql = `
    SELECT FROM pg_depend WHERE refclassid = 'pg_type'::regclass AND deptype = 'n'
      AND refobjid IN (SELECT unnest(ARRAY[oid, typarray]) FROM pg_type WHERE oid = $1::regtype)
      AND (classid = refclassid OR (classid = 'pg_class'::regclass AND objid IN (SELECT oid FROM pg_class WHERE relkind = 'c')))`;
  return (await session.rows(sql, enumSql(grown, grown.name))).length > 0;
}

const USERS = `
  SELECT DISTINCT c.oid, c.oid::regclass::text AS sql FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
  WHERE atttypid IN ${WITH_ARRAYS} AND relkind IN ('r', 'p') AND c.oid <> ALL($2::oid[]) AND NOT starts_with(relname, '_dataportal_')`;

/** For the tables $2, what to run before and after the types $1 give up their names. */
const CONVERSIONS = `
  WITH used AS (SELECT classid, objid FROM pg_depend WHERE refclassid = 'pg_type'::regclass AND refobjid IN ${WITH_ARRAYS})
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
  UNION ALL SELECT 2, NULL, concat_ws('; ', format('ALTER TYPE %s OWNER TO %s', oid::regtype, typowner::regrole),
      format('COMMENT ON TYPE %s IS %L', oid::regtype, obj_description(oid, 'pg_type')),
      CASE WHEN typacl IS NOT NULL THEN format('REVOKE ALL ON TYPE %s FROM PUBLIC', oid::regtype) END,
      (SELECT string_agg(format('GRANT USAGE ON TYPE %s TO %s%s', oid::regtype, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'),
        CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END), '; ') FROM aclexplode(typacl)))
    FROM pg_type WHERE oid = ANY($1)
  ORDER BY 1`;

/** The swap's part: the tables that stay and use a grown enum have their columns converted to its successor. */
export class EnumSwap {
  private constructor(
    private readonly session: PgSession,
    private readonly enums: GrownEnum[],
    /** The old types. */
    readonly oids: number[],
    readonly tables: { oid: number; sql: string }[],
  ) {}

  /** `old` are the tables that the swap sets aside. */
  static async plan(session: PgSession, enums: GrownEnum[], old: number[]): Promise<EnumSwap> {
    if (enums.length === 0) return new EnumSwap(session, [], [], []);
    const names = enums.map((each) => enumSql(each, each.name));
    const types = await session.rows<{ oid: number }>('SELECT unnest($1::regtype[])::oid AS oid', names);
    const oids = types.map(({ oid }) => oid);
    return new EnumSwap(session, enums, oids, await session.rows(USERS, oids, old));
  }

  async perform(nextName: () => string): Promise<void> {
    if (this.enums.length === 0) return;
    const tables = this.tables.map(({ oid }) => oid);
    const steps = await this.session.rows<{ before: string | null; after: string }>(CONVERSIONS, this.oids, tables);
    const renames = this.enums.flatMap((each) => [
      `ALTER TYPE ${enumSql(each, each.name)} RENAME TO ${doubleQuoted(nextName())}`,
      `ALTER TYPE ${enumSql(each, each.interim)} RENAME TO ${doubleQuoted(each.name)}`,
    ]);
    await this.session
      .run(
        steps.flatMap(({ before }) => before ?? []),
        renames,
        steps.map(({ after }) => after),
      )
      .catch((error: unknown) => {
        throw error instanceof Refusal ? this.refusal(toFailure(error).message, error) : error;
      });
  }

  /** `names` describe what would go on using an old type. */
  refuseIfBound(names: string[]): void {
    if (names.length > 0) throw this.refusal(`It is used by ${nameList(names)}.`);
  }

  private refusal(reason: string, cause?: unknown): DataPortalError {
    const statements = this.enums.flatMap(addLabelsSql).map((sql) => `${sql};`);
    const types = nameList(this.enums.map(({ name }) => name));
    const message = `The enum ${types} cannot get its new labels in one step with the rows, so nothing was changed. ${reason} Add them first: ${statements.join(' ')}`;
    return new DataPortalError('constraint', message, { cause });
  }
}
