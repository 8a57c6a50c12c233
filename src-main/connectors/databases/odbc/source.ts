import { DataPortalError, isKind } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { type Column, type Table, tableKey, tableLabel } from '../../../../src-shared/schema.ts';
import type { Batch, Listing, Snapshot, SnapshotRequest, Source } from '../../../engine/source.ts';
import { familyOf } from '../../../engine/values/types.ts';
import { notCarriedByKind } from '../../kit/sql/catalog.ts';
import { type Dialect, doubleQuoted, isNumeral, singleQuoted } from '../../kit/sql/dialect.ts';
import { parametersOf, typedParameter } from '../../kit/sql/parameters.ts';
import { type Relation, bareTable, missingTable, resultTable } from '../../kit/sql/reading.ts';
import { withoutLocks } from '../../kit/sql/second-read.ts';
import { Sessions } from '../../kit/sql/sessions.ts';
import { type Reader, snapshotOf } from '../../kit/sql/snapshot.ts';
import { fingerprintOf } from '../../kit/sql/staging.ts';
import type { WithoutSnapshot } from '../../kit/sql/without-snapshot.ts';
import { addressOf, attributesOf, joined, type Attribute } from './attributes.ts';
import { Catalog, type Entry, defaultOf } from './catalog.ts';
import { type Field, batchesOf, selectList } from './fields.ts';
import { type Flavour, knownFlavours, standard } from './flavours.ts';
import type { Settings } from './index.ts';
import { OdbcLink, type Parameter, type Target } from './link.ts';
import { LONG_BINARY, LONG_TEXT, LONG_WIDE_TEXT } from './types.ts';

const BLOCK_ROWS = 200;
/** `SQL_TXN_SERIALIZABLE` */
const SERIALIZABLE = 8;

const quotings = [
  doubleQuoted,
  (name: string) => `\`${name.replaceAll('`', '``')}\``,
  (name: string) => `[${name.replaceAll(']', ']]')}]`,
];

/** Whether a system takes a statement. A fault of the connection says nothing about that. */
async function accepts(work: Promise<unknown>): Promise<boolean> {
  return work.then(
    () => true,
    (error: Error) => (isKind(error, 'interrupted', 'locked') ? Promise.reject(error) : false),
  );
}

/** The odbc package sends a parameter as UTF-8, which a driver on Windows takes for the system's code page. */
function checked(values: Parameter[]): Parameter[] {
  if (process.platform !== 'win32' || !values.some((value) => /\P{ASCII}/u.test(String(value)))) return values;
  throw new DataPortalError('usage', 'On Windows, an ODBC parameter must be ASCII. Write the value into the query.');
}

class OdbcSource implements Source {
  readonly dialect = 'odbc';
  readonly runsSql = true;
  private readonly catalog: Catalog;
  private readonly fields = new Map<Column, Field & { isLong: boolean }>();
  private readonly paths = new Map<string, string[]>();
  private quoted = doubleQuoted;
  private isIsolated = false;

  constructor(
    readonly fingerprint: string,
    private readonly sessions: Sessions<OdbcLink>,
    private readonly link: OdbcLink,
    private readonly flavour: Flavour,
    private readonly withoutSnapshot?: WithoutSnapshot,
  ) {
    this.catalog = new Catalog(link);
  }

  async list(): Promise<Listing> {
    const tables = (await this.catalog.list()).map(({ schema, name, kind }) => ({ schema, name, kind }));
    return { tables, notes: notCarriedByKind({ Views: tables.filter(({ kind }) => kind === 'view') }) };
  }

