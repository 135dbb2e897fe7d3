import { ok } from "node:assert";

const HOUR = 3_600_000;

/** What the background maintainers of a schedule did. */
export class MaintenanceLog {
  readonly #failures = [];
  readonly #rewrites = [];
  readonly #repeats = [];
  readonly #vacuumTimes = [];
  readonly #store;
  readonly #scheduler;
  readonly #note;

  constructor(store, scheduler, note) {
    this.#scheduler = scheduler;
    this.#store = store;
    this.#note = note;
  }

  observe(machine, event) {
    if (event.code === "MAINTENANCE_FAILED") {
      this.#note(`${machine.name}: maintenance fails: ${JSON.stringify(event.error)}`, "background failure");
      this.#failures.push(JSON.stringify(event.error));
    }
    if (event.type !== "maintenance") return;
    if (event.task === "vacuum" && event.outcome === "ok") this.#vacuumTimes.push(this.#scheduler.now);
    const hasWorked = event.filesRemoved > 0 || event.versionsExpired > 0 || event.filesDeleted > 0;
    this.#note(`${machine.name}: ${JSON.stringify(event)}`, hasWorked && `background ${event.task}`);
  }

  /** A rewrite repeats another machine's if that one is still under way, or has not been thrown away. */
  began(rewrite) {
    const present = new Set(this.#store.locations);
    for (const { machine, inputs, outputs } of this.#rewrites) {
      const shared = inputs.find((location) => rewrite.inputs.includes(location));
      const stands = !outputs || outputs.some(({ location }) => present.has(location));
      if (shared && stands && machine !== rewrite.machine) this.#repeats.push(shared);
      if (shared && machine.crashed) this.#note("a dead maintainer's work is taken over", "took over maintenance");
    }
    this.#rewrites.push(rewrite);
  }

  /** A fault may cost a maintainer its lease, or fail its run. Without one, neither may happen. */
  check(machines) {
    if (machines.some(({ faults }) => faults > 0)) return;
    ok(this.#repeats.length === 0, `Work was repeated: two maintainers rewrote ${this.#repeats[0]}.`);
    const isSpaced = this.#vacuumTimes.every((time, at, all) => at === 0 || time - all[at - 1] > HOUR);
    ok(isSpaced, "Work was repeated: the table was vacuumed twice within an hour.");
    ok(this.#failures.length === 0, `Maintenance failed for no good reason: ${this.#failures[0]}`);
  }
}
