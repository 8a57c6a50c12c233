// chardetng, Firefox's encoding detector. Its package can be imported only through a bundler for browsers, so this
// file calls its WebAssembly module directly. The package is pinned for that reason.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

interface Exports {
  memory: WebAssembly.Memory;
  __wbindgen_malloc(bytes: number): number;
  __wbindgen_free(address: number, bytes: number): void;
  __wbg_encodingdetector_free(detector: number): void;
  encodingdetector_new(): number;
  /** Frees the bytes. */
  encodingdetector_feed(detector: number, bytes: number, length: number, isLast: number): number;
  /** Writes the address and the length of the encoding's name to `result`. */
  encodingdetector_guess(result: number, detector: number, domain: 0, domainLength: 0, allowsUtf8: 1): void;
}

const require = createRequire(import.meta.url);
let loaded: Exports | undefined;

function load(): Exports {
  const module = new WebAssembly.Module(readFileSync(require.resolve('chardetng-wasm/dist/chardetng_wasm_bg.wasm')));
  const fail = (): never => {
    throw new Error('The encoding detector failed.');
  };
  return new WebAssembly.Instance(module, { './chardetng_wasm_bg.js': { __wbindgen_throw: fail } })
    .exports as unknown as Exports;
}

export class EncodingDetector {
  readonly #wasm = (loaded ??= load());
  readonly #detector = this.#wasm.encodingdetector_new();

  /** True once it has seen a byte that is not ASCII. */
  feed(bytes: Uint8Array, isLast: boolean = false): boolean {
    const address = this.#wasm.__wbindgen_malloc(bytes.length);
    new Uint8Array(this.#wasm.memory.buffer).set(bytes, address);
    return this.#wasm.encodingdetector_feed(this.#detector, address, bytes.length, Number(isLast)) !== 0;
  }

  /** A name of the WHATWG Encoding Standard, such as `UTF-8` or `windows-1252`. */
  guess(): string {
    const result = this.#wasm.__wbindgen_malloc(8);
    this.#wasm.encodingdetector_guess(result, this.#detector, 0, 0, 1);
    const memory = Buffer.from(this.#wasm.memory.buffer);
    const [address, length] = [memory.readUInt32LE(result), memory.readUInt32LE(result + 4)];
    const name = memory.toString('latin1', address, address + length);
    this.#wasm.__wbindgen_free(address, length);
    this.#wasm.__wbindgen_free(result, 8);
    return name;
  }

  free(): void {
    this.#wasm.__wbg_encodingdetector_free(this.#detector);
  }
}
