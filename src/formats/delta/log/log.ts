import { CorruptTableError } from "../../../util/errors.js";
import { joinLocation, nameOf } from "../../../storage/location.js";
import type { FileInfo, Store } from "../../../storage/store.js";
import type { CatalogCommits } from "./catalog-commits.js";
import { readHint } from "./hint.js";
import { HINT_NAME, LOG_FOLDER, padded, STAGED_FOLDER } from "./names.js";
import { probeLog } from "./probed-log.js";
import type { FormatContext } from "../../format.js";

export interface LogServices extends Partial<Pick<FormatContext, "emit" | "environment" | "parquetQueries">> {
  /** Present for a catalog-managed table. */
  readonly ratified?: CatalogCommits;
}

/** A table's `_delta_log` folder. */
export interface Log extends LogServices {
  readonly store: Store;
  readonly root: string;
  readonly folder: string;
  /** The version that `_last_checkpoint` named when it had this tag on the store. It saves reading the file again. */
  lastHint?: { readonly tag: string; readonly version: number };
}

/** The contents of a log that is not empty. Each list is in ascending order of version. */
export interface Listing {
  readonly newest: number;
  /** The oldest version from which every later one can be rebuilt. */
  readonly oldest: number;
  readonly commits: ReadonlySet<number>;
  readonly compactions: readonly LogRange[];
  /** Only those that have all their parts. */
  readonly checkpoints: readonly Checkpoint[];
  /** The versions that have a `.crc` file. */
  readonly checksums: ReadonlySet<number>;
  /**
   * A checksum or checkpoint part of a version past `newest`. These are written after their commit, so that commit is
   * lost.
   */
  readonly beyond?: VersionEvidence;
  /** The tag of `_last_checkpoint`, where a listing gives tags. */
  readonly hintTag?: string;
  /** A file's size and time, from the listing if that had them, and otherwise from the store. */
  stat(location: string): Promise<FileInfo | undefined>;
}

/** A file which shows that the table once had a version. */
export interface VersionEvidence {
  readonly location: string;
  readonly version: number;
}

/** A JSON file with the actions of some versions: a commit, or a compaction of several. */
export interface LogRange {
  readonly location: string;
  readonly first: number;
  readonly last: number;
}

export interface Checkpoint {
  readonly version: number;
  readonly parts: readonly string[];
  /** The number of `add` actions and of bytes, where `_last_checkpoint` records them. */
  readonly addFiles?: number;
  readonly bytes?: number;
}

/** A log file that is missing or cannot be decoded, for which other files may stand in. */
export class UnreadableLogError extends CorruptTableError {
  override name = "CorruptTableError";
  readonly location: string;
  readonly missing: boolean;

  constructor(location: string, damage?: string, options?: ErrorOptions) {
    super(`The log file ${location} is ${damage === undefined ? "missing" : `damaged: ${damage}`}.`, {
      file: location,
      ...options,
    });
    this.location = location;
    this.missing = damage === undefined;
  }
}

/** For `catch`, where a listed file may have been deleted by an expiry since. */
export function ignoreMissing(error: unknown): undefined {
  if (error instanceof UnreadableLogError && error.missing) return undefined;
  throw error;
}

/** The error for a log that has lost the commits after `newest`. */
export function lostCommits(log: Log, newest: number, evidence: VersionEvidence): CorruptTableError {
  return new CorruptTableError(
    `${commitLocation(log, newest + 1)} is missing: ` +
      `${evidence.location} shows that the table had reached version ${evidence.version}.`,
    { file: commitLocation(log, newest + 1) },
  );
}

export function logOf(root: string, store: Store, services: LogServices = {}): Log {
  const { emit, environment, parquetQueries, ratified } = services;
  return { store, emit, environment, parquetQueries, ratified, root, folder: joinLocation(root, LOG_FOLDER) };
}

/** The file to read for a commit: the staged file if the catalog names one, and otherwise the published file. */
export function commitLocation(log: Log, version: number): string {
  return log.ratified?.stagedLocation(log.folder, version) ?? publishedLocation(log, version);
}

export function publishedLocation(log: Log, version: number): string {
  return joinLocation(log.folder, `${padded(version)}.json`);
}

export function stagedLocation(log: Log, version: number, uuid: string): string {
  return joinLocation(log.folder, STAGED_FOLDER, `${padded(version)}.${uuid}.json`);
}

export function checkpointLocation(log: Log, version: number): string {
  return joinLocation(log.folder, `${padded(version)}.checkpoint.parquet`);
}

