// Assigns row ids to the files that a commit adds.
//
// Invariant: no row id is assigned twice. New ids start above the table's high-water mark, which the same commit
// raises, and a file that is added again keeps its `baseRowId`.
//
// Race: a winning commit may have taken the same ids, so they are assigned again on the head of every attempt.
//
// Specification: "Writer Requirements for Row Tracking".

import type { Change } from "../../../model/table/change.js";
import { CorruptTableError, UnsupportedError } from "../../../util/errors.js";
import { ALL_ROWS } from "../../../model/table/predicate.js";
import { isCount, type FileAction, type FileActionRecord, type RecordOf } from "../log/actions.js";
import type { DeltaFile } from "../snapshot/data-file.js";
import type { Addition } from "./file-actions.js";
import { replayFiles } from "../snapshot/log-replay.js";
import { withSegment } from "../log/log-segment.js";
import { isOn } from "../metadata/properties.js";
import type { DeltaSnapshot } from "../snapshot/snapshot.js";
import type { Metadata } from "../metadata/table-configuration.js";

const DOMAIN = "delta.rowTracking";

/** Writers must assign row ids as soon as the protocol lists the feature, even if it is not enabled. */
export function assignsRowIds({ features, configuration }: Metadata): boolean {
  return features.has("rowTracking") && !isOn(configuration.properties, "delta.rowTrackingSuspended");
}

/** The `add` actions of the commit that follows `head`, and the high-water mark if they raise it. */
export function assignRowIds(
  metadata: Metadata,
  head: DeltaSnapshot,
  additions: readonly Addition[],
): { adds: FileActionRecord[]; domain?: RecordOf<"domainMetadata"> } {
  if (!assignsRowIds(metadata)) return { adds: additions.map(({ record }) => record) };
  const before = highWaterMark(head);
  let mark = before;
  const adds = additions.map(({ record, rows }) => {
    const baseRowId = record.baseRowId ?? mark + 1;
    if (baseRowId !== record.baseRowId) mark += rows;
    return { ...record, baseRowId, defaultRowCommitVersion: record.defaultRowCommitVersion ?? head.version + 1 };
  });
  if (!Number.isSafeInteger(mark)) throw new UnsupportedError("Row ids past 2^53 are not supported.");
  const configuration = JSON.stringify({ rowIdHighWaterMark: mark });
  return { adds, domain: mark > before ? { domain: DOMAIN, configuration, removed: false } : undefined };
}

/**
 * For each file that a restore brings back, by location: the latest action that has its row ids. A path must keep its
 * ids, and it may have received them after the version that is being restored.
 */
export async function lastRecords(
  base: DeltaSnapshot,
  { restored, removed }: Change,
): Promise<Map<string, FileActionRecord>> {
  const { log, version, segment, metadata } = base.original;
  if (!restored || !metadata.features.has("rowTracking")) return new Map();
  const returning = new Set(restored.files.map((file) => file.location));
  const isWanted = ({ location, record }: FileAction): boolean => returning.has(location) && isCount(record.baseRowId);
  const tombstones = await withSegment(log, version, segment, async (it) => {
    const batches: FileAction[][] = [];
    const select = (action: FileAction) => (isWanted(action) ? action : undefined);
    for await (const batch of replayFiles(log, it, ["remove"], select)) batches.push(batch);
    return batches.flat();
  });
  const present = removed.map((file) => (file as DeltaFile).action).filter(isWanted);
  return new Map([...tombstones, ...present].map(({ location, record }) => [location, record]));
}

function highWaterMark({ header, version }: DeltaSnapshot): number {
  const domain = header.domains.get(DOMAIN);
  if (!domain || domain.removed) return -1;
  const mark = /"rowIdHighWaterMark"\s*:\s*(-1|\d+)\s*[,}]/.exec(domain.configuration ?? "")?.[1];
  if (mark !== undefined) return Number(mark);
  throw new CorruptTableError(
    `The log up to version ${version} is damaged: the domain ${DOMAIN} has no high-water mark.`,
  );
}

/** A commit may enable row tracking only if every file that it does not replace already has row ids. */
export async function assertRowsHaveIds(metadata: Metadata, head: DeltaSnapshot, change: Change): Promise<void> {
  if (!metadata.configuration.layout.lineage || head.configuration.layout.lineage) return;
  const replaced = new Set(
    [...change.removed, ...change.withDeletes.map(({ file }) => file)].map((file) => file.location),
  );
  for (const file of (await head.files(ALL_ROWS)).files) {
    const { baseRowId, defaultRowCommitVersion } = (file as DeltaFile).action.record;
    if (replaced.has(file.location) || (isCount(baseRowId) && isCount(defaultRowCommitVersion))) continue;
    throw new UnsupportedError(
      "Varve cannot set delta.enableRowTracking on a table whose files have no row ids yet. " +
        "Set it when the table is created, or with Spark.",
    );
  }
}
