import { createInterface } from 'node:readline';
import { DataPortalError } from '../../../src-shared/errors.ts';

/** A password to set: `DATAPORTAL_PASSWORD`, else a line typed without echo or piped in. */
export async function readPassword(user: string): Promise<string> {
  if (process.env.DATAPORTAL_PASSWORD) return process.env.DATAPORTAL_PASSWORD;
  const terminal = process.stdin.isTTY;
  // Without an output, readline echoes nothing.
  const lines = createInterface({ input: process.stdin, terminal });
  if (terminal) process.stderr.write(`Password for ${JSON.stringify(user)}: `);
  const line = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (terminal) process.stderr.write('\n');
  if (!line.done && line.value) return line.value;
  throw new DataPortalError('usage', `"${user}" needs a password. Type it, pipe it in, or set DATAPORTAL_PASSWORD.`);
}
