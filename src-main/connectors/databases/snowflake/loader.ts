import { randomBytes } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, sep } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import { decodeRows } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { inGroups, roundsOf } from '../../kit/sql/rounds.ts';
import type { SqlSession } from '../../kit/sql/vendor.ts';
import { literal, respelling, stringSql } from './dialect.ts';

type Runner = Pick<SqlSession, 'rows' | 'run'>;

/** A file's size before compression. A warehouse loads several files at once. */
const FILE_BYTES = 32 * 1024 * 1024;
/** Bookkeeping's rows are short, so this many stay under the megabyte that a statement should. */
const INSERT_ROWS = 1000;

/** Every value is quoted, so only NULL is an empty field, and no text stands for it. */
const FORMAT = [
  `TYPE = CSV COMPRESSION = GZIP ENCODING = 'UTF8' FIELD_OPTIONALLY_ENCLOSED_BY = '"'`,
  'ESCAPE = NONE ESCAPE_UNENCLOSED_FIELD = NONE NULL_IF = () EMPTY_FIELD_AS_NULL = TRUE',
].join(' ');

const listOf = (columns: Column[]): string => columns.map(({ name }) => doubleQuoted(name)).join(', ');

/** Each record starts with an empty field, since a lone NULL would be a blank line, which is an error. */
export function csvOf(columns: Column[], batch: Batch): Buffer {
  const respellings = columns.map(({ type }) => respelling(type));
  let text = '';
  for (const row of decodeRows(batch)) {
    row.forEach((value, at) => {
      text += value === null ? ',' : `,"${(respellings[at]?.(value) ?? value).replaceAll('"', '""')}"`;
    });
    text += '\n';
  }
  return Buffer.from(text);
}

function copySql(table: string, columns: Column[], stage: string): string {
  const fields = columns.map(({ type }, at) => {
    const field = `$${at + 2}`;
    if (type.kind === 'binary') return `TO_BINARY(${field}, 'HEX')`;
    return type.kind === 'json' ? `PARSE_JSON(${field})` : field;
  });
  return `COPY INTO ${table} (${listOf(columns)}) FROM (SELECT ${fields.join(', ')} FROM @${stage}) FILE_FORMAT = (${FORMAT}) ON_ERROR = ABORT_STATEMENT PURGE = TRUE`;
}

async function upload(session: Runner, csv: Buffer, path: string, stage: string): Promise<void> {
  await writeFile(path, await promisify(gzip)(csv, { level: 1 }));
  const file = stringSql(`file://${path.replaceAll(sep, '/')}`);
  const [answer = []] = await session.rows(
    `PUT ${file} @${stage} AUTO_COMPRESS = FALSE SOURCE_COMPRESSION = GZIP OVERWRITE = TRUE`,
  );
  const status = String(answer[6]);
  if (status !== 'UPLOADED')
    throw new DataPortalError('interrupted', `A file of rows did not reach Snowflake's stage (${status}).`);
  await rm(path);
}

/** Loads through a stage that ends with the session. Making it commits, so this is for staging only. */
export async function copyRows(
  session: Runner,
  schema: string,
  table: string,
  columns: Column[],
  batches: AsyncIterable<Batch>,
): Promise<number> {
  const stage = `DATAPORTAL_${randomBytes(6).toString('hex').toUpperCase()}`;
  const folder = await mkdtemp(join(tmpdir(), 'dataportal-'));
  let [uploading, files] = [Promise.resolve(), 0];
  try {
    for await (const round of roundsOf(batches, FILE_BYTES, (batch) => csvOf(columns, batch))) {
      if (files === 0)
        for (const sql of [`USE SCHEMA ${schema}`, `CREATE TEMPORARY STAGE ${stage}`]) await session.run(sql);
      await uploading;
      // The next file is filled meanwhile, and a failure is heard when that is ready.
      uploading = upload(session, Buffer.concat(round), join(folder, `${++files}.csv.gz`), stage);
      uploading.catch(() => undefined);
    }
    await uploading;
  } finally {
    await uploading.catch(() => undefined);
    await rm(folder, { recursive: true, force: true });
  }
  // One row for each file: its name, its status, and the rows parsed and loaded.
  const results = files === 0 ? [] : await session.rows(copySql(table, columns, stage));
  return results.reduce((sum, [, , , loaded]) => sum + Number(loaded ?? 0), 0);
}

/** Loads bookkeeping, within the session's transaction. */
export async function insertRows(session: Runner, table: string, columns: Column[], batches: Batch[]): Promise<number> {
  const tuples = batches.flatMap(decodeRows).map((row) => {
    const values = columns.map(({ type }, at) => (typeof row[at] === 'string' ? literal(row[at], type) : 'NULL'));
    return `(${values.join(', ')})`;
  });
  for (const some of inGroups(tuples, INSERT_ROWS))
    await session.run(`INSERT INTO ${table} (${listOf(columns)}) VALUES ${some.join(', ')}`);
  return tuples.length;
}
