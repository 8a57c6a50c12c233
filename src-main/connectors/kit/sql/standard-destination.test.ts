import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import type { Column, ForeignKey } from '../../../../src-shared/schema.ts';
import type { Batch } from '../../../engine/source.ts';
import { bareTable } from './reading.ts';
import { Sessions } from './sessions.ts';
import { StandardDestination } from './standard-destination.ts';
import type { SqlSession, SqlVendor } from './vendor.ts';

const id: Column = { name: 'id', native: 'int', type: { kind: 'integer', bytes: 4 }, nullable: false };

/** A vendor with one session for staging, which takes any statement. */
function destinationThatSees(statements: string[]) {
  const done = () => Promise.resolve();
  const session = {
    run: (sql: string) => Promise.resolve(void statements.push(sql)),
    async load(_: string, __: Column[], batches: AsyncIterable<Batch>) {
      return (await batches[Symbol.asyncIterator]().next()).done ? 0 : 1;
    },
    ...{ commit: done, close: done, closed: false },
  } as unknown as SqlSession;
  return new StandardDestination({
    streams: 1,
    sessions: new Sessions(() => Promise.resolve(session), new AbortController().signal),
    dialect: { name: (name: string) => name, table: ({ name }: { name: string }) => name },
    compiler: { columnSql: ({ name }: Column) => name },
    swap: { renaming: { constraintSql: () => '' } },
  } as unknown as SqlVendor);
}

test('a foreign key that is due while other tables wait for a session does not hold them up for ever', async () => {
  const statements: string[] = [];
  const destination = destinationThatSees(statements);
  const stage = (name: string, foreignKeys: ForeignKey[] = []) => {
    const table = { ...bareTable({ name }, [id]), foreignKeys };
    const next = () => nextTurn({ done: true as const, value: undefined });
    return destination.stage({ table, columns: ['id'] }, { [Symbol.asyncIterator]: () => ({ next }) });
  };
  const actions = { onDelete: 'NO ACTION', onUpdate: 'NO ACTION' } as const;
  await stage('parent');
  await stage('child', [
    { name: 'up', columns: ['id'], parent: { name: 'parent' }, parentColumns: ['id'], ...actions },
  ]);

  const loads = [stage('loading'), stage('waiting')];
  await nextTurn();
  await Promise.all([...loads, destination.link({ name: 'child' }, [])]);
  expect(statements.filter((sql) => sql.includes('FOREIGN KEY'))).toHaveLength(1);
});
