import { expect } from 'vitest';
import { createCli } from './cli.ts';

/** A command line of its own. `shares` runs a command of that group that must succeed, and `refusal` one that may not. */
export function owner() {
  const cli = createCli();
  const attempt = async (...args: string[]) =>
    JSON.parse((await cli.run(['shares', ...args, '--json'])).stdout) as {
      success: boolean;
      secret: string;
      dropped: string[];
      error?: { message: string };
    };
  async function shares(...args: string[]) {
    const answer = await attempt(...args);
    expect(answer.error).toBeUndefined();
    return answer;
  }
  return { cli, shares, refusal: async (...args: string[]) => (await attempt(...args)).error?.message };
}
