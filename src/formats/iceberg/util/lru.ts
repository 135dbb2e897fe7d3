/** Keeps the most recently used values, up to a total weight. */
export class Lru<T> {
  readonly #entries = new Map<string, { value: T; weight: number }>();
  #room: number;

  constructor(capacity: number) {
    this.#room = capacity;
  }

  get(key: string): T | undefined {
    const entry = this.#entries.get(key);
    if (entry && this.#entries.delete(key)) this.#entries.set(key, entry);
    return entry?.value;
  }

  set(key: string, value: T, weight = 1): void {
    this.delete(key);
    this.#entries.set(key, { value, weight });
    this.#room -= weight;
    while (this.#room < 0) this.delete(this.#entries.keys().next().value!);
  }

  delete(key: string): void {
    this.#room += this.#entries.get(key)?.weight ?? 0;
    this.#entries.delete(key);
  }
}
