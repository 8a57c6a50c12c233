const [MINUS, ZERO] = [45, 48];
/** Up to this length, a loop is quicker than a call that copies. */
const SHORT = 48;

/** A buffer that grows. Whoever writes to `data` or `view` calls `reserve` first. */
export class Bytes {
  data: Buffer;
  view: DataView;
  length = 0;

  constructor(capacity: number = 1024) {
    this.data = Buffer.allocUnsafeSlow(capacity);
    this.view = new DataView(this.data.buffer);
  }

  get filled(): Buffer {
    return this.data.subarray(0, this.length);
  }

  reserve(more: number): void {
    if (this.length + more <= this.data.length) return;
    const larger = Buffer.allocUnsafeSlow(Math.max(2 * this.data.length, this.length + more));
    this.data.copy(larger, 0, 0, this.length);
    this.data = larger;
    this.view = new DataView(larger.buffer);
  }

  byte(byte: number): void {
    this.reserve(1);
    this.data[this.length++] = byte;
  }

  copy(from: Uint8Array, start: number, end: number): void {
    this.reserve(end - start);
    const { data } = this;
    if (end - start > SHORT) data.set(from.subarray(start, end), this.length);
    else for (let at = start, to = this.length; at < end;) data[to++] = from[at++]!;
    this.length += end - start;
  }

  ascii(text: string): void {
    this.reserve(text.length);
    const { data, length } = this;
    if (text.length > SHORT) data.write(text, length, 'latin1');
    else for (let at = 0; at < text.length; at++) data[length + at] = text.charCodeAt(at);
    this.length += text.length;
  }

  /** The last `width` digits of a safe integer that is not negative. */
  digits(value: number, width: number): void {
    this.reserve(width);
    const { data, length } = this;
    for (let at = length + width - 1, rest = value; at >= length; at--) {
      const tens = rest < 2 ** 31 ? ((rest | 0) / 10) | 0 : (rest - (rest % 10)) / 10;
      data[at] = ZERO + (rest - tens * 10);
      rest = tens;
    }
    this.length += width;
  }

  /** A safe integer. */
  integer(value: number): void {
    if (value < 0) this.byte(MINUS);
    const size = Math.abs(value);
    let width = 1;
    for (let power = 10; power <= size; power *= 10) width++;
    this.digits(size, width);
  }
}
