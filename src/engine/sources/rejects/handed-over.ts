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
 * The rows that one statement of a transaction has handed over, in any run. Each run makes its source anew, and a rival's
 * commit can make such a row good, as by dropping a constraint. It must then still not be written.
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

  /** Sets aside the rows of a new source that have the place and the content of one that was handed over. */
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
