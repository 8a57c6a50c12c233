/** Picks rows by their positions. No source promises an order, so each such read is checked against the first. */
import { createHash, hash } from 'node:crypto';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { filterRows } from '../rows/codec.ts';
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
  within(request: ReadRequest, spans?: Span[]): AsyncIterable<Batch> {
    if (!spans) return this.read(request);
    let [position, at] = [-1, 0];
    const isWithin = (): boolean => {
      position++;
      while (position >= (spans[at]?.[1] ?? Infinity)) at++;
      return position >= (spans[at]?.[0] ?? Infinity);
    };
    return filterRows(this.record(request), () => isWithin);
  }
}
