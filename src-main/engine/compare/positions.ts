/** Picks rows by their positions. No source promises an order, so each such read is checked against the first. */
import { createHash, hash } from 'node:crypto';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { keepRows } from '../rows/codec.ts';
import type { Batch, ReadRequest } from '../source.ts';
import type { Span } from './digests.ts';

export class RowOrders {
  /** For each request, a hash of all its rows in their order. */
  private readonly orders = new Map<string, string>();

  constructor(private readonly read: (request: ReadRequest) => AsyncIterable<Batch>) {}

  /** All rows. It throws after the last if an earlier read had them in another order. */
  async *record(request: ReadRequest): AsyncGenerator<Batch> {
    const [name, all] = [hash('sha256', JSON.stringify(request)), createHash('sha256')];
    for await (const batch of this.read(request)) {
      all.update(batch.data);
      yield batch;
    }
    const order = all.digest('base64');
    if ((this.orders.get(name) ?? order) !== order)
      throw new DataPortalError('failed', 'The source gives its rows in another order each time.');
    this.orders.set(name, order);
  }

  /** The rows in some spans, or all. */
  async *within(request: ReadRequest, spans?: Span[]): AsyncGenerator<Batch> {
    if (!spans) {
      yield* this.read(request);
      return;
    }
    let [first, at] = [0, 0];
    const isWithin = (row: number): boolean => {
      while (first + row >= (spans[at]?.[1] ?? Infinity)) at++;
      return first + row >= (spans[at]?.[0] ?? Infinity);
    };
    for await (const batch of this.record(request)) {
      const rows = keepRows(batch, isWithin);
      first += batch.rows;
      if (rows.rows > 0) yield rows;
    }
  }
}
