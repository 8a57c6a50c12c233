/** Digests rows into buckets, as `digests.ts` describes. Both ends of a comparison run this same code. */
import { createHash, hash } from 'node:crypto';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { NULL_FIELD, exactBatch, filterRows } from '../rows/codec.ts';
import { significantEnd } from '../rows/hashes.ts';
import type { Batch, ReadRequest } from '../source.ts';
import {
  type BucketDigests,
  type Buckets,
  DIGEST_WORDS,
  type Digesting,
  type RowDigests,
  type Span,
} from './digests.ts';
import { plainJsonField } from './spelling.ts';

const [TAB, NEWLINE, SPACE, ZERO, ONE, LETTER_F, LETTER_T] = [9, 10, 32, 48, 49, 102, 116];

/** The tables whose digests are kept for further questions, at up to 4 MB each. */
const KEPT_TABLES = 16;
const MOST_SAMPLES = 1 << 20;

/** Brings one row after another into the form in which it is hashed. */
class RowForm {
  bytes = Buffer.allocUnsafe(1 << 16);
  length = 0;
  /** A hash of the row's key. Its leading bits are the row's bucket. */
  place = 0;
  private readonly isKey: boolean[];

  constructor(private readonly digesting: Digesting) {
    const { forms, key } = digesting;
    this.isKey = forms.map((_, at) => key.length === 0 || key.includes(at));
  }

  /** Takes the row at `start`, or its columns up to the key's last. Gives where the next row starts. */
  take(data: Buffer, start: number, isKeyEnough: boolean): number {
    const { forms, seed } = this.digesting;
    const next = data.indexOf(NEWLINE, start) + 1;
    const columns = isKeyEnough ? this.isKey.lastIndexOf(true) + 1 : forms.length;
    let [length, place] = [0, seed | 0];
    this.reserve(0, next - start + columns);
    for (let column = 0, at = start; column < columns; column++, at++) {
      let { bytes } = this;
      const first = length;
      for (let byte; at < next - 1 && (byte = data[at] as number) !== TAB; at++) bytes[length++] = byte;
      const form = forms[column];
      if (form === 'fraction') length = significantEnd(bytes, first, length);
      else if (form === 'padded') while (length > first && bytes[length - 1] === SPACE) length--;
      else if (form === 'boolean' && length === first + 1)
        bytes[first] = bytes[first] === LETTER_T ? ONE : bytes[first] === LETTER_F ? ZERO : (bytes[first] as number);
      else if (form === 'json') {
        const field = bytes.toString('utf8', first, length);
        const plain = field === NULL_FIELD ? field : plainJsonField(field);
        bytes = this.reserve(first, Buffer.byteLength(plain) + next - at + columns);
        length = first + bytes.write(plain, first);
      }
      bytes[length++] = TAB;
      if (!this.isKey[column]) continue;
      for (let each = first; each < length; each++)
        place = Math.imul(place ^ (bytes[each] as number) ^ (place >>> 15), 0x9e3779b1);
    }
    [this.length, this.place] = [length, place];
    return next;
  }

  bucket(bits: number): number {
    return bits === 0 ? 0 : this.place >>> (32 - bits);
  }

  private reserve(used: number, more: number): Buffer<ArrayBuffer> {
    if (used + more > this.bytes.length) this.bytes = Buffer.concat([this.bytes.subarray(0, used)], used + more);
    return this.bytes;
  }
}

/** The digests of all the smallest buckets. */
async function digestRows(batches: AsyncIterable<Batch>, digesting: Digesting): Promise<BucketDigests> {
  const { createXXHash128 } = await import('hash-wasm');
  const hasher = await createXXHash128(digesting.seed, 0);
  const [form, words] = [new RowForm(digesting), new Int32Array(DIGEST_WORDS << digesting.bits)];
  let rows = 0;
  for await (const batch of batches) {
    const { data } = exactBatch(batch);
    for (let at = 0; at < data.length; rows++) {
      at = form.take(data, at, false);
      const hash = hasher
        .init()
        .update(new Uint8Array(form.bytes.buffer, form.bytes.byteOffset, form.length))
        .digest('binary');
      const first = form.bucket(digesting.bits) * DIGEST_WORDS;
      for (let byte = 0; byte < hash.length; byte++)
        (words[first + (byte >> 2)] as number) += (hash[byte] as number) << ((byte & 3) * 8);
    }
  }
  return { rows, words };
}

