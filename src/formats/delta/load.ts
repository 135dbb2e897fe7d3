import { anchorOf, checkAnchor, lookFrom, readMark, type Anchor } from "./anchor.js";
import { readCommit } from "./commits.js";
import { commitLocation, UnreadableLogError, type Listing, type Log } from "./log.js";
import { metadataOf, type Metadata } from "./metadata.js";
import { digest, replayHeader, type Digest } from "./replay.js";
import { MAX_CACHED_FILES, planSegment, withSegment } from "./segment.js";
import { DeltaState } from "./state.js";
import { Timeline } from "./timeline.js";

/** Further behind than this, starting from a checkpoint is quicker than following every commit. */
const MAX_CATCH_UP = 200;

/** Rebuilds a version from a listing. `newest` says how the table dates its commits, if this is an older version. */
export async function loadVersion(log: Log, listing: Listing, version: number, newest?: Metadata): Promise<DeltaState> {
  const planned = planSegment(log, listing, version);
  const { header, segment } = await withSegment(log, version, planned, (it) => replayHeader(log, it));
  const metadata = metadataOf(header);
  const hasCommit = listing.commits.has(version);
  const location = hasCommit
    ? commitLocation(log, version)
    : (segment.entries.at(-1)?.location ?? segment.checkpoint!.parts[0]!);
  const [info, start] = await Promise.all([listing.stat(location), readMark(log, location)]);
  if (!info || !start) throw new UnreadableLogError(location);
  const anchor = anchorOf(location, start, info);
  const timestamp = hasCommit
    ? await new Timeline(log, listing, newest ?? metadata).timestampOf(version)
    : anchor.modifiedAt;
  return new DeltaState({ log, version, timestamp, header, metadata, anchor, segment });
}

/** The newest version, found from an earlier one without listing the log. Undefined when only a listing can tell. */
export async function catchUp(known: DeltaState): Promise<DeltaState | undefined> {
  const { log } = known;
  const anchor = known.anchor!;
  const look = await lookFrom(log, anchor);
  const found: { digest: Digest; anchor: Anchor }[] = [];
  let room = MAX_CACHED_FILES;
  for (let version = known.version + 1; ; version++) {
    let commit = await readCommit(log, version, look);
    if (!commit) {
      if (!(await look.goesPast(commitLocation(log, version), commitLocation(log, version + 1)))) break;
      // Either two commits landed just now, or the log has a gap.
      commit = await readCommit(log, version);
    }
    if (!commit || found.length === MAX_CATCH_UP) return undefined;
    const next = digest(commit.anchor.location, commit.actions, room);
    room -= next.entry.actions?.length ?? 0;
    found.push({ digest: next, anchor: commit.anchor });
  }
  // Checked last: cleanup deletes the oldest files first, so while this one is there, no later one had been deleted.
  const [info, isAnchored] = await Promise.all([
    look.stat(anchor.location),
    found.length > 0 ? checkAnchor(log, anchor).then((answer) => answer === "same") : look.isAnchored(),
  ]);
  if (!isAnchored || info?.modifiedAt !== anchor.modifiedAt) return undefined;
  // A change of protocol or metadata can change how every commit is dated, and may be undone by a later one.
  const redefines = ({ digest }: (typeof found)[number]) =>
    digest.actions.some(({ kind }) => kind === "protocol" || kind === "metaData");
  if (found.some(redefines)) return undefined;
  return found.reduce((state, next) => state.advance(next.digest, next.anchor), known);
}
