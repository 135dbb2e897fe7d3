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
    if (!state) return;
    // On Iceberg, a change of definition alone makes no version, and is known by its epoch.
    const isNewVersion = state.version !== this.version;
    if (!isNewVersion && !foreign && epochOf(state) === this.versions.at(-1).epoch) return;
    const { files } = await state.files(ALL_ROWS);
    const { value: newest } = foreign || !isNewVersion ? {} : await this.#format.history().next();
    this.versions.push({
      version: state.version,
      id: newest?.commitId,
      rows: await this.#rows.in(files),
      locations: files.flatMap((file) => [file, ...file.deletes].flatMap((it) => it.location ?? [])),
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
