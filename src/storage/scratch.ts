import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve, sep } from "node:path";
import { InputError, StorageError } from "../util/errors.js";
import { reasonOf } from "./disk.js";

/** A private folder for temporary files. It is made on first use, and removed by `close` or when the process exits. */
export class ScratchSpace {
  #folder: string | undefined;
  #paths = 0;
  #isClosed = false;
  readonly #parent: string | undefined;

  constructor(parent?: string) {
    this.#parent = parent === undefined ? undefined : resolve(parent);
  }

  /** A path that nothing has used. */
  newPath(extension = ""): string {
    if (this.#isClosed) throw new InputError("The runtime is closed.");
    if (this.#folder === undefined) {
      this.#folder = makeFolder(this.#parent ?? tmpdir());
      process.once("exit", this.#remove);
    }
    return join(this.#folder, `${this.#paths++}${extension}`);
  }

  /** Whether the text has the path of a scratch file. The folder's name is random, so a user's data cannot have it. */
  isNamedIn(text: string): boolean {
    return this.#folder !== undefined && text.includes(this.#folder + sep);
  }

  close(): void {
    this.#isClosed = true;
    this.#remove();
    process.off("exit", this.#remove);
  }

  readonly #remove = (): void => {
    if (this.#folder !== undefined) rmSync(this.#folder, { recursive: true, force: true });
  };
}

function makeFolder(parent: string): string {
  try {
    return mkdtempSync(join(parent, "varve-"));
  } catch (cause) {
    const message = `Cannot make a temporary folder in ${parent}: ${reasonOf(cause)}. Set TMPDIR to another.`;
    throw new StorageError(message, { cause });
  }
}
