const FIRST_VERSION = /\/(0{20}|v1\.metadata)\.json$/;

/** Watches the requests that reach the store, and notes each race with cleanup that they show. */
export class Races {
  readonly #note;
  /** By location, the machine that last created the file. */
  readonly #creators = new Map();
  /** By location, who deleted the file. */
  readonly #deleters = new Map();
  /** The names that were deleted and then created again. */
  readonly #reused = new Set();

  constructor(store, note) {
    this.#note = note;
    // The other engine cleans up too, and its requests pass through no machine.
    const remove = store.delete.bind(store);
    store.delete = async (location) => {
      const wasThere = await remove(location);
      if (wasThere) this.#deleted(location, "another engine");
      return wasThere;
    };
  }

  observe(machine, { method, location, result, isLate }) {
    const saw = (race) => this.#note(`race: ${race} at ${location}`, race);
    if (method === "delete" && result) {
      this.#deleted(location, machine);
    } else if (method === "create" && result) {
      if (this.#deleters.delete(location)) {
        this.#reused.add(location);
        saw(FIRST_VERSION.test(location) ? "created the table again" : "took a freed name");
        if (isLate) saw("a late request took a freed name");
        if (this.#creators.get(location) === machine) saw("landed again after cleanup");
      }
      this.#creators.set(location, machine);
    } else if (method === "read" && this.#reused.has(location) && this.#creators.get(location) !== machine) {
      saw("read a file under a freed name");
    } else if (
      method === "read" &&
      !result &&
      machine.cleanup &&
      (this.#deleters.get(location) ?? machine) !== machine
    ) {
      saw(`${machine.cleanup} was overtaken`);
    }
  }

  #deleted(location, by) {
    this.#deleters.set(location, by);
    this.#reused.delete(location);
  }
}
