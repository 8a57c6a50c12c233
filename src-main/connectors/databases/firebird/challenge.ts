/**
 * At a login the server sends the user's salt and its own key, each in hex after its length in two bytes. The driver
 * looks for the key at the next multiple of four after the salt. That is right only for a salt of the usual length,
 * which one user in sixteen does not have.
 */
import { XdrReader } from 'node-firebird/lib/wire/serialize.js';

/** Moves a challenge's key to where the driver looks for it, and leaves anything else as it is. */
function realigned(said: Buffer<ArrayBuffer> | undefined): Buffer<ArrayBuffer> | undefined {
  if (!said || said.length < 4) return said;
  const saltEnd = 2 + said.readUInt16LE(0);
  const keyStart = saltEnd + 2;
  if (keyStart > said.length || keyStart + said.readUInt16LE(saltEnd) !== said.length) return said;
  return Buffer.concat([said.subarray(0, saltEnd), Buffer.alloc(-saltEnd & 3), said.subarray(keyStart)]);
}

/** Runs the driver's decoder, which is synchronous, on a reply that may hold a challenge. */
export function decodeLogin(decode: () => void): void {
  const { prototype } = XdrReader;
  // oxlint-disable-next-line typescript/unbound-method -- It is called on its own reader, and put back.
  const { readArray } = prototype;
  prototype.readArray = function (this: XdrReader): ReturnType<typeof readArray> {
    return realigned(readArray.call(this));
  };
  try {
    decode();
  } finally {
    prototype.readArray = readArray;
  }
}
