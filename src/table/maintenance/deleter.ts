import type { ExternalFiles } from "../../formats/cleanup.js";
import type { FormatContext, TableFormat } from "../../formats/format.js";
import { isDate } from "../../util/built-ins.js";
import { InputError, quoted } from "../../util/errors.js";
import { checkKeys } from "../../util/known-keys.js";
import { isReallyInside } from "../../storage/containment.js";
import { joinLocation, nameOf, parentOf } from "../../storage/location.js";
import { NotWrittenError } from "../../storage/store.js";
import type { Turns } from "../../transaction/turns/turns.js";
import { checkBoolean } from "../../util/setting-checks.js";
import { parseAge } from "../shared/duration.js";
import { WORK_KEYS, type WorkOptions } from "../shared/options.js";

/** What `expire` and `vacuum` both take. */
export interface CleanupOptions extends WorkOptions {
  /**
   * Only what is older than this is removed. It is an age, as text such as `"7d"`, `"12h"` or `"0s"` or in
   * milliseconds, or an instant as a `Date`. By default the retention in the table's properties.
   */
  readonly olderThan?: string | number | Date;
  /** Says what would happen, and changes nothing. */
  readonly dryRun?: boolean;
  /**
   * Lets `vacuum` delete files younger than the table's retention, and `expire` write the checkpoint that it needs.
   *
   * A forced vacuum can delete the files of a write that has not committed yet, so stop other writers first.
   */
  readonly force?: boolean;
}

/** The options of a cleanup that `maintain` runs, which always follows the table's own retention. */
export type UnattendedOptions = Omit<CleanupOptions, "olderThan" | "force">;

/** The files that were deleted, or in a dry run would be. */
export interface CleanupResult {
  readonly dryRun: boolean;
  readonly files: readonly CleanedFile[];
  readonly bytes: number;
}

/** A file that cleanup deleted, or in a dry run would delete. */
export interface CleanedFile {
  /** The file's path, relative to the table's folder. For a file outside that folder, its whole location. */
  readonly path: string;
  readonly bytes: number;
}

export interface CleanupContext extends FormatContext {
  readonly format: TableFormat;
  /** For a mirror: the table whose files it shows. */
  readonly owner?: string;
  /** As in `TableContext`. */
  readonly betweenWrites?: <T>(commit: () => Promise<T>) => Promise<T>;
  readonly turns?: Turns;
}

/** Checks the options, and gives `olderThan` as an age in milliseconds or as an instant. */
export function checkCleanupOptions(
  options: CleanupOptions,
  owner: string,
  ...more: string[]
): number | Date | undefined {
  checkKeys(options, ["olderThan", ...more, "dryRun", "force", ...WORK_KEYS], owner);
  for (const key of ["dryRun", "force"] as const) checkBoolean(options[key] ?? false, key);
  const { olderThan } = options;
  if (olderThan === undefined || (typeof olderThan === "number" && olderThan >= 0)) return olderThan;
  if (isDate(olderThan) && !Number.isNaN(olderThan.getTime())) return olderThan;
  const age = parseAge(String(olderThan));
  if (age !== undefined) return age;
  throw new InputError(`${quoted(String(olderThan))} is not an age. Write it as 7d, 12h, 30m or 0s.`);
}

/** What a `maintenance` event says of a cleanup. It names no file, because a path may hold partition values. */
export function cleanupDetails({ dryRun, files, bytes }: CleanupResult) {
  return { dryRun, filesDeleted: files.length, bytesDeleted: bytes };
}

/** The only place where cleanup deletes files. It records those that it deleted. */
export class Deleter {
  readonly #context: CleanupContext;
  readonly #options: CleanupOptions;
  readonly #files: CleanedFile[] = [];
  readonly #inside = new Map<string, Promise<boolean>>();
  readonly #total: number;
  #external: Promise<ExternalFiles | undefined> | undefined;
  #done = 0;
  #isInDoubt = false;

  constructor(context: CleanupContext, options: CleanupOptions, total: number) {
    this.#context = context;
    this.#options = options;
    this.#total = total;
  }

  get result(): CleanupResult {
    const bytes = this.#files.reduce((sum, file) => sum + file.bytes, 0);
    return { dryRun: this.#options.dryRun ?? false, files: this.#files, bytes };
  }

  /** Whether a deletion failed in such a way that the store may yet carry it out. */
  get isInDoubt(): boolean {
    return this.#isInDoubt;
  }

  /** Deletes files one at a time, for when the order matters. */
  async inOrder(locations: readonly string[]): Promise<void> {
    for (const location of locations) await this.inAnyOrder([location]);
  }

  /** Deletes files in parallel, except those modified after `before`. */
  async inAnyOrder(locations: readonly string[], before = Infinity): Promise<void> {
    const { signal, onProgress } = this.#options;
    for (let start = 0; start < locations.length; start += AT_ONCE) {
      signal?.throwIfAborted();
      const batch = locations.slice(start, start + AT_ONCE);
      for (const outcome of await Promise.allSettled(batch.map((location) => this.#delete(location, before)))) {
        if (outcome.status === "rejected") throw outcome.reason;
        if (outcome.value) this.#files.push(outcome.value);
      }
      this.#done += batch.length;
      onProgress?.({ phase: "deleting", fraction: Math.min(1, this.#done / this.#total) });
    }
  }

  async #delete(location: string, before: number): Promise<CleanedFile | undefined> {
    const { store, format } = this.#context;
    const file = (await this.#mayDelete(location)) ? await store.stat(location) : undefined;
    if (!file || file.modifiedAt > before) return undefined;
    if (!this.#options.dryRun && !(await this.#send(location))) return undefined;
    return { path: pathOf(format.root, location), bytes: file.size };
  }

  async #mayDelete(location: string): Promise<boolean> {
    const { store, format } = this.#context;
    const holds = (top: string): boolean => location.startsWith(joinLocation(top, ""));
    const external = holds(format.root) ? undefined : await (this.#external ??= format.cleanup.externalFiles?.());
    const top = external?.isOwn(nameOf(location)) ? external.folders.find(holds) : format.root;
    if (top === undefined || !holds(top)) return false;
    const folder = parentOf(location);
    if (!this.#inside.has(folder)) this.#inside.set(folder, isReallyInside(store, top, folder));
    return this.#inside.get(folder)!;
  }

  #send(location: string): Promise<boolean> {
    return this.#context.store.delete(location).catch((error: unknown) => {
      this.#isInDoubt ||= !(error instanceof NotWrittenError);
      throw error;
    });
  }
}

const AT_ONCE = 32;

/** Returns the locations whose files exist, and were last modified at `time` or earlier. */
export async function modifiedBy(
  context: CleanupContext,
  locations: readonly string[],
  time: number,
  signal?: AbortSignal,
) {
  const counter = new Deleter(context, { dryRun: true, signal }, locations.length);
  await counter.inAnyOrder(locations, time);
  return counter.result.files.map(({ path }) => locationOf(context.format.root, path));
}

/** The `path` of a `CleanedFile`. */
export function pathOf(root: string, location: string): string {
  const prefix = joinLocation(root, "");
  return location.startsWith(prefix) ? location.slice(prefix.length) : location;
}

/** The reverse of `pathOf`. */
export function locationOf(root: string, path: string): string {
  return path.startsWith("/") || path.includes("://") ? path : joinLocation(root, path);
}