function sumsOf({ rows, words: smallest }: BucketDigests, { bits }: Digesting, buckets: Buckets): BucketDigests {
  const span = DIGEST_WORDS << (bits - buckets.bits);
  const words = new Int32Array(buckets.numbers.length * DIGEST_WORDS);
  buckets.numbers.forEach((number, at) => {
    for (let word = 0; word < span; word++)
      (words[at * DIGEST_WORDS + (word % DIGEST_WORDS)] as number) += smallest[number * span + word] as number;
  });
  return { rows, words };
}

/** Calls `see` with each row's hash of its key, for the rows whose position passes a test. Gives the number of rows. */
async function eachPlace(
  batches: AsyncIterable<Batch>,
  digesting: Digesting,
  isWanted: (position: number, isLastOfBatch: boolean) => boolean,
  see: (place: number, position: number) => void,
): Promise<number> {
  const form = new RowForm(digesting);
  let position = 0;
  for await (const batch of batches) {
    const { data } = exactBatch(batch);
    for (let at = 0, left = batch.rows; left > 0; left--, position++) {
      if (!isWanted(position, left === 1)) at = data.indexOf(NEWLINE, at) + 1;
      else {
        at = form.take(data, at, true);
        see(form.place, position);
      }
    }
  }
  return position;
}

/** Those of a sample's words that some of these rows have. */
export async function placesAmong(
  batches: AsyncIterable<Batch>,
  digesting: Digesting,
  sampled: Set<number>,
): Promise<Set<number>> {
  const found = new Set<number>();
  const see = (place: number): void => void (sampled.has(place) && found.add(place));
  await eachPlace(batches, digesting, () => true, see);
  return found;
}

/** Picks rows by their positions. No source promises an order, so each such read is checked against the first. */
class RowOrders {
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

/** The digests of whatever `read` gives. A table is read once for all its digests, and once more for its rows. */
export function digestsOf(read: (request: ReadRequest) => AsyncIterable<Batch>): RowDigests {
  const kept = new Map<string, Promise<BucketDigests>>();
  const orders = new RowOrders(read);
  return {
    async sample(request, digesting, step) {
      const words: number[] = [];
      let last = 0;
      const rows = await eachPlace(
        orders.record(request),
        digesting,
        (position, isLastOfBatch) => isLastOfBatch || position % step === 0,
        (place, position) => {
          last = place;
          if (position % step === 0 && words.push(place) > MOST_SAMPLES)
            throw new DataPortalError('failed', 'The table has too many rows for so close a sample.');
        },
      );
      return { rows, words: Int32Array.from([...words, last]) };
    },
    async digest(request, digesting, buckets) {
      const name = JSON.stringify([request, digesting]);
      const smallest = kept.get(name) ?? digestRows(orders.within(request, digesting.spans), digesting);
      kept.delete(name);
      kept.set(name, smallest);
      for (const oldest of [...kept.keys()].slice(0, -KEPT_TABLES)) kept.delete(oldest);
      return sumsOf(await smallest, digesting, buckets);
    },
    async *read(request, digesting, buckets) {
      kept.delete(JSON.stringify([request, digesting]));
      const [form, wanted] = [new RowForm(digesting), new Set(buckets.numbers)];
      yield* filterRows(orders.within(request, digesting.spans), (batch) => {
        const { data } = exactBatch(batch);
        let at = 0;
        return () => {
          at = form.take(data, at, true);
          return wanted.has(form.bucket(buckets.bits));
        };
      });
    },
  };
}
