import { InputError, VarveError } from "../../../util/errors.js";
import { mapInParallel } from "../../../util/parallel.js";
import { fingerprintOf, probeFrom, readPrefix, type LogFileFingerprint } from "../log/fingerprint.js";
import { verifyCheckpoint } from "../checkpoint/checkpoint-reader.js";
import { commitsAfter, readCommit } from "./winning-commits.js";
import { readHint, type HintFile } from "../log/hint.js";
import { listTail, withHint } from "../log/last-checkpoint.js";
import {
  commitLocation,
  lastCheckpointLocation,
  listLog,
  lostCommits,
  UnreadableLogError,
  type Checkpoint,
  type Listing,
  type Log,
} from "../log/log.js";
import { metadataOf } from "../metadata/metadata.js";
import { loadHeader } from "./load-header.js";
import { parseCommit, type ParsedCommit } from "./log-replay.js";
import { MAX_CACHED_FILES, noLog, planSegment, requireListing, withSegment, type Segment } from "../log/log-segment.js";
import { DeltaSnapshot } from "./snapshot.js";
import type { Metadata } from "../metadata/table-configuration.js";
import { assertReachedByCatalog } from "../metadata/catalog-managed.js";
import { Timeline } from "./commit-timestamps.js";

/**
 * A handle that is more commits behind than this loads from a checkpoint, which is quicker than reading every commit.
 */
const MAX_CATCH_UP = 200;

/** Loads the newest version from a listing, and throws if any file shows that the table once had a later one. */
export async function loadNewest(
  log: Log,
  { tailOnly, hintFile }: { tailOnly: boolean; hintFile?: HintFile },
): Promise<DeltaSnapshot> {
  const hint = await readHint(log, hintFile);
  const hinted = hint && { location: lastCheckpointLocation(log), version: hint.version };
  const listing = (tailOnly ? await listTail(log, hint) : undefined) ?? (await listLog(log));
  if (!listing) throw hinted ? lostCommits(log, -1, hinted) : noLog();
  const { newest, beyond } = listing;
  const state = await loadVersion(log, withHint(listing, hint), newest);
  if (hinted && hinted.version > newest) throw lostCommits(log, newest, hinted);
  // A listing that runs beside a writer can show a checksum and miss the commit that was written just before it.
  if (beyond && !(await log.store.stat(commitLocation(log, newest + 1)))) throw lostCommits(log, newest, beyond);
  return state;
}

/** The whole log, with what the hint records of its checkpoint. */
export async function hintedListing(log: Log, upTo?: number): Promise<Listing> {
  const hint = await readHint(log);
  return withHint(await requireListing(log, upTo), hint);
}

/**
 * Rebuilds a version from a listing. For an older version, `newest` is the head's metadata, which says how commits are
 * dated.
 */
export async function loadVersion(
  log: Log,
  listing: Listing,
  version: number,
  newest?: Metadata,
): Promise<DeltaSnapshot> {
  const planned = planSegment(log, listing, version);
  if (await isStray(log, listing, version, planned.checkpoint)) {
    const message = `Version ${version} is no longer in the log. Its file was written after the version expired.`;
    throw new InputError(message, { code: "VERSION_NOT_FOUND" });
  }
  const hasCommit = listing.commits.has(version);
  // Start reading the fingerprint's bytes now, in parallel with the header. A failure is thrown where they are awaited.
  const prefix = hasCommit ? readPrefix(log, commitLocation(log, version)) : undefined;
  prefix?.catch(() => undefined);
  const suspect =
    planned.checkpoint && (await hasOtherSize(listing, planned.checkpoint)) ? planned.checkpoint : undefined;
  const first = (suspect && planWithout(log, listing, version, suspect)) ?? planned;
  const { header, segment, totals } = await withSegment(log, version, first, async (it) => {
    if (suspect && it.checkpoint === suspect) await verifyCheckpoint(log, suspect);
    return loadHeader(log, listing, version, it);
  });
  const metadata = metadataOf(header);
  const location = hasCommit
    ? commitLocation(log, version)
    : (segment.entries.at(-1)?.location ?? segment.checkpoint!.parts[0]!);
  const [info, start] = await Promise.all([listing.stat(location), prefix ?? readPrefix(log, location)]);
  if (!info || !start) throw new UnreadableLogError(location);
  const fingerprint = { ...fingerprintOf(location, start, info), hintTag: listing.hintTag };
  // Check this first, so that a catalog-managed table that was opened by its path is not reported as damaged.
  assertReachedByCatalog(log, metadata);
  const timestamp = hasCommit
    ? await new Timeline(log, listing, newest ?? metadata).timestampOf(version)
    : fingerprint.modifiedAt;
  const hasChecksum = listing.checksums.has(version);
  return new DeltaSnapshot({ log, version, timestamp, header, metadata, fingerprint, segment, totals, hasChecksum });
}

