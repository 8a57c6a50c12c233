/**
 * Staging that outlives its run. Names say all that is known of it, so no record can disagree with the tables. A staged
 * table's name has digests of its final name and of its plan. A run that has become long adds an empty table, its marker,
 * whose name has a digest of its owner, and the time. Staging without a marker is cleared by whichever run comes next.
 */
import { randomUUID } from 'node:crypto';
import { type Column, tableKey } from '../../../../../src-shared/schema.ts';
import type { StageRequest, Staged } from '../../../../engine/destination.ts';
import type { KeptStaging, StagingClaim } from '../../../../engine/resume/contract.ts';
import type { Batch } from '../../../../engine/source.ts';
import { bareTable } from '../reading.ts';
import { STAGING_PREFIX, type StagingNames, fingerprintOf, placeDigest, planTag } from '../staging.ts';
import type { StagedTable } from './contracts.ts';

const KEPT_MS = 3 * 24 * 60 * 60 * 1000;

const RUN = `^(?<run>${STAGING_PREFIX}[\\da-f]{6}_)`;
const MARKER = new RegExp(`${RUN}kept_(?<owner>[\\da-f]{12})_(?<time>[\\da-z]+)$`);
/** A table may have partitions, and a plain table may hold its rows. */
const TABLE = new RegExp(`${RUN}\\d+_(?<tag>k(?<place>[\\da-f]{6})[\\da-f]{10})(_rows|(?<partition>_p\\d+))?$`);

/** A table that some run has left. */
export interface Leftover {
  name: string;
  /** What stands for it in the vendor's statements. */
  sql: string;
  /** Another login made it, so it is not even read. */
  isForeign?: boolean;
}

/** Gets all leftovers, and gives the names of those that must stay. */
export type Sparing = (found: Leftover[]) => Set<string>;

/** A vendor's part in keeping staging. */
export interface Shelf<Table> {
  suits(request: StageRequest): boolean;
  /** Makes a marker, in a place where the login could make that table. */
  mark(name: string, beside: Table): Promise<void>;
  /** Gives the leftover that a table would become. Where staging goes with its connection, it saves the rows first. */
  save(table: Table): Leftover | Promise<Leftover>;
  /** Creates a table, and fills it with a leftover's rows. */
  restore(table: Table, from: Leftover): Promise<void>;
  /** Deletes the rows that match one of `keys`, which is staged for a merge by those columns. Gives their number. */
  remove(table: Table, keys: Table): Promise<number>;
  drop(leftover: Leftover): Promise<void>;
}

/** What the lifecycle lends to its kept staging. */
export interface Stage<Table> {
  names: StagingNames;
  staged: Map<string, Table>;
  /** A table that is not created yet, and will not go live. */
  newTable(request: StageRequest): Table | Promise<Table>;
  /** Clears the staging of all runs, but for what is spared. */
  clear(): Promise<unknown>;
  adoptDatabase(): void;
}

interface KeptRun {
  marker: Leftover;
  owner: string;
  time: number;
  tables: (Leftover & { tag: string; place: string; isPartition: boolean })[];
}

/** The oldest comes first. */
function keptRuns(found: Leftover[]): KeptRun[] {
  const runs = found.flatMap((marker): KeptRun[] => {
    const { run, owner = '', time = '' } = MARKER.exec(marker.name)?.groups ?? {};
    if (run === undefined) return [];
    const tables = found.flatMap((table) => {
      const { run: its, tag = '', place = '', partition } = TABLE.exec(table.name)?.groups ?? {};
      return its === run ? { ...table, tag, place, isPartition: partition !== undefined } : [];
    });
    return [{ marker, owner, time: parseInt(time, 36), tables }];
  });
  return runs.sort((a, b) => a.time - b.time);
}

export class SqlKeptStaging<Table extends StagedTable> implements KeptStaging {
  /** Other runs have kept something here. */
  hasFound = false;
  private owner?: string;
  private tags = new Set<string | undefined>();
  private places = new Set<string>();
  private displacesObjects = false;
  private isLeaving = false;
  private marking?: Promise<void>;
  /** The tables of this owner's earlier attempts that this one can use. */
  private older: KeptRun['tables'] = [];
  private readonly saved = new Map<Table, Promise<Leftover>>();

  constructor(
    private readonly shelf: Shelf<Table>,
    private readonly stage: Stage<Table>,
  ) {}

