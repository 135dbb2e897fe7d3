import { mkdtempSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve, sep } from "node:path";
import { runtimeClosed, StorageError } from "../util/errors.js";
import { reasonOf } from "./disk.js";
import { warnOf } from "../util/events/warnings.js";
import type { Emit } from "../util/events/events.js";

/** The end of each message about temporary files that cannot be written. */
export const USE_ANOTHER_FOLDER = "To use another folder, set the runtime's tempFolder, or else TMPDIR.";

/** A private folder for temporary files. It is made on first use, and removed by `close` or when the process exits. */
export class ScratchSpace {
  #folder: string | undefined;
  #paths = 0;
  #isClosed = false;
  readonly #parent: string | undefined;
  readonly #emit: Emit;

  constructor(parent: string | undefined, emit: Emit) {
    this.#emit = emit;
    this.#parent = parent === undefined ? undefined : resolve(parent);
  }

  /** The folder that the user chose for temporary files, or else the system's. */
  get parent(): string {
    return this.#parent ?? tmpdir();
  }

  /** A path that nothing has used. */
  newPath(extension = ""): string {
    if (this.#isClosed) throw runtimeClosed();
    if (this.#folder === undefined) {
      this.#folder = makeFolder(this.parent);
      removeAtExit(this.#remove);
    }
    return join(this.#folder, `${this.#paths++}${extension}`);
  }

  /** Deletes temporary files. A failure is only a warning, as the work that needed them is over. */
  async discard(paths: readonly string[]): Promise<void> {
    await Promise.all(
      paths.map((path) => rm(path, { force: true }).catch(warnOf(this.#emit, "TEMP_FILE_NOT_DELETED"))),
    );
  }

  /** Whether the text has the path of a scratch file. The folder's name is random, so a user's data cannot have it. */
  isNamedIn(text: string): boolean {
    return this.#folder !== undefined && text.includes(this.#folder + sep);
  }

  close(): void {
    this.#isClosed = true;
    this.#remove();
    removals.delete(this.#remove);
  }

  readonly #remove = (): void => {
    if (this.#folder !== undefined) rmSync(this.#folder, { recursive: true, force: true });
  };
}

/** One listener serves every runtime, because Node warns of a leak at the eleventh. */
const removals = new Set<() => void>();

function removeAll(): void {
  for (const remove of removals) remove();
}

function removeAtExit(remove: () => void): void {
  removals.add(remove);
  process.off("exit", removeAll).once("exit", removeAll);
}

function makeFolder(parent: string): string {
  try {
    return mkdtempSync(join(parent, "varve-"));
  } catch (cause) {
    const message = `Cannot make a temporary folder in ${parent}: ${reasonOf(cause)}. ${USE_ANOTHER_FOLDER}`;
    throw new StorageError(message, { cause });
  }
}
