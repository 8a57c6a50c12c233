import type { Connector } from '../../../engine/connector.ts';
import type { Syntax } from './lexer.ts';

/** A connector's `checkSql`: the check that its source makes first. `load` gives the vendor's module with `syntax`. */
export function sqlCheck(load: () => Promise<{ syntax: Syntax }>): Connector['checkSql'] {
  return async (sql, what, values) => {
    const [{ template }, { syntax }] = await Promise.all([import('./guard.ts'), load()]);
    template(sql, syntax, what, values);
  };
}