  readonly spares: Sparing = (found) => {
    const runs = keptRuns(found);
    const isOlder = ({ marker }: KeptRun): boolean => !marker.name.startsWith(this.stage.names.prefix);
    this.hasFound ||= runs.some(isOlder);
    const staying = runs.map((run) => ({ ...run, tables: this.tablesToSpare(run) }));
    this.older = staying
      .flatMap((run) => (run.owner === this.owner && isOlder(run) ? run.tables : []))
      .filter(({ isPartition }) => !isPartition);
    return new Set(staying.flatMap(({ marker, tables }) => (tables.length > 0 ? [marker, ...tables] : [])).map(nameOf));
  };

  async claim({ owner, tables, displacesObjects = false, ownsDatabase }: StagingClaim): Promise<void> {
    this.owner = fingerprintOf(owner).slice(0, 12);
    this.tags = new Set(tables.map(planTag));
    this.places = new Set(tables.map(({ table }) => placeDigest(table)));
    this.displacesObjects = displacesObjects;
    if (ownsDatabase) this.stage.adoptDatabase();
    if (this.hasFound) await this.stage.clear();
  }

  suits(request: StageRequest): boolean {
    return request.columns.length > 0 && this.shelf.suits(request);
  }

  /** An attempt drops the table that it restored once its own is kept, so the oldest has the most rows. */
  async restore(request: StageRequest): Promise<Staged | undefined> {
    const from = this.older.find(({ tag }) => tag === planTag(request));
    if (!from) return undefined;
    const table = await this.stage.newTable(request);
    this.stage.staged.set(tableKey(request.table), table);
    await this.shelf.restore(table, from);
    return table;
  }

  async remove(request: StageRequest, key: Column[], batches: AsyncIterable<Batch>): Promise<void> {
    const [table, columns] = [this.tableOf(request), key.map(nameOf)];
    const places = columns.map((name) => request.columns.indexOf(name));
    const { sourceTypes, asBytes } = request;
    const keys = await this.stage.newTable({
      table: {
        ...bareTable({ ...request.table, name: STAGING_PREFIX + randomUUID() }, key),
        needs: request.table.needs,
      },
      columns,
      asBytes,
      sourceTypes: sourceTypes && places.flatMap((at) => sourceTypes[at] ?? []),
      merge: { add: [], alter: [], key: columns },
    });
    await keys.load(batches);
    await keys.buildKeys();
    table.rows -= await this.shelf.remove(table, keys);
  }

  async keep(request: StageRequest): Promise<void> {
    const table = this.tableOf(request);
    const marker = `${this.stage.names.prefix}kept_${this.owner}_${Date.now().toString(36)}`;
    await (this.marking ??= this.shelf.mark(marker, table));
    if (!this.saved.has(table)) this.saved.set(table, Promise.resolve(this.shelf.save(table)));
    await this.saved.get(table);
    await this.dropOlder(request);
  }

  leave(): boolean {
    this.isLeaving = true;
    return this.marking !== undefined || this.older.length > 0;
  }

  /** Called before a table is staged from its first row. */
  async forget(request: StageRequest): Promise<void> {
    const earlier = this.stage.staged.get(tableKey(request.table));
    const saved = earlier && this.saved.get(earlier);
    if (saved) await this.shelf.drop(await saved);
    await this.dropOlder(request);
  }

  /** Called when the run ends. What its owner has kept is then no longer spared, unless it is to be left. */
  release(): void {
    if (!this.isLeaving) this.tags.clear();
  }

  private tableOf({ table }: StageRequest): Table {
    return this.stage.staged.get(tableKey(table)) as Table;
  }

  private async dropOlder(request: StageRequest): Promise<void> {
    const outdone = this.older.filter(({ tag }) => tag === planTag(request));
    this.older = this.older.filter((table) => !outdone.includes(table));
    for (const table of outdone) await this.shelf.drop(table);
  }

  private tablesToSpare({ owner, time, tables }: KeptRun): KeptRun['tables'] {
    const isExpired = Math.abs(Date.now() - time) > KEPT_MS;
    if (this.owner === undefined) return tables;
    if (owner === this.owner) return tables.filter(({ tag, isForeign }) => this.tags.has(tag) && !isForeign);
    return isExpired || this.displacesObjects || tables.some(({ place }) => this.places.has(place)) ? [] : tables;
  }
}

function nameOf({ name }: { name: string }): string {
  return name;
}
