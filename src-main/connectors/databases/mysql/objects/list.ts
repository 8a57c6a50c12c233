/** A database's views, routines, packages, triggers, events and sequences, as SHOW CREATE gives them. */
import { isUtf8 } from 'node:buffer';
import type { DatabaseObject, ObjectListing, ObjectRef } from '../../../../../src-shared/database-objects.ts';
import { isBookkeeping } from '../../../kit/sql/staging.ts';
import { unlessKind } from '../../../kit/unless-kind.ts';
import { quoted } from '../dialect.ts';
import { grantLines, parseGrants } from '../grants.ts';
import type { Server } from '../server.ts';
import type { MySession } from '../session.ts';
import { type Shown, showCreate } from '../show-create.ts';
import { disabled, withoutDefiner } from './text.ts';

/** In an order in which they can be made: routines bind their names only when they run. */
export const KINDS = ['sequence', 'package', 'package body', 'function', 'procedure', 'view', 'trigger', 'event'];

const NAMES = `
  SELECT lower(table_type) AS kind, table_name AS name, NULL AS \`table\`, 0 AS place
    FROM information_schema.tables WHERE table_schema = database() AND table_type IN ('VIEW', 'SEQUENCE')
  UNION ALL SELECT lower(routine_type), routine_name, NULL, 0 FROM information_schema.routines WHERE routine_schema = database()
  UNION ALL SELECT 'event', event_name, NULL, 0 FROM information_schema.events WHERE event_schema = database()
  UNION ALL SELECT 'trigger', trigger_name, event_object_table, action_order
    FROM information_schema.triggers WHERE event_object_schema = database()`;

/** SHOW CREATE's fields that hold for as long as the object does. */
const SETTINGS = {
  sql_mode: 'sql_mode',
  time_zone: 'time_zone',
  character_set_client: 'character_set_client',
  collation_connection: 'collation_connection',
  collation_database: 'Database Collation',
};

/** It shares its name space with the tables, and can be renamed like one. */
export function isRelation({ kind }: Pick<ObjectRef, 'kind'>): boolean {
  return ['table', 'view', 'sequence'].includes(kind);
}

export function objectIdentity({ kind, name }: ObjectRef, { caseSensitiveTables }: Server): string {
  const isExact = caseSensitiveTables && (isRelation({ kind }) || kind === 'trigger');
  return `${isRelation({ kind }) ? 'table' : kind} ${isExact ? name : name.toLowerCase()}`;
}

async function listRefs(session: MySession): Promise<ObjectRef[]> {
  const rows = await session.rows<{ kind: string; name: string; table: string | null; place: string }>(NAMES);
  return rows
    .filter(({ name, table }) => !isBookkeeping(name) && !isBookkeeping(table ?? ''))
    .sort(
      (a, b) =>
        KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind) ||
        Number(a.place) - Number(b.place) ||
        (a.name < b.name ? -1 : 1),
    )
    .map(({ kind, name, table }) => ({ kind, name, ...(table !== null && { table: { name: table } }) }));
}

/** Before version 11.4, MariaDB knows of packages only in Oracle mode. */
async function showAll(
  session: MySession,
  server: Server,
  refs: ObjectRef[],
  results?: 'utf8mb4',
): Promise<Map<ObjectRef, Shown | undefined>> {
  const packages = refs.filter(({ kind }) => kind.startsWith('package'));
  const others = refs.filter((ref) => !packages.includes(ref));
  const shown = await showCreate(session, server, others, results);
  if (packages.length > 0) {
    await session.run("SET @mode = @@sql_mode, sql_mode = 'ORACLE'");
    shown.push(...(await showCreate(session, { ...server, isMariaDb: false }, packages, results)));
    await session.run('SET sql_mode = @mode');
  }
  return new Map([...others, ...packages].map((ref, at) => [ref, shown[at]]));
}

function statementIn(shown?: Shown): Buffer | undefined {
  return Object.entries(shown ?? {}).find(([field]) => /^(Create |SQL Original)/.test(field))?.[1] ?? undefined;
}

/** A sequence's one row, whose first value is the next that no session has cached. Undefined without the privilege. */
async function sequenceState(session: MySession, name: string): Promise<string | undefined> {
  return (await unlessKind(session.arrays(`SELECT * FROM ${quoted(name)}`), 'privilege'))?.[0]?.join();
}

/** The kinds that the server may hide from the login, each with the privilege that shows them. */
export function hiddenKinds(grants: string[], database: string): Map<string, string> {
  const holds = parseGrants(grants, database);
  const seesRoutines =
    ['EXECUTE', 'ALTER ROUTINE', 'CREATE ROUTINE'].some((privilege) => holds(privilege)) ||
    parseGrants(grants, 'mysql')('SELECT');
  const privilegeFor = (kind: string): string | false => {
    if (kind === 'trigger' || kind === 'event') return !holds(kind.toUpperCase()) && kind.toUpperCase();
    return kind === 'view' || kind === 'sequence' ? !holds('SELECT') && 'SELECT' : !seesRoutines && 'EXECUTE';
  };
  return new Map(KINDS.flatMap((kind) => (privilegeFor(kind) ? [[kind, String(privilegeFor(kind))] as const] : [])));
}

/**
 * An object's text is the bytes that its author's client sent, read as UTF-8, which they mostly are whatever character
 * set the client declared. Other bytes are converted from that character set, and the setting `converted` says so.
 * Uses are left empty. `isWanted` spares the reading of the others.
 */
export async function readObjects(
  session: MySession,
  server: Server,
  isWanted: (object: ObjectRef) => boolean = () => true,
): Promise<Omit<ObjectListing, 'hiddenKinds'>> {
  const refs = (await listRefs(session)).filter(isWanted);
  const stored = await showAll(session, server, refs);
  const foreign = refs.filter((ref) => !isUtf8(statementIn(stored.get(ref)) ?? Buffer.alloc(0)));
  const converted = await showAll(session, server, foreign, 'utf8mb4');

  const listing: Omit<ObjectListing, 'hiddenKinds'> = { objects: [], unreadable: [] };
  for (const ref of refs) {
    const shown = converted.get(ref) ?? stored.get(ref);
    const statement = statementIn(shown)?.toString();
    const state = ref.kind === 'sequence' ? await sequenceState(session, ref.name) : '';
    if (!shown || !statement || state === undefined) {
      listing.unreadable.push({ ...ref, reason: "the source's login may not read its definition" });
      continue;
    }
    const fields = Object.entries(SETTINGS).flatMap(([name, field]) =>
      shown[field] ? [[name, String(shown[field])]] : [],
    );
    const settings = {
      ...(Object.fromEntries(fields) as Record<string, string>),
      ...(converted.has(ref) && { converted: 'yes' }),
    };
    const object: DatabaseObject = { ...ref, ...withoutDefiner(statement), settings, usesTables: [], usesObjects: [] };
    if (ref.kind === 'event') object.sql = disabled(object);
    listing.objects.push(state ? { ...object, state } : object);
  }
  return listing;
}

/** For a destination. */
export async function listObjects(session: MySession, server: Server, database: string): Promise<ObjectListing> {
  const hidden = hiddenKinds(await grantLines(session), database);
  return { ...(await readObjects(session, server)), hiddenKinds: [...hidden.keys()] };
}
