import type { ForeignKey, Table, TableRef } from '../../../../src-shared/schema.ts';
import type { SwapContext } from '../../kit/sql/lifecycle/executors.ts';
import type { KeyPlan, SwapPlan } from '../../kit/sql/lifecycle/swap-plan.ts';
import type { Pool } from '../../kit/sql/sessions.ts';
import type { StagingNames } from '../../kit/sql/staging.ts';
import type { TableRow } from './catalog.ts';
import type { ObjectSwap } from './objects/swap.ts';
import type { Server } from './server.ts';
import type { MySession } from './session.ts';
import type { StagedTable } from './staged.ts';

type LiveKey = ForeignKey & { table: TableRef };

/** All that the parts of a swap work with. */
export interface Swap {
  session: MySession;
  /** Sessions outside the swap's transaction. */
  pool: Pool<MySession>;
  server: Server;
  names: StagingNames;
  /** The tables as they were before the run, and in full those that it loads into. */
  existing: Map<string, TableRow>;
  described: Map<string, Table>;
  context: SwapContext<StagedTable>;
  plan: SwapPlan<StagedTable>;
  /** The database's foreign keys, and what becomes of them. */
  keys: LiveKey[];
  keyPlan: KeyPlan<StagedTable, LiveKey>;
  objects?: ObjectSwap;
}

/** The present name of the table that will have this one's name after the swap. */
export function future(plan: SwapPlan<StagedTable>, table: TableRef): string {
  return plan.successorOf(table)?.name ?? table.name;
}
