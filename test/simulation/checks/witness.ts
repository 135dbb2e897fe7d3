import { deepEqual } from "node:assert";
import { isMissingTable } from "../../../src/util/errors.js";
import { selectorOf } from "../../../src/formats/snapshot.js";
import { ALL_ROWS } from "../../../src/model/table/predicate.js";

/** Looks at the table after every commit point, with no faults, and so sees versions that cleanup later removes. */
export class Witness {
  /** `{ version, id, operation, rows, locations, epoch, time }`, oldest first, with `foreign` on another engine's. */
  readonly versions = [];
  readonly #format;
  readonly #rows;
  readonly #open;
  readonly #now;
  readonly #store;
  readonly #retention;
  readonly #snapshotIds = [undefined];

  /** `retention` is how long a Delta version is promised its files after it was the newest. */
  constructor(open, rows, now, retention, store) {
    this.#store = store;
    this.#retention = retention;
    this.#format = open();
    this.#open = open;
    this.#now = now;
    this.#rows = rows;
  }

  get version() {
    return this.versions.at(-1)?.version;
  }

  /** The snapshots of Iceberg's format version 1 all have the version 0, so they are numbered as they appear. */
  numberOf({ version, snapshotId }) {
    if (version !== 0) return version;
    if (!this.#snapshotIds.includes(snapshotId)) this.#snapshotIds.push(snapshotId);
    return this.#snapshotIds.indexOf(snapshotId);
  }

  selectorOf(version) {
    return selectorOf({ version, snapshotId: this.#snapshotIds[version] });
  }

  /** `foreign` is what another engine has just done, in rows. */
  async look(foreign?) {
    const state = await loadIfThere(this.#format);
    if (!state) return;
    // On Iceberg, a change of definition alone makes no version, and is known by its epoch.
    const isNewVersion = this.numberOf(state) !== this.version;
    if (!isNewVersion && !foreign && epochOf(state) === this.versions.at(-1).epoch) return;
    const { files } = await state.files(ALL_ROWS);
    // A reader may come at once, so a file must be there at the commit point, and not merely in the end.
    const known = this.versions.at(-1)?.locations ?? [];
    for (const { location } of files)
      if (!known.includes(location) && !(await this.#store.stat(location))) throw new Error(`${location} is missing.`);
    const { value: newest } = foreign || !isNewVersion ? {} : await this.#format.history().next();
    this.versions.push({
      version: this.numberOf(state),
      id: newest?.commitId,
      operation: newest?.operation,
      rows: await this.#rows.in(files),
      locations: files.flatMap((file) => [file, ...file.deletes].flatMap((it) => it.location ?? [])),
      totals: { numFiles: files.length, tableSizeBytes: files.reduce((sum, file) => sum + file.size, 0) },
      epoch: epochOf(state),
      time: this.#now(),
      foreign,
    });
  }

  /** The state of a version that is promised its files: it has not expired, and on Delta was lately the newest. */
  async retained({ version }, format = this.#open()) {
    const next = this.versions.find((it) => it.version > version);
    if (format.name === "delta" && next && next.time <= this.#now() - this.#retention) return undefined;
    return format.load(this.selectorOf(version)).catch((error) => {
      if (!next || error.code !== "VERSION_NOT_FOUND") throw error;
    });
  }

  /** Whether the checksum is of a commit that readers have seen. If so, it must hold exactly what they saw. */
  checkChecksum(bytes) {
    const { txnId, numFiles, tableSizeBytes, metadata } = JSON.parse(new TextDecoder().decode(bytes));
    const seen = this.versions.find(({ id }) => id === txnId);
    if (!seen) return false;
    const recorded = { numFiles, tableSizeBytes, epoch: metadata.configuration.epoch };
    deepEqual(recorded, { ...seen.totals, epoch: seen.epoch }, `Version ${seen.version} has a wrong checksum.`);
    return true;
  }

  /** Asked at the moment of a deletion, since a later expiry would hide the harm. */
  async checkUnneeded(location) {
    for (const seen of this.versions.filter(({ locations }) => locations.includes(location))) {
      if (await this.retained(seen)) throw new Error(`Version ${seen.version} is retained, yet lost ${location}.`);
    }
  }
}

/** A property that stands for the whole definition. */
export const epochOf = (state) => state.configuration.properties.epoch;

export function loadIfThere(format) {
  return format.load().catch((error) => (isMissingTable(error) ? undefined : Promise.reject(error)));
}
