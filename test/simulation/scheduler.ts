/** No schedule that makes progress takes this many. */
const MAX_STEPS = 50_000;

/** Repeatable randomness (the SplitMix32 generator). */
export function seeded(seed) {
  let state = Math.imul(seed, 0x2545f491);
  const bits = () => {
    let x = (state = (state + 0x9e3779b9) | 0);
    x = Math.imul(x ^ (x >>> 16), 0x21f0aaad);
    x = Math.imul(x ^ (x >>> 15), 0x735a2d97);
    return (x ^ (x >>> 15)) >>> 0;
  };
  const fraction = () => bits() / 2 ** 32;
  const below = (limit) => Math.floor(fraction() * limit);
  const hex = () => bits().toString(16).padStart(8, "0");
  return {
    fraction,
    below,
    chance: (probability) => fraction() < probability,
    pick: (items) => items[below(items.length)],
    uuid: () => (hex() + hex() + hex() + hex()).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"),
    id: () => (BigInt(bits() >>> 1) << 32n) | BigInt(bits()) | 1n,
  };
}

/** Simulated time. One event runs at a time, and all that it wakes runs until it waits for another. */
export class Scheduler {
  now = 0;
  /** The next to run is last. */
  readonly #events = [];

  after(milliseconds, action) {
    const time = this.now + milliseconds;
    this.#events.splice(this.#events.findLastIndex((event) => event.time > time) + 1, 0, { time, action });
  }

  sleep(milliseconds) {
    return new Promise((resolve) => this.after(milliseconds, resolve));
  }

  /** Until nothing is left to happen. */
  async run() {
    for (let steps = 0; steps < MAX_STEPS; steps++) {
      // A tick runs when no promise has anything left to do, and is cheaper than a turn of the event loop.
      await new Promise((resolve) => process.nextTick(resolve));
      const event = this.#events.pop();
      if (!event) return;
      this.now = event.time;
      await event.action();
    }
    throw new Error("The schedule does not end.");
  }
}
