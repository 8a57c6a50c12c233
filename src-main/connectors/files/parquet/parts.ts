// A table that Spark, Hive, Arrow or DuckDB wrote as a folder of parts, perhaps within folders such as `year=2024`.
import { readdir } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { unescape } from 'node:querystring';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column, LogicalType } from '../../../../src-shared/schema.ts';
import { encodeField, linesOf, type Value } from '../../../engine/rows/codec.ts';
import { parseMoment } from '../../../engine/values/times.ts';
import { holds } from '../../../engine/values/types.ts';
import { atPath, pin, type PinnedFile } from '../../kit/tabular/files.ts';
import { badFile } from '../../kit/tabular/grid.ts';
import { fileColumn, type FileTable } from '../../kit/tabular/source.ts';
import { type StatedTable, unitedColumns } from '../../kit/tabular/stated.ts';
import { parquetTable } from './reading.ts';

export const PARQUET_ENDINGS = /\.parq(uet)?$/i;
const PART_NAME = /^(part[-.]\d|data_\d+\.)/;
const PARTITION = /^([^=]+)=(.*)$/;
const NULL_PARTITION = '__HIVE_DEFAULT_PARTITION__';
/** Table formats whose log says which files count. Their folders also hold rows that were deleted or replaced. */
const LOGS: Record<string, string | undefined> = { _delta_log: 'Delta Lake', '.hoodie': 'Hudi' };

/** Iceberg keeps its log in `metadata`, beside the folder `data` that has the rows. */
async function isIceberg(folder: string): Promise<boolean> {
  const table = basename(resolve(folder)) === 'data' ? join(folder, '..') : folder;
  const logs = await readdir(join(table, 'metadata')).catch(() => []);
  return logs.some((name) => name.includes('.metadata.json'));
}

export async function refuseLoggedTable(folder: string): Promise<void> {
  const names = await atPath(folder, readdir(folder));
  const log = names.map((name) => LOGS[name]).find((each) => typeof each === 'string');
  const table = log === undefined ? (await isIceberg(folder)) && 'an Iceberg table' : `a ${log} table`;
  if (table)
    throw new DataPortalError('usage', `${folder} is ${table}, whose files are not its rows. Export it first.`);
}

/** Whether a folder is one table, rather than a folder of tables. */
export async function isFolderOfParts(folder: string): Promise<boolean> {
  const entries = await atPath(folder, readdir(folder, { withFileTypes: true }));
  const files = entries.filter(({ name }) => PARQUET_ENDINGS.test(name));
  return (
    PARQUET_ENDINGS.test(folder) ||
    entries.some((entry) => entry.isDirectory() && PARTITION.test(entry.name)) ||
    (files.length > 0 && files.every(({ name }) => PART_NAME.test(name)))
  );
}

interface Part {
  file: PinnedFile;
  /** What its folders' names say. */
  keys: Map<string, Value>;
}

async function partsIn(folder: string, label: string, keys: Part['keys']): Promise<Part[]> {
  const parts: Part[] = [];
  const names = await atPath(folder, readdir(folder));
  await refuseLoggedTable(folder);
  for (const name of names.filter((each) => !/^[._]/.test(each) || PARTITION.test(each)).sort(byNumbers)) {
    const file = { ...(await pin(join(folder, name))), name: `${label}/${name}` };
    const [, key, value = ''] = PARTITION.exec(name) ?? [];
    const inner =
      key === undefined ? keys : new Map(keys).set(unescape(key), value === NULL_PARTITION ? null : unescape(value));
    // Hive's own parts have no ending, and its markers no content.
    if (file.stats.isDirectory()) parts.push(...(await partsIn(file.path, file.name, inner)));
    else if (PARQUET_ENDINGS.test(name) || (!name.includes('.') && file.stats.size > 0)) parts.push({ file, keys });
  }
  return parts;
}

const byNumbers = (a: string, b: string): number => a.localeCompare(b, 'en', { numeric: true });

function keyType(values: string[]): LogicalType {
  if (values.every((value) => /^(0|-?[1-9]\d{0,17})$/.test(value))) return { kind: 'integer', bytes: 8 };
  return { kind: values.every((value) => parseMoment(value)?.date === value) ? 'date' : 'text' };
}

/** A column that a part lacks is NULL in its rows, unless its folder gives the value. */
async function* partRows(table: StatedTable, keys: Part['keys'], names: string[]): ReturnType<FileTable['read']> {
  const own = names.filter((name) => table.columns.some((column) => column.name === name));
  if (own.length === names.length) {
    yield* table.read(names);
    return;
  }
  const sources = names.map((name) => (own.includes(name) ? own.indexOf(name) : encodeField(keys.get(name) ?? null)));
  const rowOf = (line: string): string => {
    const fields = line.split('\t');
    return sources
      .map((source) => (typeof source === 'string' ? Buffer.from(source).toString('latin1') : fields[source]))
      .join('\t');
  };
  // As Latin-1, so that text which is not UTF-8 keeps its bytes.
  for await (const batch of table.read(own))
    yield { data: Buffer.from(`${linesOf(batch, 'latin1').map(rowOf).join('\n')}\n`, 'latin1'), rows: batch.rows };
}

export async function tableOfParts(folder: string, signal: AbortSignal): Promise<FileTable> {
  const parts = await partsIn(folder, basename(folder), new Map());
  if (parts.length === 0) throw new DataPortalError('not-found', `${folder} has no Parquet files.`);
  const tables = parts.map(({ file }) => parquetTable(file, signal));
  const stored = unitedColumns(
    tables.map(({ columns }) => columns),
    (a, b) => {
      const wider = a.name === b.name && [a, b].find(({ type }) => familyHolds(type, a, b));
      if (wider) return wider;
      throw badFile(
        `The parts of ${basename(folder)} differ: "${a.name}" is ${a.native}, and "${b.name}" ${b.native}.`,
      );
    },
  ).map((column): Column => {
    const isAlwaysThere = tables.every(({ columns }) =>
      columns.some((each) => each.name === column.name && !each.nullable),
    );
    return { ...column, nullable: !isAlwaysThere };
  });
  const keyNames = new Set(parts.flatMap(({ keys }) => [...keys.keys()]));
  const keyed = [...keyNames]
    .filter((key) => !stored.some(({ name }) => name === key))
    .map((name) => fileColumn({ name, type: keyType(parts.flatMap(({ keys }) => keys.get(name) ?? [])) }));
  return {
    columns: [...stored, ...keyed],
    rows: tables.reduce((sum, { rows }) => sum + rows, 0),
    notes: [],
    async *read(names) {
      for (const [at, table] of tables.entries()) yield* partRows(table, parts[at]!.keys, names);
    },
  };
}

const familyHolds = (type: LogicalType, ...columns: Column[]): boolean =>
  columns.every((column) => column.type.kind === type.kind && holds(type, column.type));
