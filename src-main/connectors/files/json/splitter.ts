// Cuts a stream of JSON into its records. It follows only brackets and strings; whoever takes a record checks the rest.
import { isJson, unquoted } from '../../kit/json/text.ts';

const [LINE_FEED, SPACE, QUOTE, COMMA, COLON, BACKSLASH] = [10, 32, 34, 44, 58, 92];
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [91, 93, 123, 125];
/** JSON's four, and the mark before each record of RFC 7464. */
const BLANKS = new Set([9, 10, 13, 30, 32]);

/** The array of records, or an object on the way to it. */
interface Container {
  closer: number;
  expects: 'key' | 'colon' | 'value' | 'separator';
  isEmpty: boolean;
  key?: string;
}

/** A value that is being cut out whole. */
interface Capture {
  role: 'record' | 'key' | 'other';
  line: number;
  /** Its bytes in earlier chunks. */
  parts: Buffer[];
  bytes: number;
  depth: number;
  inString: boolean;
  isEscaped: boolean;
}

export interface Splitting {
  /** The keys that lead to the records, within each top-level value. */
  path: string[];
  /** An array there holds records. Otherwise it is a record itself. */
  opensArrays: boolean;
  mostBytes: number;
  onRecord(bytes: Buffer, start: number, end: number, line: number): void;
  /** The error for a line. `problem` follows "line 3". */
  fault(
    line: number,
    problem: 'is not valid JSON' | 'has a stray mark' | 'has an open string' | 'is cut short' | 'is too long',
  ): Error;
}

/** Takes arrays, values on a line each, and values of several lines that follow each other. */
export class Splitter {
  /** Whether something stood at the path. */
  hasFound = false;
  hasArray = false;
  readonly #open: Container[] = [];
  #capture?: Capture;
  #line = 1;

  constructor(private readonly splitting: Splitting) {}

  push(chunk: Buffer): void {
    let at = this.#capture ? this.#continue(this.#capture, chunk, 0) : 0;
    while (at < chunk.length) {
      const byte = chunk[at]!;
      if (byte === LINE_FEED) this.#line++;
      const role = byte <= SPACE && BLANKS.has(byte) ? undefined : this.#step(byte);
      if (role === undefined) {
        at++;
        continue;
      }
      this.#capture = { role, line: this.#line, parts: [], bytes: 0, depth: 0, inString: false, isEscaped: false };
      at = this.#continue(this.#capture, chunk, at);
    }
  }

  finish(): void {
    const [line, capture] = [this.#line, this.#capture];
    // A last number or word ends with the file.
    if (capture?.depth === 0 && !capture.inString) this.push(Buffer.from(' '));
    if (this.#capture ?? this.#open[0]) throw this.splitting.fault(this.#capture?.line ?? line, 'is cut short');
  }

  /** Takes a byte between the values. Gives the role of the value that it starts, if that is to be cut out. */
  #step(byte: number): Capture['role'] | undefined {
    const within = this.#open.at(-1);
    const isPunctuation = byte === COMMA || byte === COLON || byte === CLOSE_ARRAY || byte === CLOSE_OBJECT;
    if (within && byte === within.closer && (within.isEmpty || within.expects === 'separator')) this.#open.pop();
    else if (within?.expects === 'separator' && byte === COMMA)
      within.expects = within.closer === CLOSE_ARRAY ? 'value' : 'key';
    else if (within?.expects === 'colon' && byte === COLON) within.expects = 'value';
    else if (within?.expects === 'key' && byte === QUOTE) {
      [within.expects, within.isEmpty] = ['colon', false];
      return 'key';
    } else if ((!within || within.expects === 'value') && !isPunctuation) return this.#startValue(byte, within);
    else throw this.splitting.fault(this.#line, 'has a stray mark');
    return undefined;
  }

  #startValue(byte: number, within?: Container): Capture['role'] | undefined {
    const { path, opensArrays } = this.splitting;
    if (within) [within.expects, within.isEmpty] = ['separator', false];
    if (within?.closer === CLOSE_ARRAY) return 'record';
    const depth = this.#open.length;
    if (within && within.key !== path[depth - 1]) return 'other';
    if (depth < path.length) {
      if (byte !== OPEN_OBJECT) return 'other';
      this.#open.push({ closer: CLOSE_OBJECT, expects: 'key', isEmpty: true });
      return undefined;
    }
    if (within && byte !== OPEN_ARRAY && byte !== OPEN_OBJECT) return 'other';
    this.hasFound = true;
    if (byte !== OPEN_ARRAY || !opensArrays) return 'record';
    this.hasArray = true;
    this.#open.push({ closer: CLOSE_ARRAY, expects: 'value', isEmpty: true });
    return undefined;
  }

  /** Gives the offset past the value, or the chunk's length if the value goes on. */
  #continue(capture: Capture, chunk: Buffer, start: number): number {
    const end = this.#endOf(capture, chunk, start);
    capture.bytes += (end ?? chunk.length) - start;
    if (capture.bytes > this.splitting.mostBytes) throw this.splitting.fault(capture.line, 'is too long');
    if (end === undefined) {
      capture.parts.push(chunk.subarray(start));
      return chunk.length;
    }
    this.#capture = undefined;
    if (capture.parts.length === 0) this.#take(capture, chunk, start, end);
    else this.#take(capture, Buffer.concat([...capture.parts, chunk.subarray(0, end)]), 0, capture.bytes);
    return end;
  }

  #take({ role, line }: Capture, bytes: Buffer, start: number, end: number): void {
    if (role === 'record') {
      this.splitting.onRecord(bytes, start, end, line);
      return;
    }
    const text = bytes.toString('utf8', start, end);
    if (!isJson(text)) throw this.splitting.fault(line, 'is not valid JSON');
    if (role === 'key') this.#open.at(-1)!.key = unquoted(text);
  }

  #endOf(capture: Capture, chunk: Buffer, start: number): number | undefined {
    let { depth, inString, isEscaped } = capture;
    for (let at = start; at < chunk.length; at++) {
      const byte = chunk[at]!;
      if (inString) {
        if (isEscaped) isEscaped = false;
        else if (byte === BACKSLASH) isEscaped = true;
        else if (byte === LINE_FEED) throw this.splitting.fault(this.#line, 'has an open string');
        else if (byte === QUOTE) {
          if (depth === 0) return at + 1;
          inString = false;
        }
      } else if (byte === QUOTE) inString = true;
      else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) depth++;
      else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) {
        if (depth <= 1) return at + depth;
        depth--;
      } else if (depth === 0 && (byte === COMMA || BLANKS.has(byte))) return at;
      else if (byte === LINE_FEED) this.#line++;
    }
    Object.assign(capture, { depth, inString, isEscaped });
    return undefined;
  }
}
