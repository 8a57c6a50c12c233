/** What DROP TABLE takes with it: grants, materialized queries, history and access controls. It leaves views and triggers invalid. */
import { type Table, type TableRef, tableKey, tableLabel } from '../../../../src-shared/schema.ts';
import { notCarriedNote } from '../../kit/sql/ddl.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { groupBy } from '../../kit/sql/group.ts';
import type { LiveTrigger } from '../../kit/sql/triggers.ts';
import { type Dependents, type Step, type SchemaChange, ifVisible } from '../../kit/sql/vendor.ts';
import { refuseToDrop, viewsInTheWay } from '../../kit/sql/views.ts';
import { type Entry, about, byTable, entries, listTriggers, refOf } from './catalog.ts';
import { dialect } from './dialect.ts';
import type { Db2Session } from './session.ts';

const PRIVILEGES = ['CONTROL', 'SELECT', 'INSERT', 'UPDATE', 'DELETE', 'REFERENCES', 'ALTER', 'INDEX'];
const granteeKinds: Record<string, string> = { U: 'USER', G: 'GROUP', R: 'ROLE' };

const nameOf = ([, name]: Entry): string => name ?? '';

/** `held` is G where it can be passed on. */
function grant([table, grantee, kind]: Entry, privilege: string, held?: string | null): Step {
  const whom = grantee === 'PUBLIC' ? grantee : `${granteeKinds[kind ?? 'U']} ${doubleQuoted(grantee ?? '')}`;
  return {
    sql: [`GRANT ${privilege} ON ${dialect.table(table)} TO ${whom}${held === 'G' ? ' WITH GRANT OPTION' : ''}`],
    refused: notCarriedNote(`The grant of ${privilege} to ${whom}`, table),
  };
}

async function readGrants(session: Db2Session): Promise<(successor: Table) => Step[]> {
  const toOthers = "NOT (t.GRANTEE = SESSION_USER AND t.GRANTEETYPE = 'U')";
  const read = (view: string, list: string): Promise<(table: TableRef) => Entry[]> =>
    about(session, `RTRIM(t.GRANTEE), t.GRANTEETYPE, ${list}`, `SYSCAT.${view} t`, toOthers);
  const flags = PRIVILEGES.map((privilege) => `t.${privilege.replace('REFERENCES', 'REF')}AUTH`).join(', ');
  const wholeOf = await read('TABAUTH', flags);
  const partsOf = await read('COLAUTH', 't.PRIVTYPE, t.COLNAME, t.GRANTABLE');
  return (table) => [
    ...wholeOf(table).flatMap((row) =>
      PRIVILEGES.flatMap((privilege, at) => {
        const held = row[3 + at] as string;
        return held === 'N' ? [] : grant(row, privilege, held);
      }),
    ),
    ...partsOf(table).flatMap((row) => {
      const [, , , type, column, held] = row;
      if (!table.columns.some(({ name }) => name === column)) return [];
      return grant(row, `${type === 'U' ? 'UPDATE' : 'REFERENCES'} (${doubleQuoted(column ?? '')})`, held);
    }),
  ];
}

/** A database that was upgraded from 9.5 or earlier makes a dropped table's views inoperative for good. */
async function revalidates(session: Db2Session): Promise<boolean> {
  const rows = await ifVisible(session.rows(`SELECT "VALUE" FROM SYSIBMADM.DBCFG WHERE NAME = 'auto_reval'`));
  return rows?.[0]?.[0] !== 'DISABLED';
}

export async function dependents(session: Db2Session, { dropped, dropViews }: SchemaChange): Promise<Dependents> {
  const [grantsOf, triggersOf] = [await readGrants(session), byTable(await listTriggers(session))];
  const controlsOf = await about(session, 't.CONTROLNAME', 'SYSCAT.CONTROLS t');
  const policies = 'SYSCAT.TABLES t JOIN SYSCAT.SECURITYPOLICIES p ON p.SECPOLICYID = t.SECPOLICYID';
  const policiesOf = await about(session, 'p.SECPOLICYNAME', policies);
  const historyOf = await about(session, 't.HISTORYTABNAME', 'SYSCAT.PERIODS t', 't.HISTORYTABNAME IS NOT NULL');
  const uses = await entries(session, 'RTRIM(t.BSCHEMA), t.BNAME, t.DTYPE', 'SYSCAT.TABDEP t', "t.BTYPE = 'T'");
  const usesOf = groupBy(uses, ([, schema, name]) => tableKey(refOf(session, schema, name)));
  const [release, after, lost] = [[] as string[], [] as Step[], new Map<string, TableRef>()];

  for (const { table, successor } of dropped) {
    const users = (type: string): TableRef[] =>
      usesOf(tableKey(table)).flatMap((row) => (row[3] === type ? [row[0]] : []));
    const views = users('V');
    refuseToDrop(table, 'DB2 would drop the materialized query tables that use it', users('S').map(tableLabel));
    refuseToDrop(table, 'DB2 would drop its history table', historyOf(table).map(nameOf));
    for (const [, name, schema] of triggersOf(table))
      release.push(`DROP TRIGGER ${dialect.table(refOf(session, schema, name))}`);
    if (!successor) {
      for (const view of views) lost.set(tableLabel(view), view);
      continue;
    }
    const controls = [...controlsOf(table), ...policiesOf(table)].map(nameOf);
    refuseToDrop(table, 'a new table would lack its permissions, masks or security policy', controls);
    if (views.length > 0 && !(await revalidates(session)))
      refuseToDrop(table, 'with auto_reval DISABLED its views would stop working', views.map(tableLabel));
    after.push(...grantsOf(successor));
    for (const [, name, , qualifier, sql] of triggersOf(table)) {
      // Its text finds names in the schema that was current when it was made.
      const inSchema = (schema: string): string => `SET SCHEMA ${doubleQuoted(schema)}`;
      const refused = notCarriedNote(`Trigger "${name}"`, table);
      after.push({ sql: [inSchema(qualifier ?? ''), sql ?? ''], refused }, { sql: [inSchema(session.schema)] });
    }
  }
  const notes = viewsInTheWay([...lost.keys()], dropViews);
  for (const view of lost.values()) release.push(`DROP VIEW ${dialect.table(view)}`);
  return { release, after, notes };
}

/** DB2 cannot turn a trigger off. */
export async function liveTriggers(session: Db2Session, tables: TableRef[]): Promise<LiveTrigger[]> {
  const triggersOf = byTable(await listTriggers(session));
  return tables.flatMap((table) =>
    triggersOf(table).map(([, name, , , sql]) => ({
      table,
      name: name ?? '',
      body: /\bFOR\s+EACH\b[^]*/i.exec(sql ?? '')?.[0],
    })),
  );
}
