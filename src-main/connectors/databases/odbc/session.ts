import type { Column } from '../../../../src-shared/schema.ts';
import type { Batch } from '../../../engine/source.ts';
import type { SqlSession } from '../../kit/sql/vendor.ts';
import type { Link } from './link.ts';

/** A destination's session over a link. The vendor says how rows go in and come out. */
export abstract class LinkSession implements SqlSession {
  constructor(readonly link: Link) {}

  get closed(): boolean {
    return this.link.closed;
  }

  rows(sql: string): Promise<unknown[][]> {
    return this.link.query(sql);
  }

  async run(sql: string): Promise<void> {
    await this.link.query(sql);
  }

  commit(): Promise<void> {
    return this.link.commit();
  }

  rollback(): Promise<void> {
    return this.link.rollback();
  }

  close(): void {
    this.link.close();
  }

  abstract load(table: string, columns: Column[], batches: AsyncIterable<Batch> | Batch[]): Promise<number>;
  abstract read(columns: Column[], rest: string): AsyncIterable<Batch>;
}
