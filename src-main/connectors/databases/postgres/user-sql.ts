import type { Table } from '../../../../src-shared/schema.ts';
import type { BoundValue } from '../../../engine/source.ts';
import { type Template, filled } from '../../kit/sql/guard.ts';
import { resultTable } from '../../kit/sql/reading.ts';
import { type PgSession, sqlState } from './session.ts';
import { UserTypes } from './user-types.ts';

const UNTYPED_PARAMETER = '42P18';

/** Text takes the type that its place in the SQL asks for, as a quoted constant does. */
function declaredType({ type, value }: BoundValue): string {
  if (type === 'number')
    return /^[+-]?\d{0,9}$/.test(value) ? 'integer' : /^[+-]?\d{0,18}$/.test(value) ? 'bigint' : 'numeric';
  return type === 'text' ? 'unknown' : value.length <= 10 ? 'date' : 'timestamptz';
}

/**
 * Users' queries and filters. COPY takes no parameters, so values are bound into settings of the transaction, and
 * the SQL reads them from there.
 */
export class UserSql {
  private readonly values: string[] = [];

  constructor(private readonly control: PgSession) {}

  /** Has the server check SQL as part of one prepared SELECT, and gives it with its values in place. */
  async bind(template: Template, within: (sql: string) => string): Promise<string> {
    const types = await this.parameterTypes(
      within(filled(template, (_, at) => `$${at + 1}`)),
      template.values.map(declaredType),
    );
    return filled(template, ({ value }, at) => {
      const setting = `pg_catalog.current_setting('dataportal.p${this.values.push(value)}')`;
      const type = types[at] ?? 'text';
      const isText = template.values[at]?.type === 'text' && /^(text|character|bpchar)/.test(type);
      // Without a length, character means one.
      return `(${isText ? setting : `NULLIF(${setting}, '')`}::${type === 'character' ? 'bpchar' : type})`;
    });
  }

  /** Every session that reads must be given the values, inside its transaction. */
  async share(session: PgSession): Promise<void> {
    if (this.values.length === 0) return;
    const sql =
      "SELECT pg_catalog.set_config('dataportal.p' || place, value, true) FROM pg_catalog.unnest($1::text[]) WITH ORDINALITY v(value, place)";
    await session.rows(sql, this.values);
  }

  /** The columns of `SELECT * FROM <from>`. */
  async describe(name: string, from: string): Promise<(catalog: PgSession) => Promise<Table>> {
    await this.share(this.control);
    const { fields } = await this.control.query(`SELECT * FROM ${from} LIMIT 0`);
    return async (catalog) => {
      const oids = fields.map(({ dataTypeID }) => dataTypeID);
      const sql = 'SELECT format_type(type, modifier) AS native FROM unnest($1::oid[], $2::int[]) f(type, modifier)';
      const modifiers = fields.map(({ dataTypeModifier }) => dataTypeModifier);
      const natives = await catalog.column(sql, oids, modifiers);
      const types = await UserTypes.read(catalog, oids);
      const columns = fields.map((field, at) => {
        const native = natives[at] ?? 'text';
        return { name: field.name, native, nullable: true, ...types.meaning(field.dataTypeID, native) };
      });
      return { ...resultTable(name, columns), needs: types.needs(oids) };
    };
  }

  private async parameterTypes(select: string, declared: string[]): Promise<string[]> {
    const { control } = this;
    await control.run('SAVEPOINT user_sql');
    try {
      // The extended protocol takes one statement only.
      const text = `PREPARE user_sql ${declared.length > 0 ? `(${declared.join(', ')})` : ''} AS ${select}`;
      await control.query({ text, queryMode: 'extended' } as { text: string });
    } catch (error) {
      const at = Number(/\$(\d+)/.exec((error as Error).message)?.[1]) - 1;
      if (sqlState(error) !== UNTYPED_PARAMETER || declared[at] !== 'unknown') throw error;
      await control.run('ROLLBACK TO user_sql; RELEASE user_sql');
      return this.parameterTypes(select, declared.with(at, 'text'));
    }
    const sql = "SELECT parameter_types::text[] FROM pg_catalog.pg_prepared_statements WHERE name = 'user_sql'";
    const [types = []] = await control.column<string[]>(sql);
    await control.run('DEALLOCATE user_sql; RELEASE user_sql');
    return types;
  }
}
