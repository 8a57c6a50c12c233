/** Firebird drops no table that anything depends on, so its views, triggers and grants are made again. */
import { DataPortalError, toFailure } from '../../../../src-shared/errors.ts';
import { advised, remedy } from '../../../../src-shared/remedies.ts';
import type { TableRef } from '../../../../src-shared/schema.ts';
import { nameList } from '../../../../src-shared/wording.ts';
import { notCarriedNote } from '../../kit/sql/ddl.ts';
import { doubleQuoted, nameSequence } from '../../kit/sql/dialect.ts';
import { type RowOf, optional, records, required } from '../../kit/sql/records.ts';
import { type Dependents, type Step, type SchemaChange, refusalOf } from '../../kit/sql/vendor.ts';
import { among, describeTables, trimmed } from './catalog.ts';
import { dialect } from './dialect.ts';
import type { FbSession } from './session.ts';

const TRIGGER = {
  table: trimmed('RDB$RELATION_NAME'),
  name: trimmed('RDB$TRIGGER_NAME'),
  type: required('RDB$TRIGGER_TYPE'),
  position: required<number>('RDB$TRIGGER_SEQUENCE'),
  inactive: required<number>('COALESCE(RDB$TRIGGER_INACTIVE, 0)'),
  source: optional('RDB$TRIGGER_SOURCE'),
};
export type Trigger = RowOf<typeof TRIGGER>;

/** Users' triggers. Those that carry out checks and foreign keys' actions have a system flag. */
export async function listTriggers(session: FbSession, tables: TableRef[]): Promise<Trigger[]> {
  const from = `RDB$TRIGGERS WHERE COALESCE(RDB$SYSTEM_FLAG, 0) = 0 AND ${among('RDB$RELATION_NAME', tables)}`;
  return (await records(session, TRIGGER, from)).filter(({ table }) => tables.some(({ name }) => name === table));
}

/** A trigger's type, plus one, has the phase in its lowest bit and up to three events in two bits each above that. */
function triggerSql({ table, name, type, position, inactive, source = '' }: Trigger): string {
  const bits = Number(type) + 1;
  const events = [1, 3, 5].flatMap((shift) => [[], 'INSERT', 'UPDATE', 'DELETE'][(bits >> shift) & 3] ?? []);
  const when = `${inactive ? 'INACTIVE' : 'ACTIVE'} ${bits & 1 ? 'AFTER' : 'BEFORE'} ${events.join(' OR ')}`;
  return `CREATE TRIGGER ${doubleQuoted(name)} FOR ${doubleQuoted(table)} ${when} POSITION ${position} ${source}`;
}

function stepFor({ name, table }: Trigger, sql: string): Step {
  return { sql: [sql], refused: notCarriedNote(`Trigger "${name}"`, { name: table }) };
}

const privileges: Record<string, string> = { S: 'SELECT', I: 'INSERT', U: 'UPDATE', D: 'DELETE', R: 'REFERENCES' };
const grantees: Record<number, string> = {
  1: 'VIEW',
  2: 'TRIGGER',
  5: 'PROCEDURE',
  13: 'ROLE',
  15: 'FUNCTION',
  18: 'PACKAGE',
};

async function grants(session: FbSession, tables: TableRef[]): Promise<Step[]> {
  const rows = await records(
    session,
    {
      table: trimmed('RDB$RELATION_NAME'),
      user: trimmed('RDB$USER'),
      kind: required<number>('RDB$USER_TYPE'),
      privilege: trimmed('RDB$PRIVILEGE'),
      column: optional(trimmed('RDB$FIELD_NAME')),
      passesOn: optional<number>('RDB$GRANT_OPTION'),
    },
    `RDB$USER_PRIVILEGES WHERE RDB$OBJECT_TYPE IN (0, 1) AND RDB$USER <> CURRENT_USER AND ${among('RDB$RELATION_NAME', tables)}`,
  );
  return rows
    .filter(({ table }) => tables.some(({ name }) => name === table))
    .map(({ table, user, kind, privilege, column, passesOn }) => {
      const what = `${privileges[privilege]}${column === undefined ? '' : ` (${doubleQuoted(column)})`}`;
      const whom = user === 'PUBLIC' ? user : `${grantees[kind] ?? 'USER'} ${doubleQuoted(user)}`;
      return {
        sql: [`GRANT ${what} ON ${doubleQuoted(table)} TO ${whom}${passesOn ? ' WITH GRANT OPTION' : ''}`],
        refused: notCarriedNote(`The grant of ${what} to ${whom}`, { name: table }),
      };
    });
}

const DEPENDENCY = {
  name: trimmed('d.RDB$DEPENDENT_NAME'),
  on: trimmed('d.RDB$DEPENDED_ON_NAME'),
  /** 1 is a view, 2 a trigger, 5 a procedure, 15 a function, and 18 and 19 a package. */
  type: required<number>('d.RDB$DEPENDENT_TYPE'),
  /** A trigger's table. */
  owner: optional(trimmed('t.RDB$RELATION_NAME')),
  source: optional('v.RDB$VIEW_SOURCE'),
};
type Dependency = RowOf<typeof DEPENDENCY>;

