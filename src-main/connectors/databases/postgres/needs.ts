/**
 * A table's `needs` name the types, sequences and extensions of its columns, without any code. They serve where the run
 * does not plan those as objects: the source gave none, or the destination's are someone else's.
 */
import type { DatabaseObject } from '../../../../src-shared/database-objects.ts';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { StageRequest } from '../../../engine/destination.ts';
import type { PlannedObject } from '../../../engine/objects/contract.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { fragment } from '../../kit/sql/guard.ts';
import { refOf } from './catalog.ts';
import { syntax, textLiteral } from './dialect.ts';
import { type GrownEnum, grownEnum } from './enums.ts';
import { qualifiedSql } from './qualified-names.ts';
import type { Need } from './user-types.ts';

/** The kind of object, and what stands between its name and its definition. */
const forms: Record<string, [kind: string, link: string]> = {
  enum: ['type', 'AS ENUM'],
  composite: ['type', 'AS'],
  range: ['type', 'AS RANGE'],
  domain: ['domain', 'AS'],
  collation: ['collation', ''],
  sequence: ['sequence', ''],
};

export interface Provisions {
  created: PlannedObject[];
  grown: GrownEnum[];
  /** Statements that move shared sequences on. */
  advance: string[];
}

const formOf = ({ kind }: Need): [string, string] => (Object.hasOwn(forms, kind) && forms[kind]) || ['extension', ''];

/** An existing table keeps its own counters and types. It only gets the types and labels that it lacks. */
export function needsOf(requests: StageRequest[]): (Need & { mustMatch: boolean })[] {
  const needs = new Map<string, Need & { mustMatch: boolean }>();
  for (const { table, merge } of requests) {
    for (const need of table.needs?.filter(({ kind }) => !merge || kind !== 'sequence') ?? []) {
      const id = `${need.kind} ${qualifiedSql(need)}`;
      needs.set(id, { ...need, mustMatch: !merge || Boolean(needs.get(id)?.mustMatch) });
    }
  }
  return [...needs.values()];
}

/** A sequence that several columns share outlives the tables, so it only ever moves forward. */
function sequenceSql(need: Need): { options: string; advance: string } {
  const [, options = '', step = '1', least = '1', most = '1', start = '1'] =
    /^(INCREMENT (-?\d+) MINVALUE (-?\d+) MAXVALUE (-?\d+) [A-Z ]+) START (-?\d+)$/.exec(need.sql) ?? [];
  const name = qualifiedSql(need);
  const position = `greatest(least(${start}, ${most}), ${least})::bigint`;
  const isBehind = `last_value ${step.startsWith('-') ? '>' : '<'} ${start}`;
  const advance = `SELECT setval(${textLiteral(name)}, ${position}, ${position} <> ${start}) FROM ${name} WHERE ${isBehind}`;
  return { options, advance };
}

function objectFor(need: Need, defaultSchema: string): DatabaseObject {
  const [kind, link] = formOf(need);
  const uses = { usesTables: [], usesObjects: [] };
  if (kind === 'extension') {
    const sql = `CREATE EXTENSION IF NOT EXISTS ${doubleQuoted(need.name)} SCHEMA ${doubleQuoted(need.schema)} CASCADE`;
    return { kind, name: need.name, sql, ...uses };
  }
  const definition = kind === 'sequence' ? sequenceSql(need).options : fragment(need.sql, syntax);
  const sql = `CREATE ${kind.toUpperCase()} ${qualifiedSql(need)} ${link} ${definition}`;
  return { kind, ...refOf(need, defaultSchema), sql, ...uses };
}

/** What the destination must get. `present` are its own, spelt as needs, and `planned` the objects of the run. */
export function provisionsFor(
  needs: ReturnType<typeof needsOf>,
  present: Need[],
  planned: DatabaseObject[],
  defaultSchema: string,
): Provisions {
  const provisions: Provisions = { created: [], grown: [], advance: [] };
  const family = (kind: string): string => (kind === 'domain' ? 'type' : kind);
  const idOf = (kind: string, { schema = defaultSchema, name }: { schema?: string; name: string }): string =>
    JSON.stringify([family(kind), kind === 'extension' ? '' : schema, name]);
  const plannedById = new Map(planned.map((object) => [idOf(object.kind, object), object]));
  const presentById = new Map(present.map((need) => [idOf(formOf(need)[0], need), need]));
  for (const need of needs) {
    const id = idOf(formOf(need)[0], need);
    const [object, existing] = [plannedById.get(id), presentById.get(id)];
    if (need.kind === 'sequence' && object?.state === undefined) provisions.advance.push(sequenceSql(need).advance);
    if (object) continue;
    if (!existing) provisions.created.push({ object: objectFor(need, defaultSchema), action: 'create' });
    else if (existing.kind === 'enum' && need.kind === 'enum') provisions.grown.push(...grownEnum(need, existing));
    else if (need.mustMatch && existing.sql !== need.sql && family(formOf(need)[0]) === 'type') {
      throw new DataPortalError(
        'mismatch',
        `The type "${need.name}" is ${need.sql} in the source, but ${existing.sql} in the destination. Alter or rename the destination's, or give its columns another type.`,
      );
    }
  }
  return provisions;
}
