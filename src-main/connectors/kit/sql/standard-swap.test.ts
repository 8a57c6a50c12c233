import { expect, test } from 'vitest';
import { withOptionalSteps } from './standard-swap.ts';
import { Refusal, RolledBack, type Step } from './vendor.ts';

const refused = { kind: 'not-carried' as const, message: 'Left out.' };
const done = { kind: 'unvalidated' as const, message: 'Unchecked.' };

/** As on SQL Server, the refusal of a key empties the transaction. */
async function taken(first: string, steps: Step[]) {
  const held: string[] = [];
  const run = (sql: string) => {
    if (sql.startsWith('bad key')) {
      held.length = 0;
      return Promise.reject(new RolledBack('constraint', `No ${sql}.`));
    }
    return sql === 'bad name' ? Promise.reject(new Refusal('failed', 'Taken.')) : Promise.resolve(void held.push(sql));
  };
  const notes = await withOptionalSteps({ run }, (take) => run(first).then(() => take(steps)));
  return { held, notes: notes.map(({ message }) => message) };
}

test('a transaction that a refusal rolls back is made again, whole but for what was refused', async () => {
  expect(
    await taken('rows', [
      { sql: ['bad name'], refused },
      { sql: ['bad key 1'], refused, otherwise: { sql: ['loose key'], done } },
      { sql: ['bad key 2'], refused, otherwise: { sql: ['bad key 3'], done } },
      { sql: ['grant'] },
    ]),
  ).toEqual({
    held: ['rows', 'loose key', 'grant'],
    notes: ['Left out. Taken.', 'Unchecked.', 'Left out. No bad key 2.'],
  });
});

test('what cannot be left out still fails it', async () => {
  await expect(taken('bad key 1', [])).rejects.toThrow('No bad key 1.');
  await expect(taken('rows', [{ sql: ['bad key 1'], refused }, { sql: ['bad key 2'] }])).rejects.toThrow('key 2');
});