  async snapshot(request: SnapshotRequest): Promise<Snapshot> {
    const { link, flavour } = this;
    const entries = new Map((await this.catalog.list()).map((entry) => [tableKey(entry), entry]));
    const notes: Note[] = [];
    this.isIsolated = Boolean(flavour.setup) || (!request.peek && (await accepts(link.call('isolate', SERIALIZABLE))));
    for (const sql of flavour.setup ?? []) await link.query(sql);

    const tables: Table[] = [];
    let hasKeys = true;
    for (const ref of request.tables) {
      const entry = entries.get(tableKey(ref));
      if (!entry) throw missingTable(ref);
      this.paths.set(tableKey(entry), entry.path);
      if (tables.length === 0) await this.chooseQuoting(() => this.sql.table(entry));
      const table = bareTable(entry, await this.describe(this.sql.table(entry), [], entry));
      if (entry.kind === 'table') hasKeys = (await this.catalog.addKeys(table, entry)) && hasKeys;
      tables.push(table);
    }
    const unknown = hasKeys ? 'Indexes and counters' : 'Keys, indexes and counters';
    if (tables.length > 0)
      notes.push({ kind: 'not-carried', message: `${unknown} are not carried from an ODBC source.` });
    const reader: Reader = {
      dialect: this.sql,
      // Many drivers allow one open result on a connection.
      streams: 1,
      placeholder: (value) => (value.type === 'number' ? typedParameter(value, '?', 31) : '?'),
      describeQuery: (name, sql, values) => this.describeQuery(name, sql, checked(parametersOf(values))),
      read: (table, columns, rest, values, limit) =>
        this.read(table, columns, rest, checked(parametersOf(values)), limit),
    };
    const snapshot = await snapshotOf(reader, request, { tables, notes });
    if (this.isIsolated || request.peek) return snapshot;
    return withoutLocks(snapshot, this.withoutSnapshot, 'the ODBC driver offers no consistent read');
  }

  close(): Promise<void> {
    return this.sessions.stop();
  }

  private get sql(): Dialect {
    const { flavour } = this;
    return {
      syntax: flavour.syntax,
      name: (name) => this.quoted(name),
      table: (table) => [...(this.paths.get(tableKey(table)) ?? []), table.name].map(this.quoted).join('.'),
      literal: (value, type) => {
        if (isNumeral(value, type)) return value;
        // Whether a backslash escapes a quote differs from system to system.
        if (flavour === standard && value.includes('\\'))
          throw new DataPortalError('usage', 'A value with a backslash cannot be compared through ODBC. Use a query.');
        if (type.kind === 'boolean') return value === 't' ? "'1'" : "'0'";
        return ['moment', 'time'].includes(familyOf(type)) ? flavour.moment(value, type) : singleQuoted(value);
      },
    };
  }

  /** MySQL takes double quotes round a column's name for a string, but refuses them round a table's. */
  private async chooseQuoting(from: () => string, values: Parameter[] = []): Promise<void> {
    for (this.quoted of this.flavour === standard ? quotings : [])
      if (await accepts(this.link.query(`SELECT * FROM ${from()} WHERE 1 = 0`, values))) return;
    this.quoted = doubleQuoted;
  }

  private async describeQuery(name: string, sql: string, values: Parameter[]): Promise<Relation> {
    await this.chooseQuoting(() => `(SELECT ${this.quoted('q')}.* FROM (${sql}) q) r`, values);
    const from = `(${sql}) q`;
    return { table: resultTable(name, await this.describe(from, values)), from };
  }

  private async describe(from: string, values: Parameter[], entry?: Entry): Promise<Column[]> {
    const { link, flavour } = this;
    const none = (list: string): ReturnType<OdbcLink['query']> =>
      link.query(`SELECT ${list} FROM ${from} WHERE 1 = 0`, values);
    const declared = entry && (await this.catalog.columns(entry));
    // SQLite's driver drops the start of a result's name up to a dot, and SQLite takes an unknown name for a string.
    const [{ columns: found }, names] = [await none('*'), [...(declared?.keys() ?? [])]];
    const results = found.map((each, at) => ({
      ...each,
      name: names[at]?.endsWith(`.${each.name}`) ? names[at] : each.name,
    }));
    if (!entry) await none(results.map(({ name }) => `q.${this.quoted(name)}`).join());
    const namesSql = flavour.typeNamesSql?.(
      results.map(({ name }) => this.quoted(name)),
      from,
    );
    const [typeNames] = namesSql ? await link.query(namesSql, values) : [];
    const defaultsSql = entry && flavour.defaultsSql?.(entry.name);
    const defaults = new Map((defaultsSql ? await link.query(defaultsSql) : []) as [string, string | null][]);
    const columns: Column[] = [];
    for (const [at, result] of results.entries()) {
      const { name, dataTypeName } = result;
      const own = declared?.get(name);
      const described = { ...result, typeName: (typeNames?.[at] as string | undefined) ?? own?.typeName ?? '' };
      const known = flavour.typeOf(described);
      const type = known ?? { kind: 'text' };
      const column: Column = {
        name,
        type,
        native: described.typeName || dataTypeName,
        nullable: entry?.kind === 'view' || (own?.nullable ?? true),
        opaque: !known || undefined,
      };
      column.default = defaultOf(defaults.get(name) ?? own?.fallback ?? '', column);
      columns.push(column);

      const ways = flavour.ways(this.quoted(name), type, described);
      let sent: typeof found | undefined;
      while (ways.length > 1 && !(await accepts(none(ways[0]!.sql.join()).then((rows) => (sent = rows.columns)))))
        ways.shift();
      const { dataType, columnSize } = sent?.[0] ?? result;
      const isLong = [LONG_TEXT, LONG_BINARY, LONG_WIDE_TEXT].includes(dataType) || columnSize <= 0;
      this.fields.set(column, {
        ...ways[0]!,
        isLast: isLong && flavour === standard,
        isLong: isLong || columnSize > 8000,
      });
    }
    return columns;
  }

