/** What an Access file says of itself, in its own tables MSysObjects, MSysRelationships and MSysComplexColumns. */
import type { Note } from '../../../../src-shared/report.ts';
import type { Column, Table } from '../../../../src-shared/schema.ts';
import { parseDigits } from '../../../engine/values/numbers.ts';
import { familyOf } from '../../../engine/values/types.ts';
import { notCarriedByKind } from '../../kit/sql/catalog.ts';
import { groupsOf } from '../../kit/sql/group.ts';
import { bareTable, missingTable } from '../../kit/sql/reading.ts';
import type { LiveKey } from '../../kit/sql/vendor.ts';
import { type Definition, readDefinition, readProperties } from './definition.ts';
import { COMPLEX, YES_NO, typeOf } from './fields.ts';
import type { AccessFile } from './file.ts';
import { spelledRows } from './rows.ts';

const OBJECTS_PAGE = 2;
const [TABLE, SYSTEM_FLAGS] = [1, 0x80000002];
const otherKinds: Record<number, string> = { 4: 'Linked tables', 5: 'Saved queries', 6: 'Linked tables' };
/** Of a relationship. */
const [UNENFORCED, CASCADES_UPDATES, CASCADES_DELETES, NULLS_ON_DELETE] = [0x2, 0x100, 0x1000, 0x2000];

const RELATIONSHIP_FIELDS = ['szRelationship', 'icolumn', 'grbit', 'szObject', 'szReferencedObject'];

type Row = (string | undefined)[];

interface Entry {
  name: string;
  page: number;
  properties?: string;
  /** It holds the values of another table's attachment or multi-valued field. */
  holds?: { table: string; column: string };
}

/** A default is an expression in Access's own language. */
function defaultOf(expression: string, { type }: Pick<Column, 'type'>): Column['default'] {
  const text = expression.replace(/^=/, '').trim();
  if (text === '' || /^null$/i.test(text)) return type.kind === 'boolean' ? { kind: 'value', value: 'f' } : undefined;
  if (type.kind === 'timestamp' && /^now\(\)$/i.test(text)) return { kind: 'now' };
  if (type.kind === 'boolean' && /^(yes|true|on|-?1|no|false|off|0)$/i.test(text))
    return { kind: 'value', value: /^(no|false|off|0)$/i.test(text) ? 'f' : 't' };
  if (type.kind === 'text' && /^"([^"]|"")*"$/.test(text))
    return { kind: 'value', value: text.slice(1, -1).replaceAll('""', '"') };
  return familyOf(type) === 'number' && parseDigits(text) ? { kind: 'value', value: text } : { kind: 'expression' };
}

export class Catalog {
  readonly tables = new Map<string, Entry>();
  /** Saved queries and linked tables. */
  readonly others: { kind: string; name: string }[] = [];
  readonly foreignKeys: LiveKey[] = [];
  /** Relationships that Access does not enforce are only lines in a diagram. */
  private readonly unenforced: LiveKey[] = [];

  constructor(private readonly file: AccessFile) {
    const system = new Map<string, number>();
    const objects = this.rows(OBJECTS_PAGE, 'Id', 'Name', 'Type', 'Flags', 'LvProp');
    for (const [id, name, type, flags, properties] of objects) {
      const [entry, kind] = [{ name: name ?? '', page: Number(id) & 0xffffff, properties }, otherKinds[Number(type)]];
      const isHidden = (Number(flags) & SYSTEM_FLAGS) !== 0 || /^(~|MSys)/.test(entry.name);
      if (Number(type) === TABLE && isHidden) system.set(entry.name, entry.page);
      else if (Number(type) === TABLE) this.tables.set(entry.name, entry);
      else if (kind && !isHidden) this.others.push({ kind, name: entry.name });
    }
    const owners = new Map([...this.tables.values()].map(({ page, name }) => [page, name]));
    const complex = this.rows(system.get('MSysComplexColumns'), 'ConceptualTableID', 'FlatTableID', 'ColumnName');
    for (const [owner, flat, column = ''] of complex) {
      const table = owners.get(Number(owner) & 0xffffff);
      if (table === undefined) continue;
      let name = `${table}_${column}`;
      while (this.tables.has(name)) name += '_';
      this.tables.set(name, { name, page: Number(flat) & 0xffffff, holds: { table, column } });
    }
    this.readRelationships(system.get('MSysRelationships'));
  }

