import { toUtf8 } from "../../../util/bytes.js";
import { CorruptTableError, InputError } from "../../../util/errors.js";
import { joinLocation, nameOf } from "../../../storage/location.js";
import type { FileInfo, Store } from "../../../storage/store.js";
import { mapInParallel } from "../../../util/parallel.js";
import { Lru } from "../util/lru.js";
import { probeMetadata } from "./probed-folder.js";
import type { MetadataVersion } from "./table-operations.js";
import { parseMetadata } from "../metadata/metadata-parser.js";
import type { TableMetadata } from "../metadata/metadata.js";
import { CancelledError, sharedLoad } from "../../../storage/cancellation.js";

const SUFFIXES = [".metadata.json", ".gz.metadata.json", ".metadata.json.gz"];
const SUFFIX = /(\.gz)?\.metadata\.json(\.gz)?$/;
export const HINT = "version-hint.text";

export function isMetadataName(name: string): boolean {
  return SUFFIX.test(name) && !name.startsWith(".");
}

export function versionName(number: number, gzipped: boolean): string {
  return `v${number}${SUFFIXES[Number(gzipped)]}`;
}

/** The N of `vN.metadata.json`. Undefined for other names, such as a catalog gives. */
export function versionNumber(name: string): number | undefined {
  return numberIn(name, /^v(0|[1-9]\d{0,14})$/);
}

/** Whether the next version's name has one more digit, and so sorts before this one's. */
export function isLastOfItsLength(number: number): boolean {
  return /^9+$/.test(String(number));
}

/**
 * The name at which to start a listing so that it shows this version and the next, but no manifest or manifest list.
 */
function listingStart(number: number): string {
  return number < 1 || isLastOfItsLength(number) ? "v" : `v${number}`;
}

/** The N of `0000N-<uuid>.metadata.json`. */
export function catalogNumber(name: string): number | undefined {
  return numberIn(name, /^(\d{5,15})-/) ?? numberIn(name, /^(\d{1,15})-[0-9a-f-]{36}$/i);
}

function numberIn(name: string, pattern: RegExp): number | undefined {
  const digits = pattern.exec(name.replace(SUFFIX, ""))?.[1];
  return digits === undefined ? undefined : Number(digits);
}

/** The metadata file of a version, and the earlier ones that its log names. */
export function trackedFiles({ location, metadata }: MetadataVersion): string[] {
  return [location, ...metadata["metadata-log"].map((entry) => entry["metadata-file"])];
}

export interface MetadataFile extends MetadataVersion {
  /** The size, time and tag, which distinguish the file from a later file of the same name. */
  readonly info: FileInfo | undefined;
  /** `info` is from a listing. A service may round times differently there, so only a listing can confirm it. */
  readonly isListed?: boolean;
}

/** Files by name, as one listing showed them. */
export type Listing = ReadonlyMap<string, FileInfo>;

/** Past this many files in a listing, it is quicker to ask for a few of them by name. */
const MAX_LISTED_VERSIONS = 200;

/** The folder that holds a table's metadata files. */
export class MetadataFolder {
  readonly #store: Store;
  readonly #path: string;
  /** Concurrent loads of one new version parse it once. */
  readonly #reads = new Lru<Promise<MetadataFile | undefined>>(2);
  readonly #onUnreadableHint: (error: unknown) => undefined;
  /** What the hint said when it had this tag. It saves reading the file again. */
  #lastHint: { readonly tag: string; readonly text: string } | undefined;
  #versionFiles = 0;

  constructor(store: Store, path: string, onUnreadableHint: (error: unknown) => undefined = () => undefined) {
    this.#onUnreadableHint = onUnreadableHint;
    this.#store = store;
    this.#path = path;
  }

