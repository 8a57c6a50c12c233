/** A table's definition pages and properties. The layouts are those of mdbtools' description of the format. */
import type { AccessFile } from './file.ts';

export interface Field {
  name: string;
  /** A key of `fieldTypes`. */
  type: number;
  /** Its bit in a row's mask of NULLs. */
  number: number;
  /** Where a fixed-length value starts, or else the number of the variable-length one. */
  place: number;
  isFixed: boolean;
  bytes: number;
  precision: number;
  scale: number;
  isCounter: boolean;
  isRandomGuid: boolean;
  isCalculated: boolean;
  /** For a calculated field, the type of what is computed. */
  resultType?: number;
  isAttachment?: boolean;
}

export interface FileIndex {
  name: string;
  unique: boolean;
  /** A relationship has an index at each of its ends. */
  role: 'plain' | 'primary' | 'relationship';
  /** Several indexes can share their pages. */
  storage: number;
  columns: { name: string; descending?: boolean }[];
}

export interface Definition {
  page: number;
  rows: number;
  counter: { last: number; step: number };
  hasVariableFields: boolean;
  usageMap: number;
  fields: Field[];
  indexes: FileIndex[];
}

/** Offsets and sizes in Access 97's format, and in the later ones. */
const layouts = {
  jet3: {
    ...{ rows: 12, counts: 23, start: 43, statistics: 8, tag: 0, nameBytes: 1 },
    field: { size: 18, number: 1, flags: 13, offset: 14 },
    ...{ storageSize: 39, storageFlags: 38, indexSize: 20 },
  },
  jet4: {
    ...{ rows: 16, counts: 43, start: 63, statistics: 12, tag: 4, nameBytes: 2 },
    field: { size: 25, number: 5, flags: 15, offset: 21 },
    ...{ storageSize: 52, storageFlags: 46, indexSize: 28 },
  },
};

const DEFINITION_PAGE = 2;

function definitionBytes(file: AccessFile, first: number): Buffer {
  const parts: Buffer[] = [];
  for (let next = first; next > 0;) {
    const page = file.getPage(next);
    if (page[0] !== DEFINITION_PAGE || parts.length > 100) throw new RangeError(`page ${next} defines no table`);
    parts.push(parts.length === 0 ? page : page.subarray(8));
    next = page.readUInt32LE(4);
  }
  return Buffer.concat(parts);
}

export function readDefinition(file: AccessFile, page: number): Definition {
  const [bytes, layout] = [definitionBytes(file, page), file.isJet3 ? layouts.jet3 : layouts.jet4];
  const fieldCount = bytes.readUInt16LE(layout.counts + 2);
  const [indexCount, storageCount] = [bytes.readUInt16LE(layout.counts + 4), bytes.readUInt16LE(layout.counts + 8)];
  let at = layout.start + storageCount * layout.statistics;
  const take = (length: number): Buffer => bytes.subarray(at, (at += length));
  const blocks = (count: number, size: number): Buffer[] => Array.from({ length: count }, () => take(size));
  const name = (): string => file.text(take(take(layout.nameBytes).readUIntLE(0, layout.nameBytes)));

  const fields = blocks(fieldCount, layout.field.size).map((block): Field => {
    const { number, flags: flagsAt, offset } = layout.field;
    const [flags, more] = [block.readUInt8(flagsAt), file.isJet3 ? 0 : block.readUInt8(flagsAt + 1)];
    const isFixed = Boolean(flags & 1);
    return {
      ...{ name: name(), type: block.readUInt8(0), number: block.readUInt16LE(number), isFixed },
      ...{ place: block.readUInt16LE(isFixed ? offset : number + 2), bytes: block.readUInt16LE(offset + 2) },
      ...{ precision: block.readUInt8(11), scale: block.readUInt8(12) },
      ...{ isCounter: Boolean(flags & 4), isRandomGuid: Boolean(flags & 0x40), isCalculated: (more & 0xc0) === 0xc0 },
    };
  });
  const storages = blocks(storageCount, layout.storageSize).map((block) => ({
    unique: Boolean(block.readUInt8(layout.storageFlags) & 1),
    columns: Array.from({ length: 10 }, (_, part) => layout.tag + 3 * part).flatMap((start) => {
      const field = fields.find(({ number }) => number === block.readUInt16LE(start));
      return field ? { name: field.name, descending: !(block.readUInt8(start + 2) & 1) || undefined } : [];
    }),
  }));
  const indexes = blocks(indexCount, layout.indexSize).map((block): FileIndex => {
    const storage = block.readUInt32LE(layout.tag + 4);
    const role = (['plain', 'primary', 'relationship'] as const)[block.readUInt8(layout.tag + 19)] ?? 'plain';
    return { name: name(), role, storage, unique: false, columns: [], ...storages[storage] };
  });
  return {
    ...{ page, fields, indexes, rows: bytes.readUInt32LE(layout.rows) },
    counter: { last: bytes.readInt32LE(layout.rows + 4), step: (!file.isJet3 && bytes.readInt32LE(24)) || 1 },
    hasVariableFields: bytes.readUInt16LE(layout.counts) > 0,
    usageMap: bytes.readUInt32LE(layout.counts + 12),
  };
}

const [NAMES_BLOCK, INDEX_BLOCK] = [0x80, 2];

/** The properties of a table, under the name '', and of its fields. `bytes` is its `LvProp` in `MSysObjects`. */
export function readProperties(file: AccessFile, bytes: Buffer): Map<string, Map<string, Buffer>> {
  const [names, owners] = [[] as string[], new Map<string, Map<string, Buffer>>()];
  const counted = (block: Buffer, at: number): Buffer => block.subarray(at + 2, at + 2 + block.readUInt16LE(at));
  for (let start = 4; start + 6 <= bytes.length; start += Math.max(6, bytes.readUInt32LE(start))) {
    const [type, block] = [bytes.readUInt16LE(start + 4), bytes.subarray(start + 6, start + bytes.readUInt32LE(start))];
    if (type === NAMES_BLOCK) {
      for (let at = 0; at < block.length; at += 2 + block.readUInt16LE(at)) names.push(file.text(counted(block, at)));
    } else if (type !== INDEX_BLOCK && block.length >= 6) {
      const values = new Map<string, Buffer>();
      for (let at = block.readUInt32LE(0); at < block.length; at += Math.max(8, block.readUInt16LE(at)))
        values.set(names[block.readUInt16LE(at + 4)] ?? '', counted(block, at + 6));
      owners.set(block.readUInt32LE(0) > 6 ? file.text(counted(block, 4)) : '', values);
    }
  }
  return owners;
}
