/** Without the fields that are undefined, so that spreading it overrides only what was given. */
export function present<Values extends object>(values: Values): Partial<Values> {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as Partial<Values>;
}

/** Without what is undefined, and without the objects that this leaves empty. Keys are sorted. */
export function pruned<Value>(value: Value): Value | undefined {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  const entries = Object.entries(value)
    .map(([key, inner]): [string, unknown] => [key, pruned(inner)])
    .filter(([, inner]) => inner !== undefined)
    .sort(([a], [b]) => (a < b ? -1 : 1));
  return entries.length > 0 ? (Object.fromEntries(entries) as Value) : undefined;
}

/** Whether two settings differ in more than the order of their keys and what is left out. */
export function differ(a: unknown, b: unknown): boolean {
  return JSON.stringify(pruned(a)) !== JSON.stringify(pruned(b));
}

/** The value under a user's own name, which may be one that every object inherits, such as "constructor". */
export function ownValue<Value>(values: Record<string, Value> | undefined, name: string): Value | undefined {
  return values && Object.hasOwn(values, name) ? values[name] : undefined;
}

/** The items by their key, each group in the items' order. Node 20 has no `Map.groupBy`. */
export function groupedByKey<Item, Key>(items: Item[], keyOf: (item: Item) => Key): Map<Key, [Item, ...Item[]]> {
  const groups = new Map<Key, [Item, ...Item[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export function pick<Values extends object, Key extends keyof Values>(values: Values, keys: Key[]): Pick<Values, Key> {
  return Object.fromEntries(keys.map((key) => [key, values[key]])) as Pick<Values, Key>;
}

/** One item for each key: the last that has it, in the place of the first. */
export function distinctBy<Item>(items: Item[], keyOf: (item: Item) => string): Item[] {
  return [...new Map(items.map((item) => [keyOf(item), item])).values()];
}
