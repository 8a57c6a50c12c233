import { type DatabaseObject, objectLabel } from '../../../../../src-shared/database-objects.ts';
import type { TableRef } from '../../../../../src-shared/schema.ts';
import { listed } from '../../../../engine/notes.ts';
import type { DestinationObjects, Fitted, RefusedObject } from '../../../../engine/objects/contract.ts';
import type { Server } from '../server.ts';
import type { MySession } from '../session.ts';
import { chooseDefiners } from './definers.ts';
import { listObjects, objectIdentity } from './list.ts';
import { retargeted } from './text.ts';

async function adapt(
  session: MySession,
  server: Server,
  database: string,
  objects: DatabaseObject[],
  tables: TableRef[],
): Promise<Fitted> {
  const refused: RefusedObject[] = [];
  const local = objects.flatMap((object) => {
    const from = object.database?.name ?? database;
    const sql = from === database ? object.sql : retargeted(object, from, database, server.caseSensitiveTables);
    if (sql !== undefined) return { ...object, sql };
    refused.push({
      object,
      reason: `it may name the database "${from}" in a place where that cannot be rewritten for the copy`,
    });
    return [];
  });
  const defined = await chooseDefiners(session, { objects: local, tables }, database);
  const events = defined.objects.filter(({ kind }) => kind === 'event');
  return {
    objects: defined.objects,
    refused: [...refused, ...defined.refused],
    notes: [
      ...defined.notes,
      ...events.map((event) => listed('caution', 'Scheduled events arrive disabled', objectLabel(event))),
    ],
  };
}

export function destinationObjects(session: MySession, server: Server, database: string): DestinationObjects {
  return {
    list: () => listObjects(session, server, database),
    identity: (object) => objectIdentity(object, server),
    adapt: (objects, tables) => adapt(session, server, database, objects, tables),
  };
}
