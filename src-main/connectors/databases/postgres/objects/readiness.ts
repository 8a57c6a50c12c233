/**
 * What staging may use. Objects change only in the swap, so staging can use those that stay as they are, and new types
 * under interim names. A part of a table that uses anything else waits for the swap.
 */
import type { DatabaseObject } from '../../../../../src-shared/database-objects.ts';
import type { Column, Table, TableRef } from '../../../../../src-shared/schema.ts';
import type { StagingNames } from '../../../kit/sql/staging.ts';
import { type QualifiedName, mapTableSql, namesIn, qualifiedSql, respell } from '../qualified-names.ts';
import { logicalType } from '../types.ts';
import { CONFIGURATION_ROW, isType, isView } from './kinds.ts';
import { createSql, hasUnvalidatedChecks } from './statements.ts';
import { lateObjects, tableReaders } from './timing.ts';
import type { Task } from './work.ts';

/** `early` is in the swap but before it locks a live table, and `late` once the new tables have their names. */
export type Moment = 'staging' | 'early' | 'late';

export function latest(moments: Moment[]): Moment {
  return moments.includes('late') ? 'late' : moments.includes('early') ? 'early' : 'staging';
}

const isTypeLike = (object: DatabaseObject): boolean => isType(object) || object.kind === 'collation';
const isCode = (object: DatabaseObject): boolean =>
  !isTypeLike(object) && !isView(object) && !object.table && !['schema', 'sequence'].includes(object.kind);

/** A range's functions are named after it, and a base type needs functions, so neither can have an interim name. */
const CAN_BE_INTERIM = /^CREATE (DOMAIN|COLLATION|TYPE (?:"[^"]*"|[^" ])+ AS (ENUM )?\()/;

export class Readiness {
  /** The interim names of schemas that the destination lacks. */
  readonly interimSchemas = new Map<string, string>();
  /** The interim names of types and collations, by `qualifiedSql` of their own, each after those that it uses. */
  readonly interimTypes = new Map<string, { object: DatabaseObject; name: string }>();
  /** A routine, an operator or the like is new or changed. Any other routine may call it. */
  readonly hasNewCode: boolean;
  private readonly waiting = new Map<string, Moment>();
  private readonly knownTypes: Set<string>;
  private readonly hasNewExtension: boolean;
  /** An index uses a cast or a default operator class without naming it. */
  private readonly holdsAllKeys: boolean;

  /** `tables` are those of the run. */
  constructor(
    tasks: Task[],
    tables: TableRef[],
    private readonly defaultSchema: string,
    names: StagingNames,
  ) {
    const objects = tasks.map(({ object }) => object);
    const changed = tasks.filter(({ isChanged }) => isChanged).map(({ object }) => object);
    this.hasNewCode = changed.some(isCode);
    this.hasNewExtension = changed.some(({ kind }) => kind === 'extension' || kind === CONFIGURATION_ROW);
    this.holdsAllKeys = tasks.some(
      ({ object, action, present }) => /^(cast|operator )/.test(object.kind) && present && action !== 'none',
    );
    this.knownTypes = new Set(objects.filter(isTypeLike).map((object) => this.idOf(object)));

    const late = lateObjects(objects);
    const readers = tableReaders(
      objects,
      tables.map(({ name }) => name),
    );
    for (const table of tables) this.waiting.set(this.idOf(table), 'late');
    for (const object of readers) if (!object.table) this.waiting.set(this.idOf(object), 'late');
    const pending = tasks.filter(({ object }) => !object.table && !late.has(object) && !readers.has(object));
    for (const { object, action } of pending) if (action !== 'none' && !isTypeLike(object)) this.wait(object, 'early');
    for (const { object, action } of pending.filter(({ object }) => isTypeLike(object))) {
      const moment = this.ofNames(object.sql, this.idOf(object));
      if (moment !== 'staging' || hasUnvalidatedChecks(object)) this.wait(object, latest([moment, 'early']));
      else if (action !== 'create') continue;
      else if (!CAN_BE_INTERIM.test(object.sql) || this.usesLaterType(object, pending)) this.wait(object, 'early');
      else this.interimTypes.set(this.idOf(object), { object, name: names.next() });
    }
  }

  /** When a column's type and collation are there. `needsExtension` says that its table needs one. */
  ofType({ native, collationSql = '' }: Column, needsExtension: boolean): Moment {
    // A type that a user gave the column may lack its schema.
    const mayBeExtensions = needsExtension && !native.includes('.') && !logicalType(native.replace(/\[\]$/, ''));
    if (mayBeExtensions && this.hasNewExtension) return 'early';
    return latest(
      namesIn(`${native} ${collationSql}`).map((name) => {
        const id = qualifiedSql(name);
        return this.waiting.get(id) ?? (this.hasNewExtension && !this.knownTypes.has(id) ? 'early' : 'staging');
      }),
    );
  }

  /** When a formula, a check or an index gives the results that it will give after the swap. */
  ofExpression(sql: string | undefined): Moment {
    if (sql === undefined) return 'staging';
    return latest([
      this.ofNames(sql),
      this.holdsAllKeys ? 'early' : 'staging',
      sql.includes("'::regclass") ? 'late' : 'staging',
    ]);
  }

  /** A table as staging spells it. */
  inStaging<Some extends Table>(table: Some): Some {
    return this.interimTypes.size === 0 ? table : mapTableSql(table, (sql) => this.withInterimNames(sql));
  }

  interimSql(): string[] {
    return [...this.interimTypes.values()].map(({ object }) => this.withInterimNames(createSql(object)));
  }

  /** For when the server refuses the interim types. The swap tries each, and says what it refuses. */
  doWithoutInterimTypes(): void {
    for (const { object } of this.interimTypes.values()) this.wait(object, 'early');
    this.interimTypes.clear();
  }

  idOf({ schema = this.defaultSchema, name }: TableRef): string {
    return qualifiedSql({ schema, name });
  }

  private wait(object: DatabaseObject, moment: Moment): void {
    this.waiting.set(this.idOf(object), latest([moment, this.waiting.get(this.idOf(object)) ?? moment]));
  }

  /** Whether it is built from a new type that has not had its turn yet. */
  private usesLaterType(object: DatabaseObject, tasks: Task[]): boolean {
    const used = new Set(namesIn(object.sql).map(qualifiedSql));
    return tasks.some(({ object: other, action }) => {
      const id = this.idOf(other);
      return action === 'create' && other !== object && isTypeLike(other) && used.has(id) && !this.interimTypes.has(id);
    });
  }

  private ofNames(sql: string, own?: string): Moment {
    return latest(
      namesIn(sql).map(({ isCall, ...name }) => {
        const id = qualifiedSql(name);
        if (id === own && !isCall) return 'staging';
        return this.waiting.get(id) ?? (this.hasNewCode && (isCall || !this.knownTypes.has(id)) ? 'early' : 'staging');
      }),
    );
  }

  private withInterimNames(sql: string): string {
    return respell(sql, (name, isCall): QualifiedName | undefined => {
      const interim = isCall ? undefined : this.interimTypes.get(qualifiedSql(name));
      return interim && { schema: this.interimSchemas.get(name.schema) ?? name.schema, name: interim.name };
    });
  }
}