const DEPENDENCIES = `
  (SELECT DISTINCT RDB$DEPENDENT_NAME, RDB$DEPENDED_ON_NAME, RDB$DEPENDENT_TYPE FROM RDB$DEPENDENCIES
    WHERE RDB$DEPENDED_ON_TYPE IN (0, 1) AND RDB$DEPENDENT_TYPE IN (1, 2, 5, 15, 18, 19)) d
  LEFT JOIN RDB$TRIGGERS t ON d.RDB$DEPENDENT_TYPE = 2 AND t.RDB$TRIGGER_NAME = d.RDB$DEPENDENT_NAME
  LEFT JOIN RDB$RELATIONS v ON d.RDB$DEPENDENT_TYPE = 1 AND v.RDB$RELATION_NAME = d.RDB$DEPENDENT_NAME
  WHERE COALESCE(t.RDB$SYSTEM_FLAG, 0) = 0`;

/** The views over dropped tables, each before those that it is built on. `lost` are those that cannot be made again. */
async function viewsOver(
  session: FbSession,
  { dropped, dropViews }: SchemaChange,
): Promise<{ views: Dependency[]; lost: Set<string> }> {
  const all = await records(session, DEPENDENCY, DEPENDENCIES);
  const [views, lost] = [new Map<string, Dependency>(), new Set<string>()];
  const visit = (name: string, isLost: boolean): void => {
    for (const view of all.filter(({ on, type }) => on === name && type === 1)) {
      if (isLost) lost.add(view.name);
      visit(view.name, isLost);
      if (!views.has(view.name)) views.set(view.name, view);
    }
  };
  for (const { table, successor, staging } of dropped) {
    visit(table.name, !successor);
    // Under the table's name, the staged rows show whether a view will fit the new table.
    for (const view of staging ? all.filter(({ on, type }) => on === table.name && type === 1) : []) {
      const query = (view.source ?? '').replace(/\bWITH\s+CHECK\s+OPTION\s*$/i, '');
      const trial = `WITH ${dialect.table(table)} AS (SELECT * FROM ${dialect.table(staging ?? table)}) SELECT 1 FROM RDB$DATABASE WHERE EXISTS (${query}\n)`;
      const refusal = await refusalOf(session.prepare(trial).then((statement) => session.free(statement)));
      if (!/Column unknown/.test(refusal ? toFailure(refusal).message : '')) continue;
      lost.add(view.name);
      visit(view.name, true);
    }
  }

  const going = new Set([...dropped.map(({ table }) => table.name), ...views.keys()]);
  const code = all.filter(({ on, type, owner = '' }) => going.has(on) && type !== 1 && !going.has(owner));
  if (code.length > 0) {
    const users = nameList([...new Set(code.map(({ name }) => name))]);
    const used = nameList([...new Set(code.map(({ on }) => on))]);
    const message = advised`${used} must be dropped or made anew, which Firebird refuses while the code of ${users} uses it, so nothing was changed. Drop that code first, or ${remedy('load into the table as it is', { option: 'mode', value: 'replace-rows' })}.`;
    throw new DataPortalError('failed', message);
  }
  if (lost.size > 0 && !dropViews) {
    const message = advised`The views ${nameList([...lost])} use tables or columns that the source no longer has, so nothing was changed. Drop them, or ${remedy('let the run do so', { option: 'removeOthers', value: true })}.`;
    throw new DataPortalError('failed', message);
  }
  return { views: [...views.values()], lost };
}

export async function dependents(session: FbSession, schemaChange: SchemaChange): Promise<Dependents> {
  // A snapshot's rows are the source's, so no trigger may change them or act on them.
  const firing = (await listTriggers(session, schemaChange.refilled)).filter(({ inactive }) => !inactive);
  const switched = (state: string, trigger: Trigger): Step =>
    stepFor(trigger, `ALTER TRIGGER ${doubleQuoted(trigger.name)} ${state}`);
  const before = firing.map((each) => ({ sql: switched('INACTIVE', each).sql, undo: [switched('ACTIVE', each)] }));
  const after = firing
    .filter((each) => !schemaChange.dropped.some(({ table }) => table.name === each.table))
    .map((each) => switched('ACTIVE', each));
  if (schemaChange.dropped.length === 0) return { before, after };

  const { views, lost } = await viewsOver(session, schemaChange);
  const kept = views.filter(({ name }) => !lost.has(name)).reverse();
  const remade = [...schemaChange.dropped.flatMap(({ table, successor }) => (successor ? table : [])), ...kept];
  for (const [at, { name, columns }] of (await describeTables(session, kept)).tables.entries()) {
    const sql = [`CREATE VIEW ${doubleQuoted(name)} (${nameSequence(dialect, columns)}) AS ${kept[at]?.source}`];
    after.push({ sql, refused: { kind: 'not-carried', message: `The view "${name}" could not be made again.` } });
  }
  const triggers = await listTriggers(session, remade);
  after.push(...triggers.map((trigger) => stepFor(trigger, triggerSql(trigger))));
  return {
    before,
    release: [
      ...triggers.map(({ name }) => `DROP TRIGGER ${doubleQuoted(name)}`),
      ...views.map(({ name }) => `DROP VIEW ${doubleQuoted(name)}`),
    ],
    after: [...after, ...(await grants(session, remade))],
    notes: lost.size > 0 ? [{ kind: 'caution', message: `The views ${nameList([...lost])} were dropped.` }] : [],
  };
}
