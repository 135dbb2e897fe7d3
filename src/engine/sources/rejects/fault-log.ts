import { appendFileSync } from "node:fs";
import { deserialize, serialize } from "node:v8";
import { readRange } from "../../../storage/disk.js";
import type { ScratchSpace } from "../../../storage/scratch.js";
import type { ByteRange } from "../../../storage/store.js";
import type { ErrorPlace } from "../../../util/errors.js";
import { failAsStorage, isStorable } from "./original-objects.js";

/** Why a row is bad. An error is made from it only when it is handed over, since errors take much more memory. */
export interface Fault extends ErrorPlace {
  readonly message: string;
  /** Gives the row as it came, if the source does not have it any more. */
  readonly original?: () => unknown;
  /** For a line of CSV that does not divide into the header's cells. */
  readonly ragged?: { readonly header: readonly string[]; readonly cells: readonly string[] };
}

/** The number that identifies a row within its part: its line if that is known, and otherwise its position. */
export const numberOf = (fault: ErrorPlace): number => fault.line ?? fault.row!;

/**
 * How many row numbers one page covers. It is also how many faults are kept in memory before they are written to the
 * file.
 */
const PAGE_ROWS = 2048;

/** The faults of a range of row numbers. */
interface Page {
  held: Fault[];
  /** Faults whose row has something that a file cannot keep, such as an instance of a class. */
  readonly unstorable: Fault[];
  readonly stored: ByteRange[];
}

/** A fault as it is stored, with its row in a list if it has one. */
type Stored = readonly [fault: Fault, original: readonly unknown[]];

/** Takes faults in any order, keeps all but a few in a temporary file, and gives them back in the order of the source. */
export class FaultLog {
  readonly #scratch: ScratchSpace;
  /** By part, and then by the index of the page. */
  readonly #pages: Map<number, Page>[] = [];
  readonly #unstored = new Set<Page>();
  #held = 0;
  #path: string | undefined;
  #size = 0;
  #failure: { readonly cause: unknown } | undefined;

  constructor(scratch: ScratchSpace) {
    this.#scratch = scratch;
  }

  /** The engine calls this from inside a query, so it is synchronous, and leaves a failure for `read` to throw. */
  add(part: number, fault: Fault): void {
    if (this.#failure) return;
    const [pages, index] = [(this.#pages[part] ??= new Map<number, Page>()), Math.floor(numberOf(fault) / PAGE_ROWS)];
    const page = pages.get(index) ?? { held: [], unstorable: [], stored: [] };
    pages.set(index, page);
    page.held.push(fault);
    this.#unstored.add(page);
    if (++this.#held < PAGE_ROWS) return;
    try {
      for (const unstored of this.#unstored) this.#store(unstored);
    } catch (cause) {
      this.#failure = { cause };
    }
    this.#unstored.clear();
    this.#held = 0;
  }

  /** The faults of one part, a page at a time. */
  async *read(part: number): AsyncGenerator<Fault[]> {
    if (this.#failure) failAsStorage(this.#failure.cause);
    for (const [, { held, unstorable, stored }] of [...(this.#pages[part] ?? [])].sort(([a], [b]) => a - b)) {
      const faults = [...held, ...unstorable];
      for (const range of stored) {
        const bytes = await readRange(this.#path!, range).catch(failAsStorage);
        for (const [fault, original] of deserialize(bytes) as Stored[])
          faults.push(original.length > 0 ? { ...fault, original: () => original[0] } : fault);
      }
      yield faults.sort((a, b) => numberOf(a) - numberOf(b));
    }
  }

  async dispose(): Promise<void> {
    if (this.#path !== undefined) await this.#scratch.discard([this.#path]);
  }

  #store(page: Page): void {
    const stored: Stored[] = [];
    for (const fault of page.held) {
      const original = fault.original ? [fault.original()] : [];
      if (isStorable(original)) stored.push([{ ...fault, original: undefined }, original]);
      else page.unstorable.push(fault);
    }
    const bytes = serialize(stored);
    appendFileSync((this.#path ??= this.#scratch.newPath(".faults")), bytes);
    page.stored.push({ offset: this.#size, length: bytes.length });
    page.held = [];
    this.#size += bytes.length;
  }
}