/**
 * Whether a version's commit took a name that cleanup had freed. Such a commit normally follows a gap, but a checkpoint
 * that outlived its own commit can close the gap. A real commit is older than every checkpoint of a later version.
 */
async function isStray(log: Log, listing: Listing, version: number, start: Checkpoint | undefined): Promise<boolean> {
  if (!start || start.version === version || listing.commits.has(start.version)) return false;
  const later = listing.checkpoints.filter((it) => it.version > version);
  if (later.length === 0) return false;
  const commit = await listing.stat(commitLocation(log, version));
  const files = await mapInParallel(later, ({ parts }) => listing.stat(parts[0]!));
  return commit !== undefined && files.some((file) => file !== undefined && file.modifiedAt < commit.modifiedAt);
}

/**
 * Whether a checkpoint's size differs from the hint's. That alone is not corruption, since two writers can write the
 * same checkpoint with different bytes. UUID-named checkpoints are not compared, because the hint includes their
 * sidecars.
 */
async function hasOtherSize(listing: Listing, { parts, bytes }: Checkpoint): Promise<boolean> {
  if (bytes === undefined || !/\.checkpoint\.[\d.]*parquet$/.test(parts[0]!)) return false;
  const files = await Promise.all(parts.map((part) => listing.stat(part)));
  return files.reduce((sum, file) => sum + (file?.size ?? 0), 0) !== bytes;
}

/** The log segment of a version that avoids this checkpoint. Undefined if the version cannot be rebuilt without it. */
function planWithout(log: Log, listing: Listing, version: number, checkpoint: Checkpoint): Segment | undefined {
  try {
    return planSegment(log, listing, version, new Map([[checkpoint.parts[0]!, true]]));
  } catch (error) {
    if (error instanceof VarveError) return undefined;
    throw error;
  }
}

/** The newest version, found from an earlier one without listing the log. Undefined when only a listing can tell. */
export async function catchUp(known: DeltaSnapshot): Promise<DeltaSnapshot | undefined> {
  const { log } = known;
  const fingerprint = known.fingerprint!;
  const probe = await probeFrom(log, fingerprint);
  const found: { parsed: ParsedCommit; fingerprint: LogFileFingerprint }[] = [];
  let room = MAX_CACHED_FILES;
  const readNext = commitsAfter(log, known.version, probe);
  for (let version = known.version + 1, isNewEnough = false; !isNewEnough; version++) {
    let commit = await readNext();
    if (!commit) {
      if (!(await probe.goesPast(commitLocation(log, version), commitLocation(log, version + 1)))) break;
      // A later file exists, so either two commits were made just now or the log has a gap. A second read tells which.
      commit = await readCommit(log, version);
      // This commit was made after the load began, so it is new enough. Reading on might never catch up with a fast
      // writer.
      isNewEnough = true;
    }
    if (!commit || found.length === MAX_CATCH_UP) return undefined;
    const next = parseCommit(commit.fingerprint.location, commit.actions, room);
    room -= next.entry.actions?.length ?? 0;
    found.push({ parsed: next, fingerprint: commit.fingerprint });
  }
  if (!(await probe.endsAt(found.at(-1)?.fingerprint ?? fingerprint))) return undefined;
  // A change of protocol or metadata can change how every commit is dated, and may be undone by a later one.
  const altersConfiguration = ({ parsed }: (typeof found)[number]) =>
    parsed.actions.some(({ kind }) => kind === "protocol" || kind === "metaData");
  if (found.some(altersConfiguration)) return undefined;
  return found.reduce((state, next) => state.advance(next.parsed, next.fingerprint), known);
}
