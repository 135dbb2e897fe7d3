// A load record lists the files that `onlyNew` has loaded into a table. It is a few files, its parts, in a hidden folder
// that every engine's cleanup skips. The table holds only the number of the newest part, as an application version.
//
// Invariant: the parts that this number leads to list exactly the files whose rows were committed. A part is durable
// before the commit that names it, and that commit has the rows. A record that cannot be read whole stops the load.
//
// Race: two loaders read the same record. Both have read the application version, so the second to commit conflicts,
// and runs again on the first one's record. The first may have deleted parts that the second is about to read, and the
// second then reads the newer record at once.
//
// A watermark of names or times would be smaller, but would miss files that arrive late. A table property would make
// every load a change of definition.

import { LOAD_RECORD_PREFIX } from "../../../model/table/change.js";
import { joinLocation } from "../../../storage/location.js";
import type { Transaction } from "../../../transaction/transaction.js";
import { CorruptTableError } from "../../../util/errors.js";
import { warnOf } from "../../../util/events/warnings.js";
import type { TableContext } from "../../shared/context.js";
import { decodePart, encodePart, mergeEntries, sortEntries, statusIn, type FileStatus } from "./record-part.js";

const FOLDER = "_varve/loads";
const PART_NAME = /^(\d+)\.bin$/;

/** A part of up to this size is always merged into the next, so that a short record is one file. */
const SMALL_PART_BYTES = 2 ** 14;

interface Part {
  readonly number: number;
  readonly entries: Buffer;
}

/** One load record, as one transaction sees it. */
export class LoadRecord {
  readonly #context: TableContext;
  readonly #transaction: Transaction;
  readonly #appId: string;
  readonly #folder: string;
  /** A file that says that this table has committed the record, so that a lost application version is noticed. */
  readonly #marker: string;
  /**
   * Each part is less than half the size of the next, so a million files take at most about ten. A file that was loaded
   * again has its present entry in the first part that has one.
   */
  #newestFirst: readonly Part[] = [];
  #listed: readonly string[] = [];

  static async read(context: TableContext, transaction: Transaction, name: string): Promise<LoadRecord> {
    const record = new LoadRecord(context, transaction, name);
    await record.#read();
    return record;
  }

  private constructor(context: TableContext, transaction: Transaction, name: string) {
    this.#context = context;
    this.#transaction = transaction;
    this.#appId = LOAD_RECORD_PREFIX + name;
    this.#folder = joinLocation(context.format.root, FOLDER, name);
    this.#marker = `in-use-${(transaction.base.tableId ?? "").replace(/\W/g, "").slice(0, 64)}`;
  }

  statusOf(entry: Buffer): FileStatus {
    for (const { entries } of this.#newestFirst) {
      const status = statusIn(entries, entry);
      if (status !== "new") return status;
    }
    return "new";
  }

  /** Writes a part with the entries of these files, and has the transaction commit it. */
  async add(added: readonly Buffer[]): Promise<void> {
    const { store, environment, emit, format } = this.#context;
    const earlier = this.#newestFirst.toReversed();
    let entries = sortEntries(added);
    while (earlier.length > 0 && earlier.at(-1)!.entries.length <= Math.max(2 * entries.length, SMALL_PART_BYTES))
      entries = mergeEntries(earlier.pop()!.entries, entries);
    const numbers = earlier.map(({ number }) => number);
    const bytes = encodePart({ earlier: numbers, entries });
    // Numbers only grow. The time keeps them apart from those of an earlier table in this folder; any time would do.
    let number = Math.max((this.#newestFirst[0]?.number ?? 0) + 1, Math.floor(environment.now()));
    while (!(await store.create(this.#locationOf(number), bytes))) number++;
    this.#transaction.setAppVersion(this.#appId, number);
    this.#transaction.onEnd(() =>
      this.#tidy(number, numbers).catch(warnOf(emit, "LOAD_RECORD_NOT_TIDIED", format.root)),
    );
  }

  async #read(): Promise<void> {
    const { store, format } = this.#context;
    let newest = await this.#transaction.appVersion(this.#appId);
    let committed = await this.#transaction.base.appVersion(this.#appId);
    this.#listed = await store.list(this.#folder);
    for (;;) {
      const fault = newest === undefined ? this.#lostVersion() : await this.#readParts(newest);
      if (!fault) return;
      newest = await (await format.load()).appVersion(this.#appId);
      if (newest === committed) throw fault;
      committed = newest;
    }
  }

  #lostVersion(): Error | undefined {
    if (!this.#listed.includes(this.#marker)) return undefined;
    const cause = `the table has lost its application version ${this.#appId}, as when another engine expires those`;
    return lostRecord(cause, joinLocation(this.#folder, this.#marker));
  }

  async #readParts(newest: number): Promise<Error | undefined> {
    const read = async (number: number) => {
      const location = this.#locationOf(number);
      const bytes = await this.#context.store.read(location);
      const part = bytes && decodePart(bytes);
      return part ? { ...part, number } : lostRecord(`${location} is ${bytes ? "damaged" : "missing"}`, location);
    };
    const last = await read(newest);
    if (last instanceof CorruptTableError) return last;
    const parts: Part[] = [];
    for (const part of await Promise.all(last.earlier.map(read))) {
      if (part instanceof CorruptTableError) return part;
      parts.push(part);
    }
    this.#newestFirst = [last, ...parts.reverse()];
    return undefined;
  }

  /**
   * Once part `number` is committed, no lower number can ever be committed. So the lower parts are deleted, except for
   * `kept`. They are the parts that it has merged, and those of loaders that crashed or lost.
   */
  async #tidy(number: number, kept: readonly number[]): Promise<void> {
    const { store, format } = this.#context;
    const head = await format.load();
    const committed = await head.appVersion(this.#appId);
    if (committed === undefined || head.tableId !== this.#transaction.base.tableId) return;
    if (!this.#listed.includes(this.#marker))
      await store.put(joinLocation(this.#folder, this.#marker), Buffer.from(`${this.#appId}\n`));
    if (committed !== number) return;
    for (const name of this.#listed) {
      const other = Number(PART_NAME.exec(name)?.[1]);
      if (other < number && !kept.includes(other)) await store.delete(joinLocation(this.#folder, name));
    }
  }

  #locationOf(number: number): string {
    return joinLocation(this.#folder, `${number}.bin`);
  }
}

function lostRecord(cause: string, file: string): CorruptTableError {
  return new CorruptTableError(
    `It is not known which files were loaded before, since ${cause}. Nothing was loaded. Put it back, or move the ` +
      "loaded files out of their folder and start a record under a new name with the option record (--record).",
    { file },
  );
}
