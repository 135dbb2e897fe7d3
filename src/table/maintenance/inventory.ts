import { tableMarkIn, type ExternalFiles } from "../../formats/cleanup.js";
import { PROVIDERS } from "../../formats/providers.js";
import { joinLocation, nameOf, parentOf } from "../../storage/location.js";
import type { FolderEntry } from "../../storage/store.js";
import { StorageError, UnsupportedError } from "../../util/errors.js";
import { warnOf } from "../../util/events/warnings.js";
import type { CleanupContext } from "./deleter.js";

const HIDDEN = /^[._]/;
/** A partition column's name may start with an underscore. */
const PARTITION = /^_.*=/s;
const DRAFT = /^\..*\.tmp$/s;
const STAGING = /^\.varve-/;
/** The checksum file that Hadoop writes beside each local file. */
const CHECKSUM = /^\.([^._].*)\.crc$/s;
/** The metadata folder of Apache Hudi, whose tables Varve does not read but must not harm. */
const HUDI_FOLDER = ".hoodie";

/**
 * The files in a table's folder, and its own in shared folders, that vacuum may delete, unless `spare` is called for
 * them. Candidates come only from listing, never from metadata. The listing follows no symbolic link, and skips hidden
 * names, other tables, and files that have another table's mark.
 */
export class Inventory {
  readonly #context: CleanupContext;
  readonly #external: ExternalFiles | undefined;
  /** Whether each file is needed, by folder (parents first) and then by name. A million names take about 100 MB. */
  readonly #folders = new Map<string, Map<string, boolean>>();
  /**
   * The names of needed files whose location was not in the listing. A location can be spelled in many ways, so any
   * file with such a name is kept.
   */
  readonly #elsewhere = new Set<string>();
  /** The targets of symbolic links. They are kept, because metadata may refer to them by the link's name. */
  readonly #linked = new Set<string>();

  /** The folders that other tables may use too, and that are therefore never removed. */
  readonly #shared = new Set<string>();

  static async take(context: CleanupContext, signal: AbortSignal | undefined): Promise<Inventory> {
    const external = await context.format.cleanup.externalFiles?.();
    const inventory = new Inventory(context, external);
    const pending = [context.format.root];
    for (let folder; (folder = pending.pop()) !== undefined;) {
      signal?.throwIfAborted();
      for (const child of await inventory.#list(folder)) pending.push(child);
    }
    for (const folder of external?.folders ?? []) {
      await inventory.#listOwn(folder, signal).catch((error: unknown) => {
        // The right to write to a shared folder need not include the right to list it.
        if (!(error instanceof StorageError || error instanceof UnsupportedError)) throw error;
        warnOf(context.emit, "ORPHAN_NOT_DELETED", context.format.root)(error);
      });
    }
    return inventory;
  }

  private constructor(context: CleanupContext, external: ExternalFiles | undefined) {
    this.#external = external;
    this.#context = context;
  }

  spare(location: string): void {
    const [files, name] = [this.#folders.get(parentOf(location)), nameOf(location)];
    if (files?.has(name)) files.set(name, true);
    else this.#elsewhere.add(folded(name));
  }

  /** The locations of the files that are not needed, sorted. */
  unneeded(): string[] {
    const locations: string[] = [];
    for (const [folder, files] of this.#folders) {
      if (this.#isLinked(folder)) continue;
      for (const name of files.keys()) {
        const subject = CHECKSUM.exec(name)?.[1] ?? name;
        if (files.get(subject) || this.#elsewhere.has(folded(subject))) continue;
        if (!this.#linked.has(joinLocation(folder, subject))) locations.push(joinLocation(folder, name));
      }
    }
    return locations.sort();
  }

  /** The folders that directly hold no needed file, children first. */
  get foldersLeftEmpty(): string[] {
    const isBare = ([folder, files]: [string, Map<string, boolean>]): boolean =>
      folder !== this.#context.format.root &&
      !this.#shared.has(folder) &&
      !this.#isLinked(folder) &&
      ![...files.values()].includes(true);
    return [...this.#folders]
      .filter(isBare)
      .map(([folder]) => folder)
      .reverse();
  }

  /** Records the files of one folder, and returns the subfolders to list next. */
  async #list(folder: string): Promise<string[]> {
    const { store, format } = this.#context;
    const { root, cleanup } = format;
    const { metadataFolder } = PROVIDERS[format.name];
    const entries = await store.entries(folder);
    const isMetadata = folder === joinLocation(root, metadataFolder);
    if (folder !== root && !isMetadata && (await this.#isAnotherTable(folder, entries))) return [];
    const draftsOnly = isMetadata && !cleanup.sweepsMetadata;
    const isStaging = STAGING.test(folder.slice(joinLocation(root, "").length));
    const own = folder === root ? [metadataFolder, ...cleanup.hiddenFolders] : [];

    const files = new Map<string, boolean>();
    const folders: string[] = [];
    for (const { name, kind } of entries) {
      const isPlain = !draftsOnly && (isStaging || !HIDDEN.test(name));
      if (kind === "other") await this.#noteLink(joinLocation(folder, name));
      else if (kind === "folder") {
        const isData = isPlain || (!draftsOnly && PARTITION.test(name));
        if (isData || own.includes(name) || (folder === root && STAGING.test(name))) folders.push(name);
      } else if (tableMarkIn(name) !== undefined && !this.#external?.isOwn(name)) files.set(name, true);
      else if (isPlain || DRAFT.test(name) || CHECKSUM.test(name)) files.set(name, false);
      else if (draftsOnly) files.set(name, true);
    }
    this.#folders.set(folder, files);
    return folders.map((name) => joinLocation(folder, name));
  }

  /** Records the table's own files in a folder that it may share, and in the folders below that. */
  async #listOwn(top: string, signal: AbortSignal | undefined): Promise<void> {
    const pending = [top];
    for (let folder; (folder = pending.pop()) !== undefined;) {
      signal?.throwIfAborted();
      if (this.#folders.has(folder)) continue;
      const entries = await this.#context.store.entries(folder);
      if (folder !== top && (await this.#isAnotherTable(folder, entries))) continue;
      const files = new Map<string, boolean>();
      for (const { name, kind } of entries) {
        if (kind === "folder" && (!HIDDEN.test(name) || PARTITION.test(name))) pending.push(joinLocation(folder, name));
        else if (kind === "file" && this.#external?.isOwn(name)) files.set(name, false);
      }
      if (files.size === 0) continue;
      this.#folders.set(folder, files);
      this.#shared.add(folder);
    }
  }

  async #isAnotherTable(folder: string, entries: readonly FolderEntry[]): Promise<boolean> {
    const names = entries.map(({ name }) => name);
    if (names.includes(HUDI_FOLDER)) return true;
    for (const provider of Object.values(PROVIDERS)) {
      if (await provider.mayHoldTable(folder, names, this.#context.store)) return true;
    }
    return false;
  }

  async #noteLink(location: string): Promise<void> {
    const { store, format } = this.#context;
    const [root, target] = await Promise.all([store.realLocation(format.root), store.realLocation(location)]);
    if (root && target?.startsWith(`${root}/`)) this.#linked.add(format.root + target.slice(root.length));
  }

  #isLinked(folder: string): boolean {
    for (let at = folder; at.length > this.#context.format.root.length; at = parentOf(at)) {
      if (this.#linked.has(at)) return true;
    }
    return false;
  }
}

/** Folds case and Unicode form, because some file systems treat names that differ only in those as the same name. */
function folded(name: string): string {
  return name.normalize().toLowerCase();
}
