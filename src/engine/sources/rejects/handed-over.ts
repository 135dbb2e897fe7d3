import { createHash } from "node:crypto";
import { inspect } from "node:util";
import { RowMask } from "../../../model/table/row-mask.js";
import type { BadRows } from "./bad-rows.js";

const WHOLE = { depth: null, maxArrayLength: null, maxStringLength: null, breakLength: Infinity };

/** Short text that is the same for rows with the same content. */
export function digestOf(row: unknown): string {
  return createHash("sha256").update(inspect(row, WHOLE)).digest("base64");
}

/**
 * The bad rows that one statement of a transaction has passed to `onBadRow`, in any attempt. Each attempt opens the
 * source again, and a concurrent commit can make such a row valid, for example by dropping a constraint. The row must
 * still not be written, because the caller has been told that it was rejected.
 */
export class HandedOver {
  /** By part, and then by number. */
  readonly #digests = new Map<number, Map<number, string>>();

  get isEmpty(): boolean {
    return this.#digests.size === 0;
  }

  /** Takes note of a row's content, and gives the function to call once the row has been handed over. */
  prepare(part: number, number: number, row: unknown): () => void {
    const digest = digestOf(row);
    return () => this.#digests.set(part, (this.#digests.get(part) ?? new Map<number, string>()).set(number, digest));
  }

  /**
   * Sets aside each row of a newly opened source that has the same position and content as a row that was handed over.
   */
  async setAsideIn(badRows: BadRows, parts: number): Promise<void> {
    for (const [part, digests] of this.#digests) {
      const good = RowMask.of([...digests.keys()].filter((number) => !badRows.has(part, number)));
      if (part >= parts || good.count === 0) continue;
      for await (const [number, row] of badRows.originals(part, good)) {
        // A source of objects gives undefined past its end.
        if (row !== undefined && digestOf(row) === digests.get(number)) badRows.addReported(part, number);
      }
    }
  }
}
