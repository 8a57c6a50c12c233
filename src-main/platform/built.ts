import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** A path inside the package's dist folder, the same whether the caller runs from there or from its source. */
export function builtFile(name: string): string {
  return join(dirname(createRequire(import.meta.url).resolve('dataportal/package.json')), 'dist', name);
}