export function checksumLocation(log: Log, version: number): string {
  return joinLocation(log.folder, `${padded(version)}.crc`);
}

export function lastCheckpointLocation(log: Log): string {
  return joinLocation(log.folder, HINT_NAME);
}

/** The version that a commit, compaction, checkpoint or checksum is named after. NaN for any other file. */
export function versionIn(name: string): number {
  return Number(LOG_FILE.exec(name)?.[1]);
}

const LOG_FILE = /^(\d{20})\.(.+)$/;
const COMPACTION = /^(\d{20})\.compacted\.json$/;
const SINGLE_CHECKPOINT = /^checkpoint\.(parquet|[0-9a-f-]{36}\.(json|parquet))$/i;
const CHECKPOINT_PART = /^checkpoint\.(\d{10})\.(\d{10})\.parquet$/;

/** Undefined when there is no log. The log of a catalog-managed table ends where its catalog says. */
export async function listLog(log: Log, limit = Number.MAX_SAFE_INTEGER, from = 0): Promise<Listing | undefined> {
  const upTo = Math.min(limit, (await log.ratified?.newest()) ?? limit);
  const published = log.ratified?.published ?? upTo;
  const infos = await (log.store.readsOnlyByName
    ? probeLog(log, await readHint(log), from)
    : log.store.listAfter?.(log.folder, padded(from)));
  const commits = new Set<number>();
  const compactions: LogRange[] = [];
  const checkpoints: Checkpoint[] = [];
  const partial = new Map<string, string[]>();
  const checksums = new Set<number>();
  let last: VersionEvidence | undefined;
  let newest = -1;
  for (const name of infos?.keys() ?? (await log.store.list(log.folder))) {
    const [, digits, rest = ""] = LOG_FILE.exec(name) ?? [];
    const version = Number(digits);
    if (!(version <= upTo)) continue;
    if (rest === "json") {
      if (version <= published) commits.add(version);
      newest = Math.max(newest, version);
      continue;
    }
    const location = joinLocation(log.folder, name);
    const end = Number(COMPACTION.exec(rest)?.[1]);
    const [part = 0, parts = 0] = CHECKPOINT_PART.exec(rest)?.slice(1).map(Number) ?? [];
    if (rest === "crc" || parts > 0) last = { location, version };
    if (rest === "crc") {
      checksums.add(version);
    } else if (end <= upTo && end > version) {
      compactions.push({ location, first: version, last: end });
      newest = Math.max(newest, end);
    } else if (SINGLE_CHECKPOINT.test(rest)) {
      checkpoints.push({ version, parts: [location] });
    } else if (part >= 1 && part <= parts) {
      const found = partial.get(`${version}/${parts}`) ?? [];
      partial.set(`${version}/${parts}`, found);
      if (found.push(location) === parts) checkpoints.push({ version, parts: found });
    }
  }
  for (let version = published + 1; version <= upTo; version++) commits.add(version);
  newest = log.ratified ? upTo : Math.max(newest, checkpoints.at(-1)?.version ?? -1);
  if (newest < 0) return undefined;
  if (log.store.listsInNoOrder) await addMissedCommits(log, commits, newest);
  const stat = async (location: string) => infos?.get(nameOf(location)) ?? (await log.store.stat(location));
  const oldest = oldestOf(from, newest, commits, checkpoints);
  const beyond = last && last.version > newest ? last : undefined;
  const hintTag = infos?.get(HINT_NAME)?.tag;
  return { newest, oldest, commits, compactions, checkpoints, checksums, beyond, hintTag, stat };
}

/**
 * An unordered listing can miss a commit that was made while it ran, and still show a later one. This looks for each
 * such commit by name.
 */
async function addMissedCommits(log: Log, commits: Set<number>, newest: number): Promise<void> {
  const first = [...commits].reduce((least, version) => Math.min(least, version), newest);
  for (let version = newest; version > first; version--) {
    if (commits.has(version)) continue;
    if (!(await log.store.stat(commitLocation(log, version)))) return;
    commits.add(version);
  }
}

function oldestOf(
  from: number,
  newest: number,
  commits: ReadonlySet<number>,
  checkpoints: readonly Checkpoint[],
): number {
  let lastMissing = newest;
  while (commits.has(lastMissing)) lastMissing--;
  return lastMissing < from ? from : (checkpoints.find(({ version }) => version >= lastMissing)?.version ?? newest);
}
