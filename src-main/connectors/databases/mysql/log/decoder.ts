/** Follows the binary log's events through their transactions, and gives the engine's. */
import { type Coverage, type LogEvent, LogGone, type LoggedTable } from '../../../../engine/change-log.ts';
import type { Reach } from './cascades.ts';
import type { ParsedEvent } from './internals.ts';
import { type Place, positionOf } from './positions.ts';
import { ROWS_FORMATS, type RowsFormat, RowsReader, Unreadable } from './rows.ts';
import { mayName, meaningOf } from './statements.ts';

export const FORMAT_DESCRIPTION = 15;
const [QUERY, ROTATE, XID, LOAD_QUERY, TABLE_MAP, INCIDENT, HEARTBEAT] = [2, 4, 16, 18, 19, 26, 27];
const [GTID, ANONYMOUS_GTID, XA_PREPARE, PARTIAL_UPDATE, PAYLOAD, HEARTBEAT_V2] = [33, 34, 38, 39, 40, 41];
const [TAGGED_GTID, MARIADB_GTID, COMPRESSED_QUERY] = [42, 162, 165];
const HEADER_BYTES = 19;
/** In the flags of MariaDB's GTID event: no COMMIT follows; the transaction is only prepared. */
const [STANDALONE, PREPARED] = [0x01, 0x40];
const MOST_MAPS = 10_000;

const AS_STATEMENT = 'a session logged a statement instead of its rows';
const CASCADED = 'the action of a foreign key may have changed its rows';

export interface Followed {
  database: string;
  caseSensitive: boolean;
  tables: LoggedTable[];
  coverage: Coverage[];
  reach: Map<string, Reach>;
  /** What to add to the server's clock to get this machine's. */
  clockOffset: number;
}

/** What a table map event announced. */
interface Mapped {
  /** The event's body. The server repeats it before each statement's rows. */
  body: Buffer;
  table: number;
  reader?: RowsReader | Unreadable;
  reach?: Reach;
}

export class BinlogDecoder {
  private readonly maps = new Map<number, Mapped>();
  /** `statement`: the next statement is a transaction by itself, unless it begins one. */
  private state: 'between' | 'statement' | 'transaction' = 'between';
  /** The followed tables that the current transaction has changed. */
  private touched = new Set<number>();
  /** An XA transaction is logged when it is prepared, and may commit much later or never. */
  private xa?: { id?: string };
  private readonly prepared = new Map<string | undefined, Set<number>>();
  private hasFormat = false;
  private last: string;

  constructor(
    private readonly place: Place,
    private readonly followed: Followed,
    private readonly emit: (event: LogEvent) => void,
  ) {
    this.last = positionOf(place).at;
  }

  decode(bytes: Buffer, start: number, end: number, parse: () => ParsedEvent): void {
    const [type, body] = [bytes[start + 4] as number, start + HEADER_BYTES];
    const format = ROWS_FORMATS.get(type);
    if (format) return this.decodeRows(format, bytes, body, end);
    switch (type) {
      case TABLE_MAP:
        return this.map(bytes, body, end, parse);
      case HEARTBEAT:
      case HEARTBEAT_V2:
        return;
      case ROTATE:
        this.place.file = parse().binlogName;
        return;
      case FORMAT_DESCRIPTION:
        this.beginFile(bytes.readUInt32LE(start));
        break;
      case MARIADB_GTID: {
        const flags = bytes[body + 12] as number;
        this.state = flags & STANDALONE ? 'statement' : 'transaction';
        if (flags & PREPARED) this.xa = {};
        return;
      }
      case GTID:
      case ANONYMOUS_GTID:
      case TAGGED_GTID:
        this.state = 'statement';
        return;
      case QUERY:
      case COMPRESSED_QUERY:
        this.decodeStatement(parse());
        break;
      case XA_PREPARE:
        if (parse().onePhase) this.gap(this.touched, 'an XA transaction changed it');
        else this.prepared.set(this.xa?.id, new Set(this.touched));
        this.state = 'between';
        break;
      case PARTIAL_UPDATE: {
        const { table = -1, reach } = this.maps.get(bytes.readUIntLE(body, 6)) ?? {};
        this.gap(table < 0 ? [] : [table], 'a session logged only the changed parts of its JSON values');
        return this.gap([...(reach?.onUpdate ?? []), ...(reach?.onNewKey ?? [])], CASCADED);
      }
      case PAYLOAD:
        this.gap(this.followed.tables.keys(), 'a session logged a compressed transaction');
        this.state = 'between';
        break;
      case LOAD_QUERY:
        return this.gap(this.followed.tables.keys(), AS_STATEMENT);
      case INCIDENT:
        this.gap(this.followed.tables.keys(), 'the server reported that its log lacks some changes');
        this.state = 'between';
        break;
      case XID:
        this.state = 'between';
    }
    if (this.state === 'between') this.endAt(bytes.readUInt32LE(start + 13), bytes.readUInt32LE(start));
  }

  private beginFile(born: number): void {
    if (!this.hasFormat && born !== this.place.born) throw new LogGone('the binary log was reset');
    // A crash may have cut the last file short in the middle of a transaction.
    if (this.state === 'transaction') this.gap(this.touched, 'the log ends in the middle of a transaction');
    [this.hasFormat, this.place.born, this.state] = [true, born, 'between'];
    this.maps.clear();
  }

