// Puts lists, maps and structs together again from their leaves' levels, as JSON text.
import { isUtf8 } from 'node:buffer';
import type { SchemaTree } from 'hyparquet';
import { decodeField } from '../../../engine/rows/codec.ts';
import { isJson } from '../../kit/json/text.ts';
import { toJson } from '../../kit/json/values.ts';
import { Bytes } from './bytes.ts';
import { type Cursor, Unreadable } from './cursor.ts';
import { meaningOf } from './types.ts';

type Read = () => string;

/** The definition and repetition levels that a node has when it is there. */
interface Levels {
  definition: number;
  repetition: number;
}

export const leavesOf = (node: SchemaTree): SchemaTree[] =>
  node.element.type === undefined ? node.children.flatMap(leavesOf) : [node];

const isRepeated = ({ element }: SchemaTree): boolean => element.repetition_type === 'REPEATED';

export const isNested = (node: SchemaTree): boolean => node.element.type === undefined || isRepeated(node);

export function shapeOf(node: SchemaTree): 'list' | 'map' | 'variant' | 'struct' {
  const annotation = node.element.logical_type?.type ?? node.element.converted_type;
  const [only, ...others] = node.children;
  if (annotation === 'VARIANT') return 'variant';
  if (!only || others.length > 0 || !isRepeated(only)) return 'struct';
  if (annotation === 'LIST') return 'list';
  return annotation?.startsWith('MAP') && only.children.length === 2 ? 'map' : 'struct';
}

/** Older writers repeat the element itself, where newer ones wrap it in a group. */
function isWrapper({ element, children }: SchemaTree, list: SchemaTree): boolean {
  const isOldName = element.name === 'array' || element.name === `${list.element.name}_tuple`;
  return children.length === 1 && !isRepeated(children[0]!) && !isOldName;
}

/** Gives a column's JSON for each row in turn. It is undefined where the column is NULL. */
export function nestedReader(column: SchemaTree, cursorOf: (leaf: SchemaTree) => Cursor): () => string | undefined {
  const scratch = new Bytes();
  const cursors = new Map(leavesOf(column).map((leaf) => [leaf, cursorOf(leaf)]));

  function leaf(node: SchemaTree): Read {
    const { type } = meaningOf(node.element);
    const [cursor, spell] = [cursors.get(node)!, toJson(type)];
    return () => {
      scratch.length = 0;
      cursor.take(scratch);
      const field = scratch.data.toString('utf8', 0, scratch.length);
      if (field.includes('\ufffd') && !isUtf8(scratch.filled)) throw new Unreadable('holds text that is not UTF-8');
      const value = decodeField(field) ?? '';
      if (type.kind === 'json' && !isJson(value)) throw new Unreadable('holds JSON that is not valid');
      return spell(value);
    };
  }

  /** Reads a node as often as it is there, which may be not at all. `item` makes the reader of one occurrence. */
  function occurrences(node: SchemaTree, above: Levels, item: (levels: Levels) => Read): () => string[] {
    const levels = {
      definition: above.definition + Number(node.element.repetition_type !== 'REQUIRED'),
      repetition: above.repetition + Number(isRepeated(node)),
    };
    const own = leavesOf(node).map((each) => cursors.get(each)!);
    const [first, read, repeats] = [own[0], item(levels), isRepeated(node)];
    if (!first) throw new Unreadable('has a group without fields');
    return () => {
      if (first.definition < levels.definition) {
        scratch.length = 0;
        for (const cursor of own) cursor.take(scratch);
        return [];
      }
      const items = [read()];
      while (repeats && !first.isAtEnd && first.repetition === levels.repetition) items.push(read());
      return items;
    };
  }

  function field(node: SchemaTree, above: Levels): Read {
    const read = occurrences(node, above, (levels) => content(node, levels));
    return isRepeated(node) ? () => `[${read().join()}]` : () => read()[0] ?? 'null';
  }

  function entry([keys, values]: SchemaTree[], levels: Levels): Read {
    const [key, value] = [field(keys!, levels), field(values!, levels)];
    const asString = (json: string): string => (json.startsWith('"') ? json : JSON.stringify(json));
    return () => `${asString(key())}:${value()}`;
  }

  function content(node: SchemaTree, levels: Levels): Read {
    if (node.element.type !== undefined) return leaf(node);
    const [shape, repeated] = [shapeOf(node), node.children[0]!];
    if (shape === 'variant') throw new Unreadable('has the type VARIANT, which is not read');
    if (shape === 'struct') {
      const members = node.children.map((child) => [JSON.stringify(child.element.name), field(child, levels)] as const);
      return () => `{${members.map(([key, read]) => `${key}:${read()}`).join()}}`;
    }
    const read = occurrences(repeated, levels, (inner) => {
      if (shape === 'map') return entry(repeated.children, inner);
      return isWrapper(repeated, node) ? field(repeated.children[0]!, inner) : content(repeated, inner);
    });
    return shape === 'map' ? () => `{${read().join()}}` : () => `[${read().join()}]`;
  }

  const top = { definition: 0, repetition: 0 };
  if (isRepeated(column)) return field(column, top);
  const read = occurrences(column, top, (levels) => content(column, levels));
  return () => read()[0];
}
