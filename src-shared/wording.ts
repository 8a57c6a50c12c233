/** `"a", "b" and "c"`. A long list ends with how many more there are. */
export function nameList(names: string[], most = 20): string {
  const quoted = names.slice(0, most).map((name) => `"${name}"`);
  if (names.length > most) quoted.push(`${names.length - most} more`);
  const last = quoted.pop() ?? '';
  return quoted.length > 0 ? `${quoted.join(', ')} and ${last}` : last;
}

/** `2,000`. As `toLocaleString`, whose first use costs 20 ms. */
export function grouped(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** `1 row`, `2,000 rows`. */
export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${grouped(count)} ${count === 1 ? noun : plural}`;
}

export function shortened(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most)}…` : text;
}

/** A value inside a message: cut short, with control characters spelt out. */
export function shown(value: string | null): string {
  if (value === null) return 'NULL';
  return /^-?[\d.]{1,60}$/.test(value) ? value : JSON.stringify(shortened(value, 60));
}

/** `column "total" of "orders"`. */
export function columnOf(table: string, column: string): string {
  return `column "${column}" of "${table}"`;
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Starts each item of a list at the end of an error's message. */
export const LIST_ITEM = '\n- ';
/** Starts a further line of such an item, such as a statement to run. */
export const ITEM_LINE = '\n  ';
