import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import type { Table } from '../../../../src-shared/schema.ts';
import { nameList } from '../../../../src-shared/wording.ts';
import type { StageRequest } from '../../../engine/destination.ts';
import { type Dialect, doubleQuoted } from '../../kit/sql/dialect.ts';
import { fragment } from '../../kit/sql/guard.ts';
import { tokenize, unquoted } from '../../kit/sql/lexer.ts';
import type { StagingNames } from '../../kit/sql/staging.ts';
import { syntax, textLiteral } from './dialect.ts';
import { type GrownEnum, addLabelsSql, enumSql, isPartOfType, mergeLabels } from './enums.ts';
import { type PgSession, sqlState } from './session.ts';
import { type Need, UserTypes } from './user-types.ts';

/** What follows CREATE and DROP, and what stands between the name and the definition. */
const forms: Record<string, [string, string]> = {
  enum: ['TYPE', 'AS ENUM'],
  composite: ['TYPE', 'AS'],
  range: ['TYPE', 'AS RANGE'],
  domain: ['DOMAIN', 'AS'],
  collation: ['COLLATION', ''],
  sequence: ['SEQUENCE', ''],
};

const ALREADY_EXISTS = ['42P07', '42710'];

function labelsOf({ sql }: Need): string[] {
  return tokenize(sql, syntax)
    .filter(({ kind }) => kind === 'string')
    .map(unquoted);
}

/** Makes the schemas, types, sequences and extensions that a run's tables need, and remembers how to take them back. */
export class Needs {
  /** Statements that drop what was made, the latest first. */
  readonly undo: string[] = [];
  /** Statements for the commit. */
  readonly advance: string[] = [];
  readonly enums: GrownEnum[] = [];
  readonly notes: Note[] = [];
  private unknownCollations: string[] = [];

  constructor(
    private readonly session: PgSession,
    private readonly dialect: Dialect,
    private readonly names: StagingNames,
  ) {}

  async provide(requests: StageRequest[], defaultSchema: string): Promise<void> {
    const idOf = (need: Need): string => `${need.kind} ${this.dialect.table(need)}`;
    const tables = requests.flatMap(({ table, merge }) => (merge ? [] : table));
    const ofNewTables = new Set(tables.flatMap((table) => table.needs ?? []).map(idOf));
    // An existing table keeps its own counters and types. It only gets the types and labels that it lacks.
    const all = requests.flatMap(
      ({ table, merge }) => table.needs?.filter(({ kind }) => !merge || kind !== 'sequence') ?? [],
    );
    const needs = [...new Map(all.map((need) => [idOf(need), need])).values()];
    const schemas = new Set([...tables, ...needs].map(({ schema = defaultSchema }) => schema));
    const sql = 'SELECT name FROM unnest($1::text[]) name WHERE name NOT IN (SELECT nspname FROM pg_namespace)';
    for (const { name } of await this.session.rows<{ name: string }>(sql, [...schemas])) {
      await this.make('SCHEMA', doubleQuoted(name), '');
    }
    const existing = needs.length > 0 ? (await UserTypes.read(this.session)).needs() : [];
    for (const need of needs) {
      const found = existing.find(({ schema, name }) => schema === need.schema && name === need.name);
      await this.provideOne(need, found, ofNewTables.has(idOf(need)));
    }
    await this.findUnknownCollations(tables);
  }

  /** The request without the collations that the destination lacks. */
  downgrade(request: StageRequest): StageRequest {
    if (request.merge || this.unknownCollations.length === 0) return request;
    const columns = request.table.columns.map((column) =>
      this.unknownCollations.includes(column.collationSql ?? '') ? { ...column, collationSql: undefined } : column,
    );
    return { ...request, table: { ...request.table, columns } };
  }

  private async make(what: string, name: string, definition: string): Promise<void> {
    await this.session.run(`CREATE ${what} ${name} ${definition}`);
    this.undo.unshift(`DROP ${what} ${name}`);
  }

  private async provideOne(need: Need, existing: Need | undefined, mustMatch: boolean): Promise<void> {
    const name = this.dialect.table(need);
    const [what, link] = (Object.hasOwn(forms, need.kind) && forms[need.kind]) || [];
    if (what === undefined) {
      await this.make('EXTENSION', doubleQuoted(need.name), `SCHEMA ${doubleQuoted(need.schema)} CASCADE`).catch(
        (error: unknown) => {
          if (sqlState(error) === '') throw error;
          if (ALREADY_EXISTS.includes(sqlState(error))) return;
          this.notes.push({
            kind: 'not-carried',
            message: `The extension "${need.name}" is not carried. ${(error as Error).message}`,
          });
        },
      );
    } else if (need.kind === 'sequence') await this.provideSequence(name, need);
    else if (!existing) await this.make(what, name, `${link} ${fragment(need.sql, syntax)}`);
    else if (existing.kind === 'enum' && need.kind === 'enum')
      await this.growEnum(need, labelsOf(need), labelsOf(existing));
    else if (mustMatch && existing.sql !== need.sql && need.kind !== 'collation') {
      throw new DataPortalError(
        'mismatch',
        `The type "${need.name}" is ${need.sql} in the source, but ${existing.sql} in the destination. Alter or rename the destination's, or give its columns another type.`,
      );
    }
  }

  /** A sequence that several columns share outlives the tables, so it only ever moves forward. */
  private async provideSequence(name: string, { sql }: Need): Promise<void> {
    const [, options = '', step = '1', least = '1', most = '1', start = '1'] =
      /^(INCREMENT (-?\d+) MINVALUE (-?\d+) MAXVALUE (-?\d+) [A-Z ]+) START (-?\d+)$/.exec(sql) ?? [];
    await this.make('SEQUENCE', name, options).catch((error: unknown) => {
      if (!ALREADY_EXISTS.includes(sqlState(error))) throw error;
    });
    const position = `greatest(least(${start}, ${most}), ${least})::bigint`;
    const isBehind = `last_value ${step.startsWith('-') ? '>' : '<'} ${start}`;
    this.advance.push(
      `SELECT setval(${textLiteral(name)}, ${position}, ${position} <> ${start}) FROM ${name} WHERE ${isBehind}`,
    );
  }

  /** The successor has a name of staging's, so it is cleared away with that unless the swap takes place. */
  private async growEnum({ schema, name }: Need, wanted: string[], present: string[]): Promise<void> {
    const added = wanted.filter((label) => !present.includes(label));
    if (added.length === 0) return;
    const grown = { schema, name, interim: this.names.next(), labels: mergeLabels(wanted, present), added };
    if (await isPartOfType(this.session, grown)) {
      for (const sql of addLabelsSql(grown)) await this.session.run(sql);
      return;
    }
    await this.session.run(
      `CREATE TYPE ${enumSql(grown, grown.interim)} AS ENUM (${grown.labels.map(textLiteral).join(', ')})`,
    );
    this.enums.push(grown);
  }

  private async findUnknownCollations(tables: Table[]): Promise<void> {
    const columns = tables.flatMap((table) => table.columns).filter(({ collationSql }) => collationSql !== undefined);
    if (columns.length === 0) return;
    const sql = 'SELECT DISTINCT name FROM unnest($1::text[]) name WHERE to_regcollation(name) IS NULL';
    const unknown = (
      await this.session.rows<{ name: string }>(
        sql,
        columns.map(({ collationSql }) => collationSql),
      )
    ).map(({ name }) => name);
    this.unknownCollations = unknown;
    if (unknown.length > 0)
      this.notes.push({
        kind: 'not-carried',
        message: `The destination lacks the collations ${nameList(unknown)}, so its default is used.`,
      });
  }
}
