import type { Note } from '../../../../src-shared/report.ts';
import type { ForeignKey } from '../../../../src-shared/schema.ts';
import { notCarriedNote } from '../../kit/sql/ddl.ts';
import { leftOut, orphansSql, unvalidated } from '../../kit/sql/keys.ts';
import { dialect, quoted } from './dialect.ts';
import { addKeySql, interimName } from './interim.ts';
import type { MySession } from './session.ts';
import type { StagedTable } from './staged.ts';

/** A staged table's foreign key. */
export interface Link {
  child: StagedTable;
  key: ForeignKey;
  /** The name that its parent has for now. */
  parent: string;
  /** Its own name is taken, so it gets an interim one. */
  isTaken: boolean;
  /** The rows are known to meet it. */
  isMet?: boolean;
  parentLacksKeys: boolean;
}

/** For each key, counts the values in `child` that `parent` lacks. `rows` stands for the child's rows to look at. */
export async function orphans(
  session: MySession,
  checks: { key: ForeignKey; child: string; parent: string; rows?: string }[],
): Promise<number[]> {
  const queries = checks.map(({ key, child, parent, rows = quoted(child) }) =>
    orphansSql(dialect, key, rows, dialect.table({ ...key.parent, name: parent })),
  );
  return (await session.results<{ n: string }[]>(queries)).map(([row]) => Number(row?.n));
}

/** Adds foreign keys and checks the rows against them, in two round trips for all. Gives each one's note, if any. */
export async function addForeignKeys(session: MySession, links: Link[]): Promise<Map<Link, Note>> {
  const notes = new Map<Link, Note>();
  const subject = ({ key, child }: Link) => [`Foreign key "${key.name}"`, child.request.table] as const;
  // The server would take such a key, and then ignore it or refuse every row.
  for (const link of links.filter(({ child, parentLacksKeys }) => child.isWide || parentLacksKeys)) {
    const note = notCarriedNote(...subject(link));
    notes.set(link, { ...note, message: `${note.message} Only InnoDB tables have foreign keys.` });
  }
  const tried = links.filter((link) => !notes.has(link));
  const refusals = await session.attemptEach(
    tried.map(
      ({ child, key, parent, isTaken }) =>
        `ALTER TABLE ${quoted(child.name)} ${addKeySql(key, isTaken ? interimName(key.name) : key.name, { ...key.parent, name: parent })}`,
    ),
  );
  for (const [at, link] of tried.entries()) if (refusals[at]) notes.set(link, leftOut(...subject(link), refusals[at]));
  const unsure = tried.filter((link) => !notes.has(link) && !link.isMet);
  const counts = await orphans(
    session,
    unsure.map((link) => ({ ...link, child: link.child.name })),
  );
  for (const [at, link] of unsure.entries()) if (counts[at]) notes.set(link, unvalidated(...subject(link)));
  return notes;
}
