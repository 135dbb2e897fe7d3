import { isMissingTable } from "../../src/transaction/commit.js";
import { ALL_ROWS } from "../../src/model/predicate.js";

/** Looks at the table after every commit point, with no faults, and so sees versions that cleanup later removes. */
export class Witness {
  /** `{ version, id, rows, locations, epoch }`, oldest first, with `foreign` on another engine's. */
  readonly versions = [];
  readonly #format;
  readonly #rows;

  constructor(format, rows) {
    this.#format = format;
    this.#rows = rows;
  }

  get version() {
    return this.versions.at(-1)?.version;
  }

  /** `foreign` is what another engine has just done, in rows. */
  async look(foreign?) {
    const state = await loadIfThere(this.#format);
    if (!state || (state.version === this.version && !foreign)) return;
    const { files } = await state.files(ALL_ROWS);
    const { value: newest } = foreign ? {} : await this.#format.history().next();
    this.versions.push({
      version: state.version,
      id: newest?.commitId,
      rows: this.#rows.in(files),
      locations: files.map((file) => file.location),
      epoch: epochOf(state),
      foreign,
    });
  }
}

/** A property that stands for the whole definition. */
export const epochOf = (state) => state.definition.properties.epoch;

export function loadIfThere(format) {
  return format.load().catch((error) => (isMissingTable(error) ? undefined : Promise.reject(error)));
}