  private async *read(
    table: Table,
    columns: Column[],
    rest: string,
    values: Parameter[],
    limit?: number,
  ): AsyncGenerator<Batch> {
    const { link, flavour } = this;
    const fields = columns.flatMap((column) => this.fields.get(column) ?? []);
    const sql = flavour.select?.(fields, rest) ?? `SELECT ${selectList(fields)} ${rest}`;
    // In a block of rows, the odbc package skips one that the driver fails to convert, and may overrun a long value's buffer.
    const isCounted =
      flavour === standard && this.isIsolated && limit === undefined && !fields.some(({ isLong }) => isLong);
    const size = isCounted || flavour.readsBlocks ? BLOCK_ROWS : 1;
    const isText = flavour !== standard || columns.every(({ type }) => type.kind !== 'binary');
    const blocks = link.blocks(sql, values, size, isText);
    let rows = 0;
    for await (const batch of batchesOf(blocks, fields, { table: tableLabel(table), columns, limit })) {
      rows += batch.rows;
      yield batch;
    }
    const count = isCounted ? Number((await link.query(`SELECT count(*) ${rest}`, values))[0]?.[0]) : rows;
    if (count !== rows)
      throw new DataPortalError('mismatch', `The source has ${count} rows, but its ODBC driver gave ${rows}.`);
  }
}

/** `flavours` are the systems that it looks for behind the driver. */
export function openSource(settings: Settings, signal: AbortSignal, flavours = knownFlavours): Promise<Source> {
  const { connectionString, user, password, secretAttributes = '' } = settings;
  const secrets = attributesOf(secretAttributes);
  const given: Attribute[] = [...attributesOf(connectionString), ['UID', user], ['PWD', password], ...secrets];
  const target = (extra = ''): Target => {
    const added = attributesOf(extra);
    const isAdded = ([key]: Attribute): boolean => added.some(([name]) => name.toLowerCase() === key.toLowerCase());
    return {
      label: 'The ODBC source',
      connectionString: joined([...given.filter((each) => !isAdded(each)), ...added]),
      driverAdvice: 'Install that ODBC driver, or define that DSN, on the machine that runs the transfer.',
      secrets: [password, ...secrets.map(([, value]) => value)],
    };
  };
  // SQLite's driver would create a missing file. Any other ignores that attribute.
  const sessions = new Sessions(() => OdbcLink.connect(target('NoCreat=1')), signal);
  return sessions.start(async (link) => {
    let flavour = standard;
    for (const each of flavours)
      if (flavour === standard && (await accepts(link.call('query', each.probe ?? '')))) flavour = each;
    if (flavour.attributes) {
      sessions.end(link);
      link = await sessions.open(() => OdbcLink.connect(target(flavour.attributes)));
    }
    const fingerprint = fingerprintOf(addressOf(connectionString));
    return new OdbcSource(fingerprint, sessions, link, flavour, settings.withoutSnapshot);
  });
}
