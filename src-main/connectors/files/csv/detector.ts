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
  /** Frees the bytes. Gives 1 once it has seen a byte that is not ASCII. */
  encodingdetector_feed(detector: number, bytes: number, length: number, isLast: number): number;
  /** Writes the address and the length of the encoding's name to `result`. */
  encodingdetector_guess(result: number, detector: number, domain: 0, domainLength: 0, allowsUtf8: 1): void;
}

/** The detector reads only 5 MB a second, so it gets the bytes in pieces, until it has settled on UTF-8. */
const PIECE_BYTES = 16 * 1024;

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

function guessOf(wasm: Exports, detector: number): string {
  const result = wasm.__wbindgen_malloc(8);
  wasm.encodingdetector_guess(result, detector, 0, 0, 1);
  const memory = Buffer.from(wasm.memory.buffer);
  const [address, length] = [memory.readUInt32LE(result), memory.readUInt32LE(result + 4)];
  const name = memory.toString('latin1', address, address + length);
  wasm.__wbindgen_free(address, length);
  wasm.__wbindgen_free(result, 8);
  return name;
}

/** A name of the WHATWG Encoding Standard, such as `UTF-8` or `windows-1252`. `isEnd` says that no more bytes follow. */
export function guessEncoding(bytes: Uint8Array, isEnd: boolean): string {
  const wasm = (loaded ??= load());
  const detector = wasm.encodingdetector_new();
  try {
    for (let at = 0, pastAscii = 0; at < bytes.length; at += PIECE_BYTES) {
      const piece = bytes.subarray(at, at + PIECE_BYTES);
      const address = wasm.__wbindgen_malloc(piece.length);
      new Uint8Array(wasm.memory.buffer).set(piece, address);
      pastAscii += wasm.encodingdetector_feed(
        detector,
        address,
        piece.length,
        Number(isEnd && at + piece.length === bytes.length),
      );
      if (pastAscii > 1 && guessOf(wasm, detector) === 'UTF-8') break;
    }
    return guessOf(wasm, detector);
  } finally {
    wasm.__wbg_encodingdetector_free(detector);
  }
}