  /** Events that the server makes up have no offset, and one beyond 4 GB has wrapped around. */
  private endAt(offset: number, seconds: number): void {
    if (this.touched.size > 0) this.touched = new Set();
    if (this.maps.size > MOST_MAPS) this.maps.clear();
    this.xa = undefined;
    this.place.offset = offset;
    const position = positionOf(this.place);
    if (offset === 0 || position.at <= this.last) return;
    this.last = position.at;
    this.emit({ kind: 'position', position, time: (seconds + 1) * 1000 + this.followed.clockOffset });
  }

  private gap(tables: Iterable<number> | undefined, reason: string): void {
    for (const table of tables ?? []) {
      this.touched.add(table);
      if (!this.xa) this.emit({ kind: 'gap', table, reason });
    }
  }

  private isNamed(name: string, wanted: string): boolean {
    return this.followed.caseSensitive ? name === wanted : name.toLowerCase() === wanted.toLowerCase();
  }

  private map(bytes: Buffer, body: number, end: number, parse: () => ParsedEvent): void {
    const id = bytes.readUIntLE(body, 6);
    if (this.maps.get(id)?.body.compare(bytes, body, end) === 0) return;
    const mapped: Mapped = { body: Buffer.from(bytes.subarray(body, end)), table: -1 };
    this.maps.set(id, mapped);
    const { schemaName, tableName, columnTypes, columnsMetadata } = parse();
    const { database, tables, coverage, reach } = this.followed;
    if (!this.isNamed(schemaName, database)) return;
    mapped.reach = [...reach].find(([name]) => this.isNamed(tableName, name))?.[1];
    const at = (mapped.table = tables.findIndex(({ table }) => this.isNamed(tableName, table.name)));
    if (at < 0) return;
    const types = columnTypes.map((code, column) => ({ code, metadata: columnsMetadata[column] }));
    try {
      mapped.reader = new RowsReader(at, tables[at] as LoggedTable, coverage[at] as Coverage, types);
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      mapped.reader = error;
    }
  }

  private decodeRows(format: RowsFormat, bytes: Buffer, body: number, end: number): void {
    const mapped = this.maps.get(bytes.readUIntLE(body, 6));
    if (!mapped) return this.gap(this.followed.tables.keys(), 'the log has rows of a table that it does not name');
    const { table, reader, reach } = mapped;
    const isUpdate = format.action === 'update';
    if (reach && format.action !== 'insert') this.gap(isUpdate ? reach.onUpdate : reach.onDelete, CASCADED);
    if (!reader) return;
    this.touched.add(table);
    const watchesKey = isUpdate && Boolean(reach?.onNewKey.size);
    const emit = (event: LogEvent): void => {
      if (event.kind === 'row' && event.before !== event.after) this.gap(reach?.onNewKey, CASCADED);
      this.emit(event);
    };
    try {
      if (reader instanceof Unreadable) throw reader;
      if (this.xa) throw new Unreadable();
      reader.read(format, bytes, body, end, watchesKey ? emit : this.emit);
    } catch (error) {
      // Rows from before a change of structure do not fit today's columns.
      this.gap([table], error instanceof Unreadable ? error.message : 'its structure changed');
      if (watchesKey) this.gap(reach?.onNewKey, CASCADED);
    }
  }

  private decodeStatement({ schema, query }: ParsedEvent): void {
    const { tables, database, reach } = this.followed;
    const meaning = meaningOf(query);
    const { kind } = meaning;
    const isOurs = 'text' in meaning && (this.isNamed(schema, database) || mayName(meaning.text, database));
    if (kind === 'other') this.gap(tables.keys(), AS_STATEMENT);
    else if (kind === 'rollback') this.gap([...this.touched], 'a transaction that changed it was partly rolled back');
    else if (kind === 'xa' && meaning.verb !== 'COMMIT' && meaning.verb !== 'ROLLBACK') this.xa = { id: meaning.id };
    else if (kind === 'xa') {
      const changed = this.prepared.get(meaning.id) ?? tables.keys();
      this.prepared.delete(meaning.id);
      if (meaning.verb === 'COMMIT') this.gap(changed, 'an XA transaction may have changed it');
    } else if (isOurs && kind === 'object') this.emit({ kind: 'structure' });
    else if (isOurs && kind === 'definition') {
      const { text, reason } = meaning;
      const isWhole = /^(DROP|CREATE\s+OR\s+REPLACE)\s+(DATABASE|SCHEMA)\b/i.test(text);
      const named = [...tables.entries()].flatMap(([at, { table }]) =>
        isWhole || mayName(text, table.name) ? at : [],
      );
      this.gap(named, reason);
      if (!/^TRUNCATE/i.test(text)) this.emit({ kind: 'structure' });
      // An ancestor's foreign keys may have changed.
      for (const [name, { onDelete, onUpdate, onNewKey }] of reach)
        if (mayName(text, name)) this.gap([...onDelete, ...onUpdate, ...onNewKey], CASCADED);
    }
    const ends = kind === 'commit' || (kind === 'rollback' && meaning.ends);
    if (kind === 'begin' || this.xa) this.state = 'transaction';
    else if (ends || this.state === 'statement') this.state = 'between';
  }
}
