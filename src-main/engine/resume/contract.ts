/**
 * A long run keeps its staging when it is killed or cut off. Nothing records how far it came, and nothing in that staging
 * is trusted: the next attempt copies the rows into staging of its own, and compares them with a new snapshot.
 */
import type { Column } from '../../../src-shared/schema.ts';
import type { StageRequest, Staged } from '../destination.ts';
import type { Batch } from '../source.ts';

/** Who a run is and what it stages. */
export interface StagingClaim {
  /** The same for all attempts at one transfer. */
  owner: string;
  tables: Pick<StageRequest, 'table' | 'planDigest'>[];
  /** The run removes or replaces objects, which the staging of other transfers may use. */
  displacesObjects?: boolean;
  /** An earlier attempt made the database, so it goes unless this one commits. */
  ownsDatabase?: boolean;
}

/** The capability of a destination whose staging can outlive a run. */
export interface KeptStaging {
  /** Follows `begin`. Clears what the owner kept for other plans, and what others kept for the same tables. */
  claim(claim: StagingClaim): Promise<void>;
  /** Whether a table can be staged in chunks, and kept. It may be asked once the tables are announced. */
  suits(request: StageRequest): boolean;
  /** Stages the rows that an earlier attempt kept for the request's `planDigest`. Undefined if there are none. */
  restore(request: StageRequest): Promise<Staged | undefined>;
  /** Deletes the staged rows that have these keys, and takes them off `Staged.rows`. */
  remove(request: StageRequest, key: Column[], keys: AsyncIterable<Batch>): Promise<void>;
  /** From now on a table's staged rows, and each further chunk, outlive this process. */
  keep(request: StageRequest): Promise<void>;
  /** Makes `close` leave the kept rows. Otherwise it clears all of this owner's. Says whether there are any. */
  leave(): boolean;
}
