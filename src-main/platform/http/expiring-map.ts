/** Values that are kept for a while. Past `most`, the oldest goes early. */
export class ExpiringMap<Value> {
  readonly #entries = new Map<string, { value: Value; timer: NodeJS.Timeout }>();

  constructor(private readonly limits: { most: number; minutes: number }) {}

  get(key: string): Value | undefined {
    return this.#entries.get(key)?.value;
  }

  add(key: string, value: Value): void {
    const timer = setTimeout(() => this.delete(key), this.limits.minutes * 60_000).unref();
    this.#entries.set(key, { value, timer });
    if (this.#entries.size > this.limits.most) this.delete(this.#entries.keys().next().value ?? '');
  }

  delete(key: string): void {
    clearTimeout(this.#entries.get(key)?.timer);
    this.#entries.delete(key);
  }
}
