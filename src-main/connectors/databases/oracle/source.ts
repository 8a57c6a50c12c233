import type { Metadata } from 'oracledb';
import type { Column } from '../../../../src-shared/schema.ts';
import { capitalised } from '../../../../src-shared/wording.ts';
import type { BoundValue, Listing, Snapshot, SnapshotRequest, Source } from '../../../engine/source.ts';
import { formatMoment, parseMoment } from '../../../engine/values/times.ts';
import { notCarriedByKind } from '../../kit/sql/catalog.ts';
import { notCarried, resultTable } from '../../kit/sql/reading.ts';
import { snapshotOf, type Reader } from '../../kit/sql/snapshot.ts';
import { sourceOn } from '../../kit/sql/source.ts';
import { isBookkeeping } from '../../kit/sql/staging.ts';
import { triggersSql } from './catalog-queries.ts';
import { about, byName, describeTables, listObjects } from './catalog.ts';
import { dialect, momentSql, momentText } from './dialect.ts';
import type { Settings } from './index.ts';
import { type Binds, type OraSession, openSessions } from './session.ts';
import { VARCHAR_BYTES, columnType } from './types.ts';

/** The driver's scale for a number that has no fixed one. */
const FLOATING = -127;

function placeholder({ type }: BoundValue, at: number): string {
  const bind = `:p${at}`;
  return { text: bind, number: `CAST(${bind} AS NUMBER)`, date: momentSql('timestamp', bind) }[type];
}

function bindsOf(values: BoundValue[]): Binds {
  const spelt = ({ type, value }: BoundValue): string | undefined => {
    const moment = type === 'date' ? parseMoment(value) : undefined;
    return moment ? momentText('timestamp', formatMoment(moment)) : value;
  };
  return Object.fromEntries(values.map((value, at) => [`p${at}`, spelt(value) || null]));
}

/** A result's types come without their sizes, or with one in no certain unit. Each gets one that changes no value. */
function resultType(name: string, size: number, secondDigits: number): string {
  const [, national] = /^(N?)(?:VAR)?CHAR2?$/.exec(name) ?? [];
  if (national === undefined)
    return name
      .replace(/^TIMESTAMP/, `TIMESTAMP(${secondDigits || 9})`)
      .replace(/\b(YEAR|DAY|SECOND)\b/g, '$1(9)')
      .replace(/^SYS\./, '');
  // A CHAR would be padded again, to that size.
  return national + (size > VARCHAR_BYTES / (national ? 2 : 1) ? 'CLOB' : 'VARCHAR2');
}

export function resultColumn(metadata: Metadata<unknown[]>): Column {
  const { name, dbTypeName = '', precision = 0, scale, byteSize = 0 } = metadata;
  const digits = precision > 0 && scale !== FLOATING ? { precision, scale } : {};
  const described = { name: resultType(dbTypeName, byteSize, precision), length: byteSize, unit: 'C', ...digits };
  return { name, nullable: true, ...columnType(described) };
}

async function list(session: OraSession): Promise<Listing> {
  const { tables, others } = await listObjects(session);
  // A login sees all of its own schema, and of another only what it has a privilege on.
  const own = await session.rows("SELECT 1 FROM dual WHERE USER = SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')");
  const kindOf = (type: string): string => (type.endsWith('VIEW') ? 'Views' : `${capitalised(type.toLowerCase())}s`);
  return {
    tables: [
      ...tables
        .filter(({ name }) => !isBookkeeping(name))
        .map(({ name, estimate }) => ({
          name,
          kind: 'table' as const,
          estimatedRows: estimate === null ? undefined : Number(estimate),
        })),
      ...others.filter(({ type }) => type.endsWith('VIEW')).map(({ name }) => ({ name, kind: 'view' as const })),
    ],
    complete: own.length > 0,
    notes: notCarried(others.map(({ name, type }) => ({ kind: kindOf(type), name }))),
  };
}

/** Sharing a snapshot between sessions takes a privilege that few logins have, so one session reads all. */
async function snapshot(session: OraSession, request: SnapshotRequest): Promise<Snapshot> {
  await session.commit();
  await session.run('SET TRANSACTION READ ONLY');
  const { tables, notes } = await describeTables(session, request.tables);
  const triggersOf = await about<{ name: string }>(session, tables, triggersSql);
  const listed = tables.length > 0 ? (await listObjects(session)).tables : [];
  const estimates = new Map(listed.map(({ name, estimate }) => [name, Number(estimate) || undefined]));
  for (const table of tables) {
    table.estimatedRows = estimates.get(table.name);
    notes.push(...notCarriedByKind({ Triggers: byName(triggersOf(table)).map(([first]) => first) }, table));
  }
  const reader: Reader = {
    dialect,
    streams: 1,
    placeholder,
    async describeQuery(name, sql, values) {
      const from = `(${sql}) q`;
      const { columns } = await session.query(`SELECT * FROM ${from} WHERE 1 = 0`, bindsOf(values));
      return { table: resultTable(name, columns.map(resultColumn)), from };
    },
    read: (_, columns, rest, values, limit) =>
      session.read(columns, rest, { binds: bindsOf(values), keepsOffsets: request.dialect === 'oracle', limit }),
  };
  return snapshotOf(reader, request, { tables, notes });
}

export function openSource(settings: Settings, signal: AbortSignal): Promise<Source> {
  return sourceOn(openSessions(settings, signal), 'oracle', list, snapshot);
}
