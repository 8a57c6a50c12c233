/** Someone may edit the copy behind a comparison that is under way. A destination that can tell has it compared again. */
import type { TableRef } from '../../../src-shared/schema.ts';

/** Says of each table whether it may have been written to since the watch began. `rows` were read of it. */
export type WereEdited = (tables: { table: TableRef; rows: number }[]) => Promise<boolean[]>;

export interface EditWatcher {
  watch(): Promise<WereEdited>;
}