  /** For a source, the indexes that relationships make count too, and a primary key's stock name does not. */
  describe(name: string, isSource = true): { table: Table; definition: Definition; notes: Note[] } {
    const { file } = this;
    const entry = this.tables.get(name);
    if (!entry) throw missingTable({ name });
    const definition = readDefinition(file, entry.page);
    const properties = readProperties(file, Buffer.from(entry.properties?.slice(2) ?? '', 'hex'));
    const textOf = (owner: string, property: string): string =>
      file.text(properties.get(owner)?.get(property) ?? Buffer.of());
    const table: Table = {
      ...bareTable({ name }),
      comment: textOf('', 'Description') || undefined,
      estimatedRows: definition.rows,
    };

    for (const field of definition.fields) {
      const own = properties.get(field.name);
      if (field.isCalculated) field.resultType = own?.get('ResultType')?.[0];
      field.isAttachment = entry.holds !== undefined && field.name === 'FileData';
      const { native, type, opaque } = typeOf(field, file);
      const isCounter = field.isCounter && field.type !== COMPLEX && type.kind === 'integer';
      const isRequired =
        isCounter || (field.type === YES_NO && !field.isCalculated) || Boolean(own?.get('Required')?.[0]);
      const { last, step } = definition.counter;
      table.columns.push({
        name: field.name,
        type,
        native,
        opaque,
        nullable: !isRequired,
        default: field.isRandomGuid ? { kind: 'expression' } : defaultOf(textOf(field.name, 'DefaultValue'), { type }),
        counter: isCounter ? { next: String(last + step), step } : undefined,
        comment: textOf(field.name, 'Description') || undefined,
      });
    }
    const indexes = definition.indexes.filter(({ role }) => isSource || role !== 'relationship');
    this.addKeys(table, { ...definition, indexes }, entry, isSource);
    const ruled = [...properties.keys()].filter((owner) => textOf(owner, 'ValidationRule'));
    const things = {
      'The formulas, though not the values,': definition.fields.filter(({ isCalculated }) => isCalculated),
      'Validation rules': ruled.map((owner) => ({ name: owner || name })),
      'Unenforced relationships': this.unenforced.filter((key) => key.table.name === name),
    };
    return { table, definition, notes: notCarriedByKind(things, table) };
  }

  private addKeys(table: Table, { indexes, fields }: Definition, { holds }: Entry, isSource: boolean): void {
    const seen = new Set<number>();
    const rank = ['primary', 'plain', 'relationship'];
    for (const { name, role, storage, unique, columns } of indexes.toSorted(
      (a, b) => rank.indexOf(a.role) - rank.indexOf(b.role),
    )) {
      if (seen.has(storage)) continue;
      seen.add(storage);
      if (role === 'primary')
        table.primaryKey = {
          name: name === 'PrimaryKey' && isSource ? undefined : name,
          columns: columns.map((column) => column.name),
        };
      else table.indexes.push({ name, unique, columns });
    }
    for (const column of table.columns) if (table.primaryKey?.columns.includes(column.name)) column.nullable = false;
    table.foreignKeys = this.foreignKeys.flatMap(({ table: child, ...key }) => (child.name === table.name ? key : []));
    const link = holds && fields.find(({ name }) => name.startsWith('_'));
    if (!holds || !link) return;
    table.foreignKeys.push({
      name: `${table.name}_fkey`,
      columns: [link.name],
      parent: { name: holds.table },
      parentColumns: [holds.column],
      onDelete: 'CASCADE',
      onUpdate: 'NO ACTION',
    });
  }

  private readRelationships(page?: number): void {
    const rows = this.rows(page, ...RELATIONSHIP_FIELDS, 'szColumn', 'szReferencedColumn');
    // Access minds no letter case, so a relationship may spell a name otherwise than its table does.
    const spelt = (names: string[], name = ''): string =>
      names.find((each) => each.toLowerCase() === name.toLowerCase()) ?? name;
    /** `at` is the place of the end's column in a row. */
    const end = (given: string | undefined, parts: Row[], at: number): [{ name: string }, string[]] | undefined => {
      const entry = this.tables.get(spelt([...this.tables.keys()], given));
      const names = entry ? readDefinition(this.file, entry.page).fields.map(({ name }) => name) : [];
      return entry && [{ name: entry.name }, parts.map((part) => spelt(names, part[at]))];
    };
    for (const parts of groupsOf(rows, ([name = '']) => name)) {
      const [name = '', , bits, childName, parentName] = parts.sort((a, b) => Number(a[1]) - Number(b[1]))[0];
      const [child, parent] = [end(childName, parts, 5), end(parentName, parts, 6)];
      const has = (flag: number): boolean => (Number(bits) & flag) !== 0;
      if (!child || !parent) continue;
      (has(UNENFORCED) ? this.unenforced : this.foreignKeys).push({
        name,
        table: child[0],
        columns: child[1],
        parent: parent[0],
        parentColumns: parent[1],
        onDelete: has(CASCADES_DELETES) ? 'CASCADE' : has(NULLS_ON_DELETE) ? 'SET NULL' : 'NO ACTION',
        onUpdate: has(CASCADES_UPDATES) ? 'CASCADE' : 'NO ACTION',
      });
    }
  }

  private rows(page: number | undefined, ...names: string[]): Row[] {
    if (page === undefined) return [];
    const definition = readDefinition(this.file, page);
    const fields = names.map((name) => definition.fields.find((field) => field.name === name));
    if (!fields.every((field) => field !== undefined)) throw new RangeError('a system table lacks a column');
    return [...spelledRows(this.file, definition, fields)].map((row) => row.map((value) => value ?? undefined));
  }
}
