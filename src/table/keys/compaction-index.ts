// Lets a compaction use a writer's key index to find, in its own output, the rows that were deleted while it ran.
//
// Invariant: every row that is sought is among the live rows of the output (transaction/compaction/carry-over.ts). So if
// exactly one of those has its key, that is the row. In every other case the rows are found by value, which reads both
// the input and the output, and is too slow to catch up with a writer that commits several times a second.

import type { TableConfiguration } from "../../model/table/configuration.js";
import type { DataFile } from "../../model/table/data-file.js";
import { RowMask, type RowSelection } from "../../model/table/row-mask.js";
import { untilAborted } from "../../util/abort.js";
import type { TableContext } from "../shared/context.js";
import type { FileIndex } from "./file-index.js";
import type { KeyIndex } from "./key-index.js";
import { signatureOf } from "./key-search.js";
import { OpenIndexes } from "./open-indexes.js";

export class CompactionIndex {
  readonly #context: TableContext;
  readonly #signal: AbortSignal | undefined;
  readonly #unpins: (() => void)[] = [];

  constructor(context: TableContext, signal?: AbortSignal) {
    this.#signal = signal;
    this.#context = context;
  }

  /**
   * If a writer has indexed the input of a rewrite, indexes its output too, so that the writer never waits for that.
   */
  async follow(configuration: TableConfiguration, inputs: readonly DataFile[], outputs: readonly DataFile[]) {
    for (const index of this.#indexes(configuration))
      if (inputs.some((file) => index.get(file))) {
        this.#unpins.push(index.pin([...inputs, ...outputs]));
        await untilAborted(index.build([...inputs, ...outputs]), this.#signal);
      }
  }

  /** As `FindRows`, for a compaction's own output. Undefined if no index can tell. */
  findRows(
    rows: readonly RowSelection[],
    targets: readonly Pick<RowSelection, "file" | "mask">[],
    configuration: TableConfiguration,
  ): RowMask[] | undefined {
    for (const index of this.#indexes(configuration)) {
      const [from, to] = [rows.map(({ file }) => index.get(file)), targets.map(({ file }) => index.get(file))];
      if (!from.every((it) => it?.hasEveryKey) || !to.every(Boolean)) continue;
      const found = byKey(rows, from as FileIndex[], targets, to as FileIndex[]);
      if (found) return found;
    }
    return undefined;
  }

  close(): void {
    for (const unpin of this.#unpins.splice(0)) unpin();
  }

  /** An index is of no use if its key has been changed or dropped since the writer last committed. */
  #indexes(configuration: TableConfiguration): KeyIndex[] {
    const indexes = this.#context.runtime.part(OpenIndexes).of(this.#context);
    return indexes.filter(({ columns }) => {
      const key = columns.key.flatMap(({ id }) => configuration.schema.find((field) => field.id === id) ?? []);
      return signatureOf({ ...columns, configuration, key }) === signatureOf(columns);
    });
  }
}

function byKey(
  rows: readonly RowSelection[],
  from: readonly FileIndex[],
  targets: readonly Pick<RowSelection, "mask">[],
  to: readonly FileIndex[],
): RowMask[] | undefined {
  const found = targets.map(() => new RowMask());
  for (const [source, { file, mask, except }] of rows.entries()) {
    for (const position of (except ? mask.complement(file.rows!) : mask).positions()) {
      let copies = 0;
      for (let target = 0; target < to.length; target++) {
        for (const copy of to[target]!.livePositions(from[source]!.keys, position, targets[target]!.mask)) {
          found[target]!.add(copy);
          copies++;
        }
      }
      if (copies !== 1) return undefined;
    }
  }
  return found;
}
