import { DataPortalError } from '../../../src-shared/errors.ts';
import { type TableRef, tableKey, tableLabel, tableRef } from '../../../src-shared/schema.ts';
import type { NameRules } from '../destination.ts';
import { LEDGER_TABLE } from '../ledger.ts';
import { identity, legalName, nameSpaces } from '../names.ts';
import { substitute } from '../parameters.ts';
import type { Scope } from './scope.ts';

function inSchema(schema: string | undefined, name: string, rules: NameRules): TableRef {
  const kept = schema !== undefined && rules.defaultSchema !== undefined && schema !== rules.defaultSchema;
  return tableRef({ schema: kept ? legalName(schema, rules) : undefined, name });
}

/** Names come from the whole listing, so that a table gets the same one whichever others are chosen with it. */
function defaultNames({ listing, chosen }: Scope, rules: NameRules): Map<string, TableRef> {
  const all = new Map([...listing.tables, ...chosen.map(({ ref }) => ref)].map((table) => [tableKey(table), table]));
  const schemasOf = new Map<string, Set<string | undefined>>();
  const flat = ({ name }: TableRef): string => identity({ name }, rules);
  for (const table of all.values()) schemasOf.set(flat(table), new Set(schemasOf.get(flat(table))).add(table.schema));

  const spaceOf = nameSpaces(rules, rules.caseSensitiveTables);
  const wanted = [...all]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, table]) => {
      const origin = table.schema ?? listing.defaultSchema;
      const collides = rules.defaultSchema === undefined && (schemasOf.get(flat(table))?.size ?? 0) > 1;
      const { schema, name } = inSchema(
        table.schema,
        collides && origin ? `${origin}_${table.name}` : table.name,
        rules,
      );
      const stays = name === table.name && legalName(name, rules) === name && spaceOf(schema).reserve(name);
      return { key, schema, name, stays };
    });
  return new Map(
    wanted.map(({ key, schema, name, stays }) => [
      key,
      tableRef({ schema, name: stays ? name : spaceOf(schema).take(name) }),
    ]),
  );
}

function givenName(text: string, rules: NameRules): TableRef {
  const dot = rules.defaultSchema === undefined ? -1 : text.indexOf('.');
  const table = inSchema(dot > 0 ? text.slice(0, dot) : undefined, text.slice(dot > 0 ? dot + 1 : 0), rules);
  if (legalName(table.name, rules) === table.name) return table;
  const limit = `A name has 1 to ${rules.length} ${rules.unit}, and the vendor reserves some`;
  throw new DataPortalError('usage', `The destination cannot have a table named "${text}". ${limit}.`);
}

/** The destination's name for each chosen table. */
export function nameTables(scope: Scope, rules: NameRules): TableRef[] {
  const defaults = defaultNames(scope, rules);
  const labels = new Map<string, string>();
  return scope.chosen.map(({ ref, label, shape }) => {
    const named =
      shape.as === undefined
        ? (defaults.get(tableKey(ref)) ?? ref)
        : givenName(substitute(shape.as, scope.values), rules);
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
