import { parseFileType } from '../../../../src-shared/file-types.ts';
import type { Column, LogicalType } from '../../../../src-shared/schema.ts';
import { fileColumn } from '../../../connectors/kit/tabular/source.ts';
import { BATCH_BYTES, batchOf, encodeField } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { Refusal } from '../../portal/index.ts';
import type { Rows, Value } from './api.ts';
import { scriptFault } from './load.ts';

const fault = (problem: string): Refusal => new Refusal('failed', `The agent's script supplies ${problem}.`);

export function suppliedColumns(types: Record<string, string>): Column[] {
  if (Object.keys(types).length === 0) throw fault('no columns');
  return Object.entries(types).map(([name, word]) => {
    const type = word === 'binary' ? { kind: 'binary' as const } : parseFileType(word);
    if (type) return fileColumn({ name, type });
    throw fault(`the column "${name}" with the unknown type "${word}"`);
  });
}

function spellDate(date: Date, { kind }: LogicalType): string {
  const text = date.toISOString().replace('T', ' ').slice(0, -1);
  if (kind === 'date' && text.endsWith(' 00:00:00.000')) return text.slice(0, 10);
  return kind === 'instant' ? `${text}+00` : text;
}

function spell(value: Value, { name, type }: Column): string | null {
  if (value === null || value === undefined) return null;
  if (value instanceof Date) return spellDate(value, type);
  if (value instanceof Uint8Array) return `\\x${Buffer.from(value).toString('hex')}`;
  if (typeof value === 'object') throw fault(`an object in the column "${name}"`);
  if (type.kind === 'integer' && typeof value === 'number' && !Number.isSafeInteger(value))
    throw fault(`a number in the column "${name}" that is no exact integer. Give a bigint or a string`);
  return type.kind === 'boolean' && typeof value === 'boolean' ? String(value).charAt(0) : String(value);
}

export async function* suppliedRows(columns: Column[], rows: Rows<Record<string, Value>>): AsyncGenerator<Batch> {
  let lines: string[] = [];
  let size = 0;
  try {
    for await (const row of rows) {
      if (Array.isArray(row)) throw fault('a row as a list. Give an object with a value for each column');
      const line = columns.map((column) => encodeField(spell(row[column.name], column))).join('\t');
      lines.push(line);
      if ((size += line.length + 1) < BATCH_BYTES) continue;
      yield batchOf(lines);
      [lines, size] = [[], 0];
    }
  } catch (error) {
    throw scriptFault('while it supplied rows', error);
  }
  yield batchOf(lines);
}
