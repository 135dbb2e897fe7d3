// Chooses the snapshots and refs that expire. cleanup.ts commits the choice.
//
// Invariant: the main branch never expires, and the snapshot of every remaining ref is kept. A branch also keeps its
// ancestors back to the first one that is both too old and beyond the minimum count. `maxVersions` shortens only
// the main branch's history, so that another branch keeps its own commits and can still be published.
//
// Specification: "Snapshot Retention Policy". Varve also keeps a snapshot that is on no branch until it is old.

import { cutoffOf, type ExpiryRequest } from "../../cleanup.js";
import { ancestorsOf, ancestorIds, refsOf } from "../metadata/snapshot-refs.js";
import { isDate } from "../../../util/built-ins.js";
import { snapshotsById } from "../metadata/snapshots.js";
import { corrupt } from "../util/errors.js";
import type { MetadataVersion } from "../operations/table-operations.js";
import { MAIN, type SnapshotJson } from "../metadata/metadata.js";
import { integer } from "../metadata/properties.js";

const FIVE_DAYS = 5 * 86_400_000;

/**
 * The snapshots and refs to expire. A ref's own limits override the request's, which override the table's properties.
 */
export function applyRetention(
  { metadata, location }: MetadataVersion,
  request: ExpiryRequest,
  now: number,
): { snapshots: SnapshotJson[]; refs: string[] } {
  const { properties } = metadata;
  const maxAge = request.olderThan ?? integer(properties, "history.expire.max-snapshot-age-ms", 0) ?? FIVE_DAYS;
  const minCount = request.keepLast ?? integer(properties, "history.expire.min-snapshots-to-keep", 1) ?? 1;
  const maxRefAge = integer(properties, "history.expire.max-ref-age-ms", 0) ?? Infinity;
  const byId = snapshotsById(metadata);
  // A snapshot can become current later than it was made. The history shows the later time, so an instant is compared
  // to that.
  const published = new Map(metadata["snapshot-log"].toReversed().map((it) => [it["snapshot-id"], it["timestamp-ms"]]));
  const isOld = ({ "snapshot-id": id, "timestamp-ms": made }: SnapshotJson, limit: number | Date): boolean =>
    isDate(limit) ? Math.max(made, published.get(id) ?? made) < limit.getTime() : made <= cutoffOf(now, limit);

  const [retained, onBranch] = [new Set<SnapshotJson>(), new Set<SnapshotJson>()];
  const refs: string[] = [];
  const main = ancestorIds(metadata, metadata["current-snapshot-id"]);
  for (const [name, ref] of refsOf(metadata)) {
    const own = <Fallback>(key: string, fallback: Fallback): number | Fallback => {
      const value = ref[key];
      if (value === undefined || value === null) return fallback;
      if ((typeof value === "number" || typeof value === "bigint") && value >= 0) return Number(value);
      throw corrupt(location, `the ${key} of a ref is not a number of 0 or more`);
    };
    const tip = byId.get(ref["snapshot-id"]);
    if (!tip) continue;
    if (name !== MAIN && isOld(tip, own("max-ref-age-ms", maxRefAge))) {
      refs.push(name);
      continue;
    }
    retained.add(tip);
    if (ref.type !== "branch") continue;
    const [ownAge, ownCount] = [own("max-snapshot-age-ms", undefined), own("min-snapshots-to-keep", undefined)];
    const ancestors = ancestorsOf(metadata, ref["snapshot-id"]);
    // Another branch keeps the snapshot at which it left the main one. What came before that is the main branch's.
    const fork = ancestors.findIndex((snapshot) => main.has(snapshot["snapshot-id"]));
    const { maxVersions = Infinity } = request;
    const maxKept = name === MAIN || maxVersions === Infinity ? maxVersions : fork < 0 ? Infinity : fork + 1;
    const end = ancestors.findIndex((snapshot, index) =>
      index < maxKept
        ? index >= (ownCount ?? minCount) && isOld(snapshot, ownAge ?? maxAge)
        : index >= (ownCount ?? 1) && isOld(snapshot, ownAge ?? 0),
    );
    for (const snapshot of ancestors) onBranch.add(snapshot);
    for (const snapshot of end < 0 ? ancestors : ancestors.slice(0, end)) retained.add(snapshot);
  }
  // A snapshot on no branch was staged or rolled back. Someone may still want it, so it is kept until it is old.
  const expires = (snapshot: SnapshotJson): boolean =>
    !retained.has(snapshot) && (onBranch.has(snapshot) || isOld(snapshot, maxAge));
  return { snapshots: metadata.snapshots.filter(expires), refs };
}
