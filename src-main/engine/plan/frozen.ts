function freeze(value: unknown): void {
  if (typeof value !== 'object' || value === null || Object.isFrozen(value)) return;
  for (const part of Object.values(Object.freeze(value))) freeze(part);
}

/** A copy of plain data that nobody can change. `edit` may change it first. */
export function frozenCopy<Data>(data: Data, edit?: (copy: Data) => void): Data {
  const copy = structuredClone(data);
  edit?.(copy);
  freeze(copy);
  return copy;
}