  locate(name: string): string {
    return joinLocation(this.#path, name);
  }

  /** The names of the metadata files. */
  async list(): Promise<string[]> {
    return (await this.listWithHint()).names;
  }

  /** The names of the metadata files, and whether there is a hint beside them. It has a `listing` if `prefersListing`. */
  async listWithHint(): Promise<{ names: string[]; hasHint: boolean; listing?: Listing }> {
    if (this.#store.readsOnlyByName) {
      // Here a hint that cannot be read is an error, since nothing else says where the versions start.
      const hint = hintText(await this.#readHint());
      const names = await probeMetadata(hint === "" ? undefined : hintNumber(hint), (number) => this.namesOf(number));
      return { names, hasHint: hint !== "" };
    }
    const listing = this.#store.seeks ? await this.#store.listAfter?.(this.#path, "") : undefined;
    const all = listing ? [...listing.keys()] : await this.#store.list(this.#path);
    const names = all.filter(isMetadataName);
    const start = listingStart(highestNumber(names));
    this.#versionFiles = names.filter((name) => name > start).length;
    return { names, hasHint: all.includes(HINT), listing: this.prefersListing ? listing : undefined };
  }

  /** Whether `listVersions` is one small request. */
  get prefersListing(): boolean {
    return this.#store.seeks === true && this.#versionFiles <= MAX_LISTED_VERSIONS;
  }

  /** The hint, the versions `from` and `from + 1`, and the later ones that have as many digits. It may show others. */
  async listVersions(from: number): Promise<Listing> {
    const listing = await this.#store.listAfter!(this.#path, listingStart(from));
    this.#versionFiles = listing.size;
    return listing;
  }

  async read(name: string, earlier?: TableMetadata, listing?: Listing): Promise<MetadataFile | undefined> {
    const location = this.locate(name);
    const isListed = listing !== undefined && versionNumber(name) !== undefined;
    const info = isListed ? listing.get(name) : await this.#store.stat(location);
    if (!info) return undefined;
    const key = `${name} ${info.size} ${info.modifiedAt} ${info.tag}`;
    return sharedLoad(() => this.#readOnce(key, { location, info, isListed }, earlier));
  }

  async #readOnce(
    key: string,
    found: Omit<MetadataFile, "metadata">,
    earlier?: TableMetadata,
  ): Promise<MetadataFile | undefined> {
    const reading =
      this.#reads.get(key) ??
      this.#store
        .read(found.location)
        .then((bytes) => bytes && { ...found, metadata: parseMetadata(bytes, found.location, earlier) });
    this.#reads.set(key, reading);
    let file: MetadataFile | undefined;
    try {
      return (file = await reading);
    } finally {
      if (!file) this.#reads.delete(key);
    }
  }

  async isUnchanged({ location, info, isListed }: MetadataFile, listing?: Listing): Promise<boolean> {
    const now = isListed
      ? (listing ?? (await this.listVersions(versionNumber(nameOf(location))!))).get(nameOf(location))
      : await this.#store.stat(location);
    return now !== undefined && now.size === info?.size && now.modifiedAt === info.modifiedAt && now.tag === info.tag;
  }

  /** The names under which a version exists. */
  async namesOf(number: number): Promise<string[]> {
    const names = SUFFIXES.map((suffix) => `v${number}${suffix}`);
    const found = await Promise.all(names.map((name) => this.#store.stat(this.locate(name))));
    return names.filter((_, index) => found[index]);
  }

  /** The version that the hint names, or 0. A catalog that has taken the table over names a file of its own. */
  async hintedNumber(listing?: Listing): Promise<number> {
    const hint = await this.#hint(listing);
    return catalogNumber(hint) ?? hintNumber(hint);
  }

  /**
   * The error to throw if the hint names a version later than `newest`, which is undefined if there is no file. The
   * hint is written after its version's file, so that file is lost if a listing begun after this call does not show it
   * either.
   */
  async lossAfter(newest: string | undefined): Promise<CorruptTableError | undefined> {
    const hint = await this.#hint();
    const [hinted, number] = [hintNumber(hint), newest === undefined ? 0 : versionNumber(newest)];
    if (number !== undefined && hinted > number) {
      const missing = this.locate(versionName(number + 1, false));
      return new CorruptTableError(`${missing} is missing: ${HINT} shows that the table had reached v${hinted}.`, {
        file: missing,
      });
    }
    const isAhead = newest !== undefined && (catalogNumber(hint) ?? -1) > (catalogNumber(newest) ?? Infinity);
    return isAhead
      ? new CorruptTableError(`${this.locate(hint + SUFFIXES[0])} is missing: ${HINT} names it.`, {
          file: this.locate(hint + SUFFIXES[0]),
        })
      : undefined;
  }

  /**
   * Takes a version's number, or the name of a file that a catalog wrote. With `onLateFailure`, a write that the store
   * throttles is done in the background.
   */
  writeHint(version: number | string, onLateFailure?: (error: unknown) => void): Promise<void> {
    const text = String(version).replace(SUFFIX, "");
    const onTag = (tag: string): void => void (this.#lastHint = { tag, text });
    const ifThrottled = onLateFailure && { latest: () => this.#latestHint(), onFailure: onLateFailure };
    return this.#store.put(this.locate(HINT), toUtf8(text), { hint: true, onTag, ifThrottled });
  }

  /**
   * The content that the hint should have now. Undefined if it is up to date, the table was dropped, or a catalog has
   * taken the table over.
   */
  async #latestHint(): Promise<Uint8Array | undefined> {
    const names = await this.#store.list(this.#path, { startAfter: "v" });
    const [newest] = highest(names.filter(isMetadataName), versionNumber);
    const [number = 0, hint] = [versionNumber(newest ?? ""), hintText(await this.#readHint())];
    const isBehind = hint !== "" && catalogNumber(hint) === undefined && hintNumber(hint) < number;
    return isBehind ? toUtf8(String(number)) : undefined;
  }

  /** The current metadata file among these names. Undefined if there is none, or it was deleted after it was listed. */
  async newestOf(
    names: readonly string[],
    earlier?: TableMetadata,
    listing?: Listing,
  ): Promise<MetadataFile | undefined> {
    const numbered = [...highest(names, versionNumber), ...highest(names, catalogNumber)];
    const candidates = await this.#readAll(numbered.length > 0 ? numbered : names, earlier, listing);
    // A catalog numbers each table from 0, so a dropped table's files may have higher numbers than its successor's.
    const firsts = names.filter((name) => catalogNumber(name) === 0);
    const origins = firsts.length > 1 ? await this.#readAll(firsts) : [];
    const isOneTable = new Set(origins.map(({ metadata }) => metadata["table-uuid"])).size <= 1;
    if (candidates.length <= 1 && isOneTable) return candidates[0];

    const superseded = new Set(
      candidates.flatMap(({ metadata }) => metadata["metadata-log"].map((entry) => nameOf(entry["metadata-file"]))),
    );
    const rivals = candidates.filter(({ location }) => !superseded.has(nameOf(location)));
    if (rivals.length === 1 && isOneTable) return rivals[0];
    const hint = await this.#hint();
    const hinted = rivals.filter(({ location }) => nameOf(location).replace(SUFFIX, "") === hint);
    if (hinted.length === 1 && versionNumber(hint) === undefined) return hinted[0];
    const choices = (isOneTable ? candidates : origins).slice(0, 5).map(({ location }) => nameOf(location));
    throw new InputError(
      `Cannot tell which metadata file is current: ${choices.join(" and ")} ` +
        `${isOneTable ? "compete" : "begin different tables"}. Open the table by the path of its current metadata file.`,
    );
  }

  async #readAll(names: readonly string[], earlier?: TableMetadata, listing?: Listing): Promise<MetadataFile[]> {
    return (await mapInParallel(names, (name) => this.read(name, earlier, listing))).filter(
      (file) => file !== undefined,
    );
  }

  /** The hint's text: a number, or a file name without its suffix. Empty if the hint cannot be read. */
  async #hint(listing?: Listing): Promise<string> {
    const tag = listing?.get(HINT)?.tag;
    if (listing && !listing.has(HINT)) return "";
    if (tag !== undefined && tag === this.#lastHint?.tag) return this.#lastHint.text;
    const bytes = await this.#readHint().catch((error: unknown) =>
      error instanceof CancelledError ? undefined : this.#onUnreadableHint(error),
    );
    const text = hintText(bytes);
    if (bytes && tag !== undefined) this.#lastHint = { tag, text };
    return text;
  }

  #readHint(): Promise<Uint8Array | undefined> {
    return this.#store.read(this.locate(HINT), { offset: 0, length: 1024 });
  }
}

function hintText(bytes: Uint8Array | undefined): string {
  return nameOf(new TextDecoder().decode(bytes).trim()).replace(SUFFIX, "");
}

function hintNumber(hint: string): number {
  return Number(/^v?(\d{1,15})$/.exec(hint)?.[1] ?? 0);
}

/** The highest N among names like `vN.metadata.json`, or -1. */
export function highestNumber(names: Iterable<string>): number {
  return [...names].reduce((most, name) => Math.max(most, versionNumber(name) ?? -1), -1);
}

function highest(names: readonly string[], numberOf: (name: string) => number | undefined): string[] {
  const top = names.reduce((most, name) => Math.max(most, numberOf(name) ?? -1), -1);
  return names.filter((name) => numberOf(name) === top);
}
