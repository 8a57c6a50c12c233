import {
  type DatabaseObject,
  NO_OBJECTS,
  type ObjectListing,
  type ObjectRef,
} from '../../../../../src-shared/database-objects.ts';
import type { Note } from '../../../../../src-shared/report.ts';
import type { Table } from '../../../../../src-shared/schema.ts';
import type { ObjectScope } from '../../../../engine/objects/contract.ts';
import { useFinder } from '../../../kit/sql/uses.ts';
import { grantLines, isAdministrator } from '../grants.ts';
import { sequencesOf } from '../sequences.ts';
import type { Server } from '../server.ts';
import type { MySession } from '../session.ts';
import { hiddenKinds, readObjects } from './list.ts';
import { namesIn } from './text.ts';

/** Nothing can name a trigger, an event or a package's body. */
const isUsable = ({ kind }: ObjectRef): boolean => !['trigger', 'event', 'package body'].includes(kind);

function hiddenNote(hidden: Map<string, string>): Note[] {
  const list = new Intl.ListFormat('en-GB');
  const kinds = [...hidden.keys()].filter((kind) => !kind.startsWith('package')).map((kind) => `${kind}s`);
  const privileges = list.format(new Set(hidden.values()));
  const message = `The server may hide ${list.format(kinds)} from this login, and those are neither named nor carried. Grant it ${privileges} on the database.`;
  return hidden.size > 0 ? [{ kind: 'not-carried', message }] : [];
}

/** `tables` are all the database's, and `described` the snapshot's. A table can need only a sequence. */
export async function sourceObjects(
  session: MySession,
  server: Server,
  scope: ObjectScope,
  tables: Pick<Table, 'name'>[],
  described: Table[],
): Promise<ObjectListing & { notes: Note[] }> {
  const needs = described.flatMap((table) =>
    table.columns.flatMap(sequencesOf).map((sequence) => ({ sequence, table: { name: table.name } })),
  );
  if (scope === 'needed' && needs.length === 0) return { ...NO_OBJECTS, notes: [] };
  const { objects, unreadable } = await readObjects(
    session,
    server,
    ({ kind }) => scope === 'all' || kind === 'sequence',
  );
  const [[name, collation, login] = []] = await session.arrays(
    'SELECT database(), @@collation_database, current_user()',
  );
  const [database, grants] = [{ name: String(name), collation: String(collation) }, await grantLines(session)];
  const usesOf = useFinder(tables, described, [...objects, ...unreadable].filter(isUsable));

  const complete = (object: DatabaseObject): DatabaseObject => {
    const tokens = namesIn(object);
    const neededBy = needs.filter(({ sequence }) => object.kind === 'sequence' && sequence === object.name);
    return {
      ...object,
      // Only a package's body uses the name that follows CREATE.
      ...usesOf(object, object.kind === 'sequence' ? [] : tokens.slice(object.kind === 'package body' ? 0 : 3)),
      ...(neededBy.length > 0 && { neededBy: neededBy.map(({ table }) => table) }),
      database,
      // No login has more rights than an administrator had.
      runsAs: object.runsAs === login && isAdministrator(grants) ? undefined : object.runsAs,
    };
  };
  const hidden = hiddenKinds(grants, database.name);
  return { objects: objects.map(complete), unreadable, hiddenKinds: [...hidden.keys()], notes: hiddenNote(hidden) };
}
