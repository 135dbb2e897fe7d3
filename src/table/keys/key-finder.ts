import type { DataFile } from "../../model/table/data-file.js";
import { ALL_ROWS } from "../../model/table/predicate.js";
import type { RowMask } from "../../model/table/row-mask.js";
import type { Field } from "../../model/types/types.js";
import type { Batch } from "../../model/types/values.js";
import { deletedRowsOf } from "../run/read-rows.js";
import type { StatementRun } from "../run/statement-run.js";
import type { TableContext } from "../shared/context.js";
import { KeyIndex } from "./key-index.js";
import { signatureOf, SoughtKeys, type Hits, type KeyColumns } from "./key-search.js";
import { OpenIndexes } from "./open-indexes.js";
import { scanKeys } from "./scan-keys.js";

export interface KeyRequest extends Pick<KeyColumns, "key" | "carried"> {
  /** Distinct keys with no null in them, in one column for each field of `key`. */
  readonly keys: Batch;
}

/** The live rows of one file that have some of the keys, in any order. */
export interface KeyMatch extends Hits {
  readonly file: DataFile;
  /** The rows that were deleted already. */
  readonly deleted: RowMask;
}

/**
 * A search that skips files cannot tell which files have left the table. So one search in this many lists them all, to
 * free their indexes.
 */
const SEARCHES_PER_SWEEP = 16;
/** The index of a writer that has been idle for this long is freed, in case the writer is never closed. */
const IDLE_MS = 10 * 60_000;

/** Finds rows by key, for one writer. It keeps an index between its searches. */
export class KeyFinder {
  readonly #context: TableContext;
  #current: { readonly index: KeyIndex; readonly signature: string; readonly idle: NodeJS.Timeout } | undefined;
  #searches = 0;

  constructor(context: TableContext) {
    this.#context = context;
  }

  /** The transaction records this as a read of exactly these keys. */
  async find(run: StatementRun, { key, carried, keys }: KeyRequest): Promise<KeyMatch[]> {
    if (keys.length === 0) return [];
    const { transaction, options } = run;
    const columns = { configuration: run.state.configuration, key, carried };
    const index = this.#indexFor(columns);
    const sought = new SoughtKeys(key, keys);
    const search = (files: readonly DataFile[], signal?: AbortSignal): Promise<Hits[]> =>
      this.#search(index, columns, files, sought, signal);

    const { files, skipped } = await transaction.files(sought.predicate, async (selections) => {
      const hits = await search(selections.map(({ file }) => file));
      return selections.some(({ mask, except }, at) => hits[at]!.positions.some((it) => mask.has(it) !== except));
    });
    if (skipped === 0) index.keepOnly(files);
    else if (++this.#searches % SEARCHES_PER_SWEEP === 0) index.keepOnly((await run.state.files(ALL_ROWS)).files);

    const found = (await search(files, options.signal))
      .map((hits, at) => ({ file: files[at]!, hits }))
      .filter(({ hits }) => hits.keys.length > 0);
    const foundFiles = found.map(({ file }) => file);
    const deleted = await deletedRowsOf(this.#context, foundFiles, columns.configuration);
    return found.map(({ file, hits }, at) => matchOf(file, hits, deleted[at]!)).filter((it) => it.keys.length > 0);
  }

  /** Frees the index. A later search starts another. */
  close(): void {
    if (!this.#current) return;
    const { index, idle } = this.#current;
    this.#current = undefined;
    clearTimeout(idle);
    this.#context.runtime.part(OpenIndexes).delete(index);
    index.close();
  }

  #indexFor(columns: KeyColumns): KeyIndex {
    const signature = signatureOf(columns);
    if (this.#current?.signature !== signature) {
      this.close();
      const index = new KeyIndex(this.#context, columns);
      this.#context.runtime.part(OpenIndexes).add(this.#context, index);
      this.#current = { index, signature, idle: setTimeout(() => this.close(), IDLE_MS).unref() };
    }
    this.#current.idle.refresh();
    this.#current.index.columns = columns;
    return this.#current.index;
  }

  async #search(
    index: KeyIndex,
    columns: KeyColumns,
    files: readonly DataFile[],
    sought: SoughtKeys,
    signal: AbortSignal | undefined,
  ): Promise<Hits[]> {
    const indexes = await index.forSearch(files);
    const others = files.filter((_, at) => !indexes[at]);
    const scanned =
      others.length === 0
        ? []
        : await this.#context.runtime.engine.withSession(signal, (session) => {
            session.markShort();
            return scanKeys(this.#context, session, columns, others, sought);
          });
    let next = 0;
    return files.map((file, at) => {
      const hits = indexes[at]?.search(sought, columns);
      return hits ? withInheritedIds(hits, file, columns) : scanned[next++]!;
    });
  }
}

/** An index holds only the row ids that its file stores, because a file gets its first row id when it is committed. */
function withInheritedIds(hits: Hits, { lineage }: DataFile, { carried, configuration }: KeyColumns): Hits {
  const first = lineage?.firstRowId;
  const ids = hits.carried[carried.indexOf(configuration.layout.lineage?.rowId as Field)];
  if (ids && first !== undefined) hits.positions.forEach((position, at) => (ids[at] ??= first + BigInt(position)));
  return hits;
}

function matchOf(file: DataFile, { keys, positions, carried }: Hits, deleted: RowMask): KeyMatch {
  const live: number[] = [];
  for (let at = 0; at < positions.length; at++) if (!deleted.has(positions[at]!)) live.push(at);
  const pick = <T>(values: readonly T[]): T[] => live.map((at) => values[at] as T);
  return { file, deleted, keys: pick(keys), positions: pick(positions), carried: carried.map(pick) };
}
