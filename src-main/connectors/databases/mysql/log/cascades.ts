/** InnoDB carries out the actions of foreign keys itself, and the binary log leaves out the rows that they change. */
import type { ForeignKey } from '../../../../../src-shared/schema.ts';
import type { Coverage, LoggedTable } from '../../../../engine/change-log.ts';
import type { TableKey } from '../catalog.ts';

/** The followed tables that a change of one table's rows may alter, in ways that the engine cannot trace. */
export interface Reach {
  onDelete: Set<number>;
  onUpdate: Set<number>;
  /** Only an update that changes the table's key. */
  onNewKey: Set<number>;
}

export interface Cascades {
  /** By the name of the table whose rows change. */
  reach: Map<string, Reach>;
  /** For each followed table: the deletes that the engine can trace, or that an ancestor cannot be watched. */
  limits: Pick<Coverage, 'cascades'>[];
  hidden: Set<number>;
}

const acts = (action: ForeignKey['onDelete']): boolean => action !== 'RESTRICT' && action !== 'NO ACTION';

export function hasAction({ onDelete, onUpdate }: ForeignKey): boolean {
  return acts(onDelete) || acts(onUpdate);
}

/** `keys` are the database's foreign keys that have an action, and `visible` the tables that the login sees. */
export function findCascades(tables: LoggedTable[], keys: TableKey[], visible: Set<string>): Cascades {
  const [reach, hidden] = [new Map<string, Reach>(), new Set<number>()];
  const placeOf = (name: string): number => tables.findIndex(({ table }) => table.name === name);
  const keysOf = (name: string): TableKey[] => keys.filter(({ table }) => table === name);
  const isToKey = ({ parent, parentColumns }: TableKey): boolean =>
    parent.schema === undefined && tables[placeOf(parent.name)]?.key?.join('\0') === parentColumns.join('\0');
  /** Text may match its parent's in another letter case, which the copy's collation need not know. */
  const isTraceable = (key: TableKey, { table }: LoggedTable): boolean =>
    isToKey(key) && table.columns.every(({ name, type }) => !key.columns.includes(name) || type.kind !== 'text');

  const limits = tables.map((logged, at) => {
    const seen = new Set<string>();
    /** Marks a change of a key's parent as reaching the table, and whatever leads to such a change. */
    const watch = (key: TableKey, event: keyof Reach): void => {
      const { name, schema } = key.parent;
      if (schema !== undefined || !visible.has(name)) return void hidden.add(at);
      const found = reach.get(name) ?? { onDelete: new Set(), onUpdate: new Set(), onNewKey: new Set() };
      reach.set(name, found);
      found[event].add(at);
      const id = JSON.stringify([name, event, key.parentColumns]);
      if (seen.has(id)) return;
      seen.add(id);
      for (const above of keysOf(name)) {
        const setsColumns = event !== 'onDelete' && above.columns.some((each) => key.parentColumns.includes(each));
        if (above.onDelete === 'CASCADE' ? event === 'onDelete' : acts(above.onDelete) && setsColumns)
          watch(above, 'onDelete');
        if (acts(above.onUpdate) && setsColumns) watch(above, isToKey(above) ? 'onNewKey' : 'onUpdate');
      }
    };
    const cascades: Coverage['cascades'] = [];
    for (const key of keysOf(logged.table.name)) {
      if (acts(key.onUpdate)) watch(key, isToKey(key) ? 'onNewKey' : 'onUpdate');
      if (!acts(key.onDelete)) continue;
      if (isTraceable(key, logged)) cascades.push({ parent: placeOf(key.parent.name), columns: key.columns });
      else watch(key, 'onDelete');
    }
    return { cascades };
  });
  return { reach, limits, hidden };
}
