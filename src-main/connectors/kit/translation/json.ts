/** Builds the operations that read a value out of a JSON document. */
import { type Expression, refuse } from '../../../engine/translation/tree.ts';
import { BOOLEAN, TEXT, call, constantText, is, isCall, misused, text, valueOf } from './build.ts';

/** Keys that need no quotes in any vendor's paths. */
const PLAIN_KEY = /^[A-Za-z_]\w*$/;

export function jsonAt(document: Expression, ...keys: Expression[]): Expression {
  if (!is(document, 'json')) misused(document, 'JSON');
  if (!keys.every((key) => PLAIN_KEY.test(constantText(key, 'JSON key'))))
    refuse('its JSON path is not one of plain keys');
  return call('jsonAt', { kind: 'json' }, ...(isCall(document, 'jsonAt') ? document.args : [document]), ...keys);
}

/** For a path such as `$.customer.name`. */
export function jsonAtPath(document: Expression, path: Expression): Expression {
  const [root, ...keys] = constantText(path, 'JSON path').split('.');
  return root === '$' ? jsonAt(document, ...keys.map(text)) : refuse('its JSON path is not one of plain keys');
}

function pathOf(value: Expression): Expression[] {
  return isCall(value, 'jsonAt') && value.args.length > 1 ? value.args : misused(value, 'text');
}

export const jsonText = (value: Expression): Expression => call('jsonText', TEXT, ...pathOf(value));
export const isJsonNull = (value: Expression): Expression => call('isJsonNull', BOOLEAN, ...pathOf(value));

export function isJson(value: Expression): Expression {
  return is(value, 'json', 'text') ? call('isJson', BOOLEAN, value) : misused(value, 'JSON');
}

/** The keys of a call's path. */
export const keysOf = ({ args }: Expression): string[] => args.slice(1).map((key) => valueOf(key) ?? '');
