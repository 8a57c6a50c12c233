import type { DatabaseObject } from '../../../../../src-shared/database-objects.ts';
import { type Column, type Table, tableRef } from '../../../../../src-shared/schema.ts';
import { legalName } from '../../../../engine/names.ts';
import { type Dialect, doubleQuoted } from '../../../kit/sql/dialect.ts';
import { NAME_LIMIT, textLiteral } from '../dialect.ts';

/** MySQL's ON UPDATE CURRENT_TIMESTAMP: when a row changes, each such column that keeps its value gets the statement's time. */
export function onUpdate(dialect: Dialect, table: Table, columns: Column[]): DatabaseObject[] {
  const name = legalName(`${table.name}_on_update`, NAME_LIMIT);
  const routine = { kind: 'function', ...tableRef({ schema: table.schema, name }), signature: '' };
  // A generated column has no new value yet.
  const carried = table.columns.flatMap((column) =>
    column.generatedSql === undefined ? [] : `  NEW.${doubleQuoted(column.name)} := OLD.${doubleQuoted(column.name)};`,
  );
  const stamps = columns.map(({ name: column, type }) => {
    const [field, isWhole] = [doubleQuoted(column), 'precision' in type && type.precision === 0];
    const now = isWhole ? "date_trunc('second', statement_timestamp())" : 'statement_timestamp()';
    return `  IF NEW.${field} IS NOT DISTINCT FROM OLD.${field} THEN NEW.${field} := ${now}; END IF;`;
  });
  const body = [
    'BEGIN',
    ...carried,
    '  IF NEW *= OLD THEN RETURN NEW; END IF;',
    ...stamps,
    '  RETURN NEW;',
    'END',
  ].join('\n');
  const call = `${dialect.table(routine)}()`;
  return [
    {
      ...routine,
      sql: `CREATE FUNCTION ${call} RETURNS trigger LANGUAGE plpgsql AS ${textLiteral(body)}`,
      usesTables: [],
      usesObjects: [],
    },
    {
      kind: 'trigger',
      ...tableRef({ schema: table.schema, name }),
      table: tableRef(table),
      sql: `CREATE TRIGGER ${doubleQuoted(name)} BEFORE UPDATE ON ${dialect.table(table)} FOR EACH ROW EXECUTE FUNCTION ${call}`,
      usesTables: [tableRef(table)],
      usesObjects: [routine],
    },
  ];
}
