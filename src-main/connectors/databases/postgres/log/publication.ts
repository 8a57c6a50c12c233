/** What a reader needs of the server: settings, privileges and a publication. */
import type { Note } from '../../../../../src-shared/report.ts';
import { doubleQuoted } from '../../../kit/sql/dialect.ts';
import { refuseLacks } from '../../../kit/sql/logging.ts';
import type { PgSession } from '../session.ts';
import { type Member, publishable } from './tables.ts';

/** Managed services grant replication through a role of their own. */
const FACTS = `
  SELECT current_setting('server_version_num')::int AS version, current_setting('wal_level') AS level, pg_is_in_recovery() AS "isStandby",
    current_user AS user, current_database() AS database, has_database_privilege(current_database(), 'CREATE') AS "mayCreate",
    EXISTS (SELECT FROM pg_roles WHERE (rolname = current_user AND (rolsuper OR rolreplication))
      OR (rolname = 'rds_replication' AND pg_has_role(oid, 'MEMBER'))) AS "mayReplicate",
    current_setting('max_replication_slots')::int AS slots, current_setting('max_wal_senders')::int AS senders,
    (SELECT count(*)::int FROM pg_replication_slots WHERE slot_name <> $1 AND NOT temporary) AS "otherSlots",
    current_setting('max_slot_wal_keep_size', true) AS bound`;

interface Facts {
  version: number;
  level: string;
  isStandby: boolean;
  user: string;
  database: string;
  mayCreate: boolean;
  mayReplicate: boolean;
  slots: number;
  senders: number;
  otherSlots: number;
  bound: string | null;
}

const PUBLICATION = `
  SELECT pg_has_role(pubowner, 'USAGE') AS "isOwned", pubinsert AND pubupdate AND pubdelete AND pubtruncate AS "isComplete",
    ARRAY(SELECT prrelid::regclass::text FROM pg_publication_rel r WHERE prpubid = p.oid AND (prrelid <> ALL ($2::oid[])
      OR coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NOT NULL)) AS surplus,
    ARRAY(SELECT prrelid FROM pg_publication_rel r WHERE prpubid = p.oid
      AND coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NULL) AS whole
  FROM pg_publication p WHERE pubname = $1`;

interface Publication {
  isOwned: boolean;
  isComplete: boolean;
  /** The tables that must leave it, as SQL. */
  surplus: string[];
  /** The tables that it has with all their rows and columns. */
  whole: number[];
}

/** The statements that make the publication hold just the tables that are safe to publish. */
export async function publicationChanges(
  session: PgSession,
  name: string,
  members: Member[],
): Promise<{ statements: string[]; exists: boolean; ownsAll: boolean }> {
  const wanted = publishable(members);
  const oids = wanted.map(({ oid }) => oid);
  const [found] = await session.rows<Publication>(PUBLICATION, name, oids);
  const missing = wanted.filter(({ oid }) => !found?.whole.includes(oid));
  const added = missing.map((table) => `ONLY ${doubleQuoted(table.schema)}.${doubleQuoted(table.name)}`).join(', ');
  const surplus = found?.surplus.map((table) => `ONLY ${table}`).join(', ');
  const statements = found
    ? [
        found.isComplete ? [] : `ALTER PUBLICATION ${name} SET (publish = 'insert, update, delete, truncate')`,
        surplus ? `ALTER PUBLICATION ${name} DROP TABLE ${surplus}` : [],
        added ? `ALTER PUBLICATION ${name} ADD TABLE ${added}` : [],
      ].flat()
    : [`CREATE PUBLICATION ${name}${added && ` FOR TABLE ${added}`}`];
  const ownsAll = (found?.isOwned ?? true) && missing.every(({ isOwned }) => isOwned);
  return { statements, exists: found !== undefined, ownsAll };
}

const UNBOUNDED: Note = {
  kind: 'caution',
  message:
    "While no run reads it, the replication slot makes the source keep its log without a limit. To set one: ALTER SYSTEM SET max_slot_wal_keep_size = '10GB'; SELECT pg_reload_conf();",
};

export async function checkServer(session: PgSession, name: string, members: () => Promise<Member[]>): Promise<Note[]> {
  const facts = await session.row<Facts>(FACTS, name);
  refuseLacks(session.server, [
    facts.version < 120_000 && { what: 'Upgrade to PostgreSQL 12 or later.', fix: [] },
    facts.isStandby && { what: 'Connect to the primary server: a standby cannot publish tables.', fix: [] },
  ]);
  const { statements, exists, ownsAll } = await publicationChanges(session, name, await members());
  const setting = (what: string, assignment: string): { what: string; fix: string[] } => ({
    what: `${what}, and restart the server:`,
    fix: [`ALTER SYSTEM SET ${assignment};`],
  });
  refuseLacks(session.server, [
    facts.level !== 'logical' && setting('Turn logical decoding on', 'wal_level = logical'),
    // One lasts, and one marks the position of a snapshot.
    facts.slots < facts.otherSlots + 2 &&
      setting('Allow two more replication slots', `max_replication_slots = ${facts.otherSlots + 10}`),
    facts.senders < 2 && setting('Allow replication connections', 'max_wal_senders = 10'),
    !facts.mayReplicate && {
      what: 'Let the login read the log:',
      fix: [`ALTER ROLE ${doubleQuoted(facts.user)} REPLICATION;`],
    },
    statements.length > 0 &&
      !(ownsAll && (exists || facts.mayCreate)) && {
        what: `Publish the tables, which takes their owner, in the database "${facts.database}":`,
        fix: statements.map((sql) => `${sql};`),
      },
  ]);
  return facts.bound === '-1' ? [UNBOUNDED] : [];
}
