/** Lets a loop that escapes bytes pass over four at a time. Words are little-endian. */

export function wordsOf({ buffer, byteOffset, length }: Buffer): DataView {
  return new DataView(buffer, byteOffset, length);
}

/** How many of a word's bytes come before one that is below 14, a backslash, or above 253. */
export function plainBytes(word: number): number {
  const other = word ^ 0x5c5c5c5c;
  const marks =
    (((word - 0x0e0e0e0e) & ~word) | ((other - 0x01010101) & ~other) | ((~word - 0x02020202) & word)) & 0x80808080;
  return marks === 0 ? 4 : (31 - Math.clz32(marks & -marks)) >> 3;
}
