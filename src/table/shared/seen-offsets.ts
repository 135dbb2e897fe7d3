import type { AppVersion } from "../../model/table/change.js";

/** Stands for the offset of a source that has none stored. */
export const NO_OFFSET = -1;

/**
 * The offsets that a handle's caller knows of: those that `offsets` returned, and then those of the handle's own
 * commits. A writer assumes that its first batch of a source starts there, and so notices if another writer has
 * advanced the source since.
 */
export class SeenOffsets {
  /** `#read` has the offsets as they were last read. `#offsets` also has this handle's commits since then. */
  #read: ReadonlyMap<string, number> | undefined;
  #offsets: Map<string, number> | undefined;

  noteRead(offsets: ReadonlyMap<string, bigint>): void {
    this.#read = new Map(Array.from(offsets, ([source, offset]) => [source, Number(offset)]));
    this.#offsets = new Map(this.#read);
  }

  noteCommit(versions: readonly AppVersion[]): void {
    for (const { appId, version } of versions) this.#offsets?.set(appId, version);
  }

  /**
   * Returns a function for a new writer, which gives a source's offset as it is known now, or as a later call of
   * `offsets` reads it. Later commits are ignored, since they may come from a rival writer on this handle. The function
   * gives undefined if the offsets have never been read.
   */
  watch(): (source: string) => number | undefined {
    const [current, copy] = [this.#read, this.#offsets && new Map(this.#offsets)];
    return (source) => {
      const offsets = this.#read === current ? copy : this.#read;
      return offsets && (offsets.get(source) ?? NO_OFFSET);
    };
  }
}
