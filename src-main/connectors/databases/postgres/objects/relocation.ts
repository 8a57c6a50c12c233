/**
 * Respells objects for a copy whose schemas have other names. Only the names that the source is known to
 * have are changed, so an extension's stay, as does a column of a table that is named like a schema.
 */
import { type DatabaseObject, type ObjectRef, liesInSchema } from '../../../../../src-shared/database-objects.ts';
import { type TableRef, tableRef } from '../../../../../src-shared/schema.ts';
import { mentionOf } from '../../../../engine/names.ts';
import type { Move } from '../../../../engine/objects/contract.ts';
import { tokenize, unquoted } from '../../../kit/sql/lexer.ts';
import { DEFAULT_SCHEMA, syntax, textLiteral } from '../dialect.ts';
import { catalogSpelling } from '../keywords.ts';
import { type QualifiedName, respell } from '../qualified-names.ts';
import { SHAPE, UNVALIDATED_CHECK } from './definitions.ts';
import { CONFIGURATION_ROW, isRoutine } from './kinds.ts';
import { mentionsOf } from './mentions.ts';

export class Relocation {
  constructor(
    private readonly move: Move,
    private readonly defaultSchema: string,
  ) {}

  of(object: DatabaseObject): DatabaseObject | undefined {
    const ref = this.ref(object);
    if (object.kind === 'schema' && ref.name !== object.name)
      return { ...object, ...ref, sql: `CREATE SCHEMA ${catalogSpelling(ref.name)}`, settings: undefined };
    const sql = isRoutine(object) ? this.routineSql(object) : this.definitionSql(object);
    const settings = Object.entries(object.settings ?? {}).map(([key, value]): [string, string] => [
      key,
      key === SHAPE || key.startsWith(UNVALIDATED_CHECK) ? this.sql(value) : value,
    ]);
    if (sql === undefined) return undefined;
    return {
      ...object,
      ...{ schema: undefined, ...ref },
      sql,
      settings: object.settings && Object.fromEntries(settings),
      usesTables: object.usesTables.map((used) => ({ columns: used.columns, ...this.place(used) })),
      usesObjects: object.usesObjects.map((used) => this.ref(used)),
    };
  }

  private place({ schema: from = DEFAULT_SCHEMA, name }: TableRef): TableRef {
    const schema = this.move.schemaOf({ schema: from, name });
    return tableRef({ schema: schema === this.defaultSchema ? undefined : schema, name });
  }

  private ref(object: ObjectRef): ObjectRef {
    const { kind, name, signature, table } = object;
    if (kind === 'schema') return { kind, name: this.move.target(name) };
    return {
      kind,
      ...(liesInSchema(object) || kind === CONFIGURATION_ROW
        ? this.place(object)
        : { name: kind === 'cast' ? this.sql(name) : name }),
      ...(signature !== undefined && { signature: kind === CONFIGURATION_ROW ? signature : this.sql(signature) }),
      ...(table && { table: this.place(table) }),
    };
  }

  private sql(sql: string): string {
    return respell(sql, (name) => ({ ...name, schema: this.move.schemaOf(name) }));
  }

  /** A range's multirange type is no object of its own, and goes where the range goes. */
  private definitionSql({ kind, schema = DEFAULT_SCHEMA, name, sql }: DatabaseObject): string {
    const home = this.move.schemaOf({ schema, name });
    if (kind !== 'type' || home === schema) return this.sql(sql);
    return this.sql(sql).replace(/, MULTIRANGE_TYPE_NAME = .*/s, (end) =>
      respell(end, (each) => ({ ...each, schema: home })),
    );
  }

  /**
   * A body is text to the catalog. Its full names are changed, and its bare names get a search path that leads to the
   * copy. One that builds a moved name into a string, or is in another language, cannot be trusted to find the copy.
   */
  private routineSql(object: DatabaseObject): string | undefined {
    const tokens = tokenize(object.sql, syntax);
    const last = tokens.at(-1)?.text ?? '';
    const tag = /^\$\w*\$/.exec(last)?.[0];
    if (tag === undefined || /^ LANGUAGE (c|internal)$/m.test(object.sql)) return this.sql(object.sql);
    const head = this.sql(object.sql.slice(0, -last.length - 'AS '.length));
    const text = last.slice(tag.length, -tag.length);
    const body = /^ LANGUAGE (sql|plpgsql)$/m.test(head) ? this.bodySql(text) : text;
    const mentions = mentionsOf(object);
    const mentioned = this.move.names.filter(({ name }) => mentions(name));
    const plain = body.replaceAll('"', '');
    const isStale = ({ schema, name }: QualifiedName): boolean =>
      plain.toLowerCase().includes(`${schema}.${name}`.toLowerCase()) && mentionOf(`${schema}.${name}`).test(plain);
    if (mentioned.some(isStale)) return undefined;

    const own = /^ SET search_path TO (.*)\n/m.exec(head);
    const path = own
      ? tokenize(own[1] ?? '', syntax)
          .filter(({ kind }) => kind === 'string')
          .map(unquoted)
      : mentioned.length > 0
        ? [...mentioned.map(({ schema }) => schema), DEFAULT_SCHEMA]
        : [];
    const schemas = new Set(this.move.names.map(({ schema }) => schema));
    const moved = [
      ...new Set(path.flatMap((schema) => (schemas.has(schema) ? [this.move.target(schema), schema] : schema))),
    ];
    const setting = moved.length > 0 ? ` SET search_path TO ${moved.map(textLiteral).join(', ')}\n` : '';
    return `${own ? head.replace(own[0], () => setting) : head + setting}AS ${tag}${body}${tag}`;
  }

  /** People write names in any letter case, and those of sequences as plain strings. */
  private bodySql(body: string): string {
    try {
      const tokens = tokenize(body, syntax);
      const texts = tokens.map(({ kind, text }, at) => {
        if (kind === 'word' && [tokens[at - 1]?.text, tokens[at + 1]?.text].includes('.'))
          return text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
        const isSequence = text.startsWith("'") && /^(next|curr|set)val$/i.test(tokens[at - 2]?.text ?? '');
        return isSequence ? textLiteral(this.sql(unquoted({ kind, text }))) : text;
      });
      return this.sql(texts.join(''));
    } catch {
      // The source never checked this body either.
      return body;
    }
  }
}
