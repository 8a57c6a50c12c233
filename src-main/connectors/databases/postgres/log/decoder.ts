/**
 * Turns pgoutput's messages into events. The library parses all but the rows, whose text it would change: it drops a
 * leading byte order mark, and replaces bytes that are not UTF-8.
 * https://www.postgresql.org/docs/current/protocol-logicalrep-message-formats.html
 */
import type { Pgoutput } from 'pg-logical-replication';
import { type Coverage, type LogEvent, type LoggedTable, UNCHANGED_FIELD } from '../../../../engine/change-log.ts';
import { NULL_FIELD, encodeField } from '../../../../engine/rows/codec.ts';
import { positionOf } from './slots.ts';
import type { Member } from './tables.ts';

const [INSERT, UPDATE, DELETE, NEW_ROW, TEXT, NULL] = [...'IUDNtn'].map((letter) => letter.charCodeAt(0));

/** Money has a currency sign, and is spelt by the server's locale. */
const PLAIN_NUMBER = /^(-?[\d.]+|NaN|-?Infinity|\\[NU])$/;

/** Where a relation's messages have the values that one of the tables needs. */
interface Layout {
  table: number;
  /** Set where its changes can only be reported as a gap. */
  gap?: string;
  key: number[];
  /** Absent where only keys are wanted. */
  columns?: number[];
  decimals: number[];
}

function picked(fields: string[], places: number[]): string {
  return places.length === 1 ? (fields[places[0] as number] as string) : places.map((at) => fields[at]).join('\t');
}

export class PgoutputDecoder {
  isInTransaction = false;
  /** What to add to the server's clock to get this machine's. */
  clockOffset = 0;
  private readonly layouts = new Map<number, Layout[]>();
  private offset = 0;

  constructor(
    private readonly parse: (message: Buffer) => Pgoutput.Message,
    private readonly stream: { tables: LoggedTable[]; coverage: Coverage[]; members: Member[] },
    private readonly emit: (event: LogEvent) => void,
  ) {}

  /** The message lies in `chunk` from `start` on. Nothing keeps a reference to the chunk. */
  decode(chunk: Buffer, start: number): void {
    const tag = chunk[start];
    if (tag === INSERT || tag === UPDATE || tag === DELETE) return this.decodeRow(chunk, start);
    const message = this.parse(chunk.subarray(start));
    if (message.tag === 'begin') {
      // Transactions come in the order of their commits, so this one is the first after its commit record's start.
      this.emit({ kind: 'position', position: positionOf(message.commitLsn ?? '0/0') });
      this.isInTransaction = true;
    } else if (message.tag === 'commit') {
      this.isInTransaction = false;
      const time = Number(message.commitTime) / 1000 + this.clockOffset;
      this.emit({ kind: 'position', position: positionOf(message.commitEndLsn ?? '0/0'), time });
    } else if (message.tag === 'relation') {
      const members = this.stream.members.filter(({ oid }) => oid === message.relationOid >>> 0);
      const layouts = members.map(({ at }) => this.layoutOf(at, message));
      this.layouts.set(message.relationOid, layouts);
    } else if (message.tag === 'truncate') {
      for (const { table } of message.relations.flatMap(({ relationOid }) => this.layouts.get(relationOid) ?? []))
        this.emit({ kind: 'gap', table, reason: 'it was truncated' });
    }
  }

  private layoutOf(table: number, relation: Pgoutput.MessageRelation): Layout {
    const { columns, key = [], table: described } = this.stream.tables[table] as LoggedTable;
    const { detail, reason } = this.stream.coverage[table] as Coverage;
    const placeOf = (name: string): number => relation.columns.findIndex((column) => column.name === name);
    const places = detail === 'rows' ? columns.map(placeOf) : undefined;
    const fits = key.every((name) => relation.keyColumns.includes(name)) && !places?.includes(-1);
    const decimals = described.columns.filter(({ name, type }) => type.kind === 'decimal' && columns.includes(name));
    return {
      table,
      gap: detail === 'touches' || detail === 'nothing' ? reason : fits ? undefined : 'its structure changed',
      key: key.map(placeOf),
      columns: places,
      decimals: decimals.map(({ name }) => placeOf(name)).filter((place) => place >= 0),
    };
  }

  private decodeRow(chunk: Buffer, start: number): void {
    const layouts = this.layouts.get(chunk.readInt32BE(start + 1)) ?? [];
    const tag = chunk[start];
    this.offset = start + 5;
    const old = chunk[this.offset] === NEW_ROW ? undefined : this.readTuple(chunk);
    const fresh = tag === DELETE ? undefined : this.readTuple(chunk);
    // The old row has the unchanged values of its key, or with REPLICA IDENTITY FULL all of them.
    if (old && fresh)
      for (const [at, field] of old.entries())
        if (fresh[at] === UNCHANGED_FIELD && field !== NULL_FIELD) fresh[at] = field;

    for (const { table, gap, key, columns, decimals } of layouts) {
      const fields = fresh ?? old ?? [];
      const isOdd = (at: number): boolean => !PLAIN_NUMBER.test(fields[at] ?? '');
      const isPlain = !decimals.some(isOdd);
      const isKeyOdd = key.some((at) => fields[at] === UNCHANGED_FIELD || (decimals.includes(at) && isOdd(at)));
      if (gap !== undefined || isKeyOdd) {
        this.emit({ kind: 'gap', table, reason: gap ?? 'the log does not give its key exactly' });
        continue;
      }
      const after = fresh && picked(fresh, key);
      const before = tag === INSERT ? undefined : old ? picked(old, key) : after;
      const row = fresh && columns && isPlain ? picked(fresh, columns) : undefined;
      this.emit({ kind: 'row', table, before, after, row });
    }
  }

  /** Reads the letter that says which row follows, and the row's fields. */
  private readTuple(chunk: Buffer): string[] {
    const fields = new Array<string>(chunk.readUInt16BE(this.offset + 1));
    let at = this.offset + 3;
    for (let column = 0; column < fields.length; column++) {
      const kind = chunk[at++];
      if (kind === TEXT) {
        const end = at + 4 + chunk.readUInt32BE(at);
        fields[column] = encodeField(chunk.toString('latin1', at + 4, end));
        at = end;
      } else fields[column] = kind === NULL ? NULL_FIELD : UNCHANGED_FIELD;
    }
    this.offset = at;
    return fields;
  }
}
