import type { SqlQuerySpec } from '@azure/cosmos';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { type Values, valueOf } from '../../../engine/parameters.ts';
import { plainNumber } from '../../../engine/values/numbers.ts';

/** A parameter in either spelling, or a string or comment to pass over. */
const PIECE = /'Instance\((\w+)\)'|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|--.*|[:@]([A-Za-z_]\w*)/gi;

/** Binds `:Name`, `@Name` and `'Instance(Name)'`. A colon before any other word is Cosmos DB's own, as in `{a:c.a}`. */
export function bindQuery(sql: string, values: Values): SqlQuerySpec {
  const parameters: NonNullable<SqlQuerySpec['parameters']> = [];
  const query = sql.replace(PIECE, (piece, asText?: string, plain?: string) => {
    const name = asText ?? plain;
    if (name === undefined || (piece.startsWith(':') && !Object.hasOwn(values, name.toLowerCase()))) return piece;
    const { type, value } = valueOf(name, values);
    const isText = asText !== undefined || type === 'text';
    const isNumber = !isText && type === 'number' && value !== '';
    if (isNumber && plainNumber(String(Number(value))) !== plainNumber(value))
      throw new DataPortalError('usage', `The parameter "${name}" has more digits than Cosmos DB compares.`);
    parameters.push({
      name: `@p${parameters.length}`,
      value: isNumber ? Number(value) : isText ? value : value || null,
    });
    return `@p${parameters.length - 1}`;
  });
  return { query: query.replace(/;\s*$/, ''), parameters };
}
