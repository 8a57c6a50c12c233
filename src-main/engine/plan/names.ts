import { DataPortalError } from '../../../src-shared/errors.ts';
import { styledName } from '../../../src-shared/name-styles.ts';
import { type TableRef, tableKey, tableLabel, tableRef } from '../../../src-shared/schema.ts';
import type { NameRules } from '../destination.ts';
import { LEDGER_TABLE } from '../ledger.ts';
import { identity, legalName, nameSpaces } from '../names.ts';
import { substitute } from '../parameters.ts';
import { noSchemas } from './options.ts';
import type { Scope } from './scope.ts';

function inSchema(schema: string | undefined, name: string, rules: NameRules): TableRef {
  const kept = schema !== undefined && rules.defaultSchema !== undefined && schema !== rules.defaultSchema;
  return tableRef({ schema: kept ? legalName(schema, rules) : undefined, name });
}

/** Where a source's table, view or other object goes, unless its name is taken or `as` gives it another. */
export function placeOf(
  { schema, name }: TableRef,
  { toSchema, homeSchema, style }: Scope,
  rules: NameRules,
): TableRef {
  return inSchema(
    toSchema ?? (schema === undefined ? homeSchema : styledName(schema, style)),
    styledName(name, style),
    rules,
  );
}

/**
 * The destination's name for each of the source's tables and views, by its `tableKey`, before any `as`. Names come from
 * the whole listing, so that a table gets the same one whichever others are chosen with it.
 */
export function defaultNames(scope: Scope, rules: NameRules): Map<string, TableRef> {
  const { listing, chosen, style } = scope;
  const all = new Map([...listing.tables, ...chosen.map(({ ref }) => ref)].map((table) => [tableKey(table), table]));
  const hasOneSchema = rules.defaultSchema === undefined || scope.toSchema !== undefined;
  const schemasOf = new Map<string, Set<string | undefined>>();
  const flat = ({ name }: TableRef): string => identity({ name: styledName(name, style) }, rules);
  for (const table of all.values()) schemasOf.set(flat(table), new Set(schemasOf.get(flat(table))).add(table.schema));

  const spaceOf = nameSpaces(rules, rules.caseSensitiveTables);
  const wanted = [...all]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, table]) => {
      const origin = table.schema ?? listing.defaultSchema;
      const isPrefixed = hasOneSchema && origin !== undefined && (schemasOf.get(flat(table))?.size ?? 0) > 1;
      const { schema, name } = placeOf(isPrefixed ? { name: `${origin}_${table.name}` } : table, scope, rules);
      // Two names that a style makes one are left alike, so that the user is asked rather than one of them numbered.
      const stays =
        !isPrefixed && legalName(name, rules) === name && (spaceOf(schema).reserve(name) || style !== undefined);
      return { key, schema, name, stays };
    });
  return new Map(
    wanted.map(({ key, schema, name, stays }) => [
      key,
      tableRef({ schema, name: stays ? name : spaceOf(schema).take(name) }),
    ]),
  );
}

function checkSchema({ toSchema }: Scope, rules: NameRules): void {
  if (toSchema === undefined) return;
  if (rules.defaultSchema === undefined) throw noSchemas(toSchema);
  if (legalName(toSchema, rules) !== toSchema) throw illegalName('schema', toSchema, rules);
}

function illegalName(what: string, name: string, rules: NameRules): DataPortalError {
  const limit = `A name has 1 to ${rules.length} ${rules.unit}, and the vendor reserves some`;
  return new DataPortalError('usage', `The destination cannot have a ${what} named "${name}". ${limit}.`);
}

function givenName(text: string, { toSchema, homeSchema }: Scope, rules: NameRules): TableRef {
  const dot = rules.defaultSchema === undefined ? -1 : text.indexOf('.');
  const table = inSchema(
    dot > 0 ? text.slice(0, dot) : (toSchema ?? homeSchema),
    text.slice(dot > 0 ? dot + 1 : 0),
    rules,
  );
  if (legalName(table.name, rules) === table.name) return table;
  throw illegalName('table', text, rules);
}

/** The destination's name for each chosen table. */
export function nameTables(scope: Scope, rules: NameRules): TableRef[] {
  checkSchema(scope, rules);
  const defaults = defaultNames(scope, rules);
  const labels = new Map<string, string>();
  return scope.chosen.map(({ ref, label, shape }) => {
    const named =
      shape.as === undefined
        ? (defaults.get(tableKey(ref)) ?? ref)
        : givenName(substitute(shape.as, scope.values), scope, rules);
    const table = { ...named, name: rules.tableName?.(named.name) ?? named.name };
    if (table.name.toLowerCase().startsWith(LEDGER_TABLE)) {
      throw new DataPortalError('usage', `Names that start with ${LEDGER_TABLE} are reserved. Rename "${label}".`);
    }
    const other = labels.get(identity(table, rules));
    if (other !== undefined) {
      const advice = 'Rename one, choose only one, or use a destination that holds several tables';
      throw new DataPortalError(
        'usage',
        `"${other}" and "${label}" would both become "${tableLabel(table)}". ${advice}.`,
      );
    }
    labels.set(identity(table, rules), label);
    return table;
  });
}
