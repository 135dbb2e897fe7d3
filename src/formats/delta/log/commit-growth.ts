import type { FileAction, RecordOf } from "./actions.js";
import { sumOf, type FileTotals } from "./checksums.js";
import { ENGINE } from "./commit-counts.js";

/**
 * Works out how a commit changes the number and total size of the live files. In general that needs the list of files,
 * because the protocol lets a commit add a file that is already live, or remove one that is not. For Varve's own
 * commits the actions are enough.
 */
export class CommitGrowth {
  readonly #changingRows = { files: 0, bytes: 0 };
  readonly #keepingRows = { files: 0, bytes: 0 };
  #hasFiles = false;

  count({ kind, record }: FileAction): void {
    const totals = record.dataChange === false ? this.#keepingRows : this.#changingRows;
    const sign = kind === "add" ? 1 : -1;
    totals.files += sign;
    totals.bytes += sign * (record.size ?? NaN);
    this.#hasFiles = true;
  }

  /** The change in the totals, or undefined if the commit alone does not determine it. */
  of({ engineInfo, operation }: RecordOf<"commitInfo"> = {}): FileTotals | undefined {
    const isOwn = typeof engineInfo === "string" && engineInfo.startsWith(ENGINE) && operation !== "CONVERT";
    if (this.#hasFiles && !isOwn) return undefined;
    // Outside a compaction, an action that changes no rows only gives a live file other row ids.
    const growth = operation === "OPTIMIZE" ? sumOf(this.#changingRows, this.#keepingRows)! : this.#changingRows;
    return Number.isSafeInteger(growth.bytes) ? growth : undefined;
  }
}
