/** Values that are kept for a while. Past `most`, the oldest goes early. */
export class ExpiringMap<Value> {
  readonly #entries = new Map<string, { value: Value; timer: NodeJS.Timeout }>();
  readonly #most: number;
  readonly #minutes: number;

  constructor({ most, minutes }: { most: number; minutes: number }) {
    this.#most = most;
    this.#minutes = minutes;
  }

  get(key: string): Value | undefined {
    return this.#entries.get(key)?.value;
  }

  add(key: string, value: Value): void {
    this.#entries.set(key, { value, timer: setTimeout(() => this.delete(key), this.#minutes * 60_000).unref() });
    if (this.#entries.size > this.#most) this.delete(this.#entries.keys().next().value ?? '');
  }

  delete(key: string): void {
    clearTimeout(this.#entries.get(key)?.timer);
    this.#entries.delete(key);
  }
}
