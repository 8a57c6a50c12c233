import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Merge } from '../../../../engine/destination.ts';
import { bareTable } from '../reading.ts';
import { SwapPlan } from './swap-plan.ts';

const merges = {
  append: { add: [], alter: [] },
  upsert: { add: [], alter: [], key: ['id'] },
  refill: { add: [], alter: [], remove: [] },
} satisfies Record<string, Merge>;
type Fate = keyof typeof merges | 'replace' | 'create' | 'drop' | 'stay';

const refs = (names: string[]) => names.map((name) => ({ name }));

function planOf(fates: Record<string, Fate>, existing?: string[], caseSensitiveTables = true) {
  const named = (...wanted: Fate[]) => Object.keys(fates).filter((name) => wanted.includes(fates[name]!));
  const staged = named('append', 'upsert', 'refill', 'replace', 'create').map((name) => {
    const merge = (merges as Record<string, Merge>)[fates[name]!];
    return { request: { table: bareTable({ name }), columns: [], merge, isNew: fates[name] === 'create' } };
  });
  const present = existing ?? Object.keys(fates).filter((name) => fates[name] !== 'create');
  return new SwapPlan(staged, refs(present), refs(named('drop')), { caseSensitiveTables });
}

const keyOf = (child: string, parent: string) => ({
  name: `${child}>${parent}`,
  table: { name: child },
  parent: { name: parent },
});

test.each<[Fate, Fate, string]>([
  ['replace', 'stay', 'leaving'],
  ['drop', 'drop', 'leaving'],
  ['stay', 'replace', 'moved'],
  ['upsert', 'replace', 'moved'],
  ['stay', 'refill', 'suspended'],
  ['refill', 'stay', 'enforced'],
  ['upsert', 'upsert', 'enforced'],
  ['stay', 'upsert', 'enforced'],
  ['stay', 'append', 'untouched'],
])('with a child to %s and a parent to %s, their key is %s', (child, parent, fate) => {
  const { leaving, moved, suspended, enforced } = planOf({ child, parent }).planKeys([keyOf('child', 'parent')]);
  const found = Object.entries({ leaving, moved, suspended, enforced }).filter(([, keys]) => keys.length > 0);
  expect(found.map(([name]) => name).join() || 'untouched').toBe(fate);
});

test('a table that stays keeps its parent from being dropped', () => {
  expect(() => planOf({ a: 'stay', b: 'drop' }).planKeys([keyOf('a', 'b')])).toThrow('but "a" refers to it');
});

test('a table that came or went during the run stops the swap', () => {
  expect(() => planOf({ a: 'create' }, ['a'])).toThrow('Someone else created "a"');
  expect(() => planOf({ a: 'create' }, ['A'], false)).toThrow('Someone else created "a"');
  expect(() => planOf({ a: 'upsert' }, [])).toThrow('Someone else dropped "a"');
  expect(planOf({ a: 'create', b: 'drop', c: 'replace' }, ['A']).old).toEqual([]);
});

test('a key stays on only where its parent has its rows first, and loses none', () => {
  const names = ['a', 'b', 'c', 'd', 'e'];
  const name = fc.constantFrom(...names);
  const fates = fc.array(fc.constantFrom<Fate>('append', 'upsert', 'refill', 'stay'), { minLength: 5, maxLength: 5 });
  const property = fc.property(fates, fc.array(fc.tuple(name, name)), (chosen, pairs) => {
    const plan = planOf(Object.fromEntries(names.map((each, at) => [each, chosen[at]!])));
    const keys = plan.planKeys(pairs.map(([child, parent]) => keyOf(child, parent)));
    const order = keys.merges.map(({ request }) => request.table.name);
    expect(order.toSorted()).toEqual(names.filter((_, at) => chosen[at] !== 'stay'));
    for (const { table, parent } of keys.enforced) {
      expect(chosen[names.indexOf(parent.name)]).not.toBe('refill');
      if (order.includes(table.name)) expect(order.indexOf(parent.name)).toBeLessThan(order.indexOf(table.name));
    }
  });
  fc.assert(property, { seed: 16 });
});
