import { randomUUID } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Table } from '../../../../src-shared/schema.ts';
import { select } from '../../../connectors/kit/tabular/select.ts';
import type { Batch, Condition, ReadRequest } from '../../../engine/source.ts';
import type { Extracted, Job, Script } from './api.ts';
import { editRows, readRows, writeRows } from './files.ts';
import { scriptFault } from './load.ts';

export async function fire<Event extends keyof Script>(
  script: Script,
  event: Event,
  job: Parameters<NonNullable<Script[Event]>>[0],
): Promise<void> {
  try {
    await (script[event] as ((given: typeof job) => unknown) | undefined)?.(job);
  } catch (error) {
    throw scriptFault(`in ${event}`, error);
  }
}

type Narrowing = Omit<ReadRequest, 'table'>;

/** Where a table's rows come from. A database narrows them itself; a script's rows can be had once, and whole. */
export type Origin = { read(request: Narrowing): AsyncIterable<Batch> } | { supplied: AsyncIterable<Batch> };

interface Extract {
  conditions: Condition[];
  limit?: number;
  file: Promise<string>;
}

const among = (conditions: Condition[]) => (wanted: Condition) =>
  conditions.some((each) => isDeepStrictEqual(each, wanted));

/** One table of a job, read through a script's events. However often a run reads it, each event fires once. */
export class ScriptedTable {
  readonly table: Table;
  readonly #extracts: Extract[] = [];
  #uploaded = false;

  constructor(
    table: Table,
    private readonly origin: Origin,
    private readonly script: Script,
    private readonly job: Job,
    private readonly folder: string,
  ) {
    // A script sees rows as text, so none of them can travel as its stored bytes.
    const isEdited = script.afterExtract ?? script.beforeUpload;
    this.table = isEdited
      ? { ...table, columns: table.columns.map((each) => ({ ...each, encoding: undefined })) }
      : table;
  }

  async *read(request: Narrowing): AsyncGenerator<Batch> {
    const { afterExtract, beforeUpload } = this.script;
    const direct = 'read' in this.origin && !afterExtract && !beforeUpload && this.origin.read(request);
    let rows = 0;
    for await (const batch of direct || this.#throughFile(request)) {
      rows += batch.rows;
      yield batch;
    }
    if (this.#uploaded || this.job.preview || request.limit !== undefined) return;
    this.#uploaded = true;
    await fire(this.script, 'afterUpload', { ...this.job, rows });
  }

  async *#throughFile(request: Narrowing): AsyncGenerator<Batch> {
    const { conditions = [] } = request;
    const { columns } = this.table;
    // Only a preview may leave out rows that the script has not seen.
    const limit = this.job.preview ? request.limit : undefined;
    const covers = (extract: Extract): boolean =>
      extract.conditions.every(among(conditions)) && (extract.limit ?? limit) === limit;
    const extract = this.#extracts.find(covers) ?? this.#extract(conditions, limit);
    const rest = conditions.filter((condition) => !among(extract.conditions)(condition));
    yield* select(readRows(await extract.file, columns.length), columns, { ...request, conditions: rest });
  }

  #extract(conditions: Condition[], limit?: number): Extract {
    const origin = this.origin;
    const columns = this.table.columns.map(({ name }) => name);
    const extract =
      'read' in origin
        ? { conditions, limit, file: this.#write(origin.read({ columns, conditions, limit }), columns) }
        : { conditions: [], file: this.#write(origin.supplied, columns) };
    this.#extracts.push(extract);
    return extract;
  }

  async #write(batches: AsyncIterable<Batch>, columns: string[]): Promise<string> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    const file = join(this.folder, `${randomUUID()}.tsv`);
    await writeRows(file, batches);
    const job: Extracted = { ...this.job, file, columns, editRows: (edit) => editRows(file, columns, edit) };
    await fire(this.script, 'afterExtract', job);
    await fire(this.script, 'beforeUpload', job);
    return file;
  }
}
