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
import { addedAgain, type Addition } from "./file-actions.js";
import { collectFiles } from "../snapshot/log-replay.js";
import { droppedFeature } from "../metadata/checkpoint-protection.js";
import { isOn } from "../metadata/properties.js";
import { ROW_ID_DOMAIN } from "../metadata/row-id-columns.js";
import type { DeltaSnapshot } from "../snapshot/snapshot.js";
import type { Metadata } from "../metadata/table-configuration.js";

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
  if (!assignsRowIds(metadata)) {
    // The high-water mark is kept after row tracking is dropped, so that the ids of a restored file are never assigned
    // again. It is removed only when the `domainMetadata` feature is dropped.
    const kept = head.header.domains.get(ROW_ID_DOMAIN);
    const ends = kept && !kept.removed && droppedFeature(head.metadata, metadata) === "domainMetadata";
    return { adds: additions.map(({ record }) => record), domain: ends ? { ...kept, removed: true } : undefined };
  }
  const before = highWaterMark(head);
  let mark = before;
  const adds = additions.map(({ record, rows }) => {
    const baseRowId = record.baseRowId ?? mark + 1;
    if (baseRowId !== record.baseRowId) mark += rows;
    return { ...record, baseRowId, defaultRowCommitVersion: record.defaultRowCommitVersion ?? head.version + 1 };
  });
  if (!Number.isSafeInteger(mark)) throw new UnsupportedError("Row ids past 2^53 are not supported.");
  const configuration = JSON.stringify({ rowIdHighWaterMark: mark });
  return { adds, domain: mark > before ? { domain: ROW_ID_DOMAIN, configuration, removed: false } : undefined };
}

/**
 * For each file that a restore brings back, by location: the latest action that has its row ids. A path must keep its
 * ids, and it may have received them after the version that is being restored.
 */
export async function lastRecords(
  base: DeltaSnapshot,
  { restored, removed }: Change,
): Promise<Map<string, FileActionRecord>> {
  if (!restored || !base.original.metadata.features.has("rowTracking")) return new Map();
  const returning = new Set(restored.files.map((file) => file.location));
  const isWanted = ({ location, record }: FileAction): boolean => returning.has(location) && isCount(record.baseRowId);
  const tombstones = await collectFiles(base.original, "remove", (action) => (isWanted(action) ? action : undefined));
  const present = removed.map((file) => (file as DeltaFile).action).filter(isWanted);
  return new Map([...tombstones, ...present].map(({ location, record }) => [location, record]));
}

function highWaterMark({ header, version }: DeltaSnapshot): number {
  const domain = header.domains.get(ROW_ID_DOMAIN);
  if (!domain || domain.removed) return -1;
  const mark = /"rowIdHighWaterMark"\s*:\s*(-1|\d+)\s*[,}]/.exec(domain.configuration ?? "")?.[1];
  if (mark !== undefined) return Number(mark);
  throw new CorruptTableError(
    `The log up to version ${version} is damaged: the domain ${ROW_ID_DOMAIN} has no high-water mark.`,
  );
}

/**
 * The live files that a commit must add again with other row ids. A commit that enables row tracking must give ids to
 * every file that it does not replace, and one that drops the feature removes their ids. The files are listed again for
 * each attempt, so that the list reflects what other writers have added or removed meanwhile.
 */
export async function renumberedFiles(metadata: Metadata, head: DeltaSnapshot, change: Change): Promise<Addition[]> {
  const wasSupported = head.metadata.features.has("rowTracking");
  const drops = wasSupported && !metadata.features.has("rowTracking");
  if (!drops && (!metadata.configuration.layout.lineage || head.configuration.layout.lineage)) return [];
  const replaced = new Set(
    [...change.removed, ...change.withDeletes.map(({ file }) => file)].map((file) => file.location),
  );
  const files = ((await head.files(ALL_ROWS)).files as readonly DeltaFile[]).filter(({ location, action }) => {
    const ids = [action.record.baseRowId, action.record.defaultRowCommitVersion];
    // Ids in a table without the feature are left from before it was dropped, and may be in use again.
    return drops ? ids.some(isCount) : !replaced.has(location) && !(wasSupported && ids.every(isCount));
  });
  if (files.length > 0 && replaced.size + change.added.length > 0) {
    throw new UnsupportedError("Set delta.enableRowTracking in a commit of its own, apart from changes to rows.");
  }
  return files.map((file) => {
    if (!drops && file.rows === undefined) {
      throw new UnsupportedError(
        `Row tracking needs each file's row count, and the log has none for ${file.location}. ` +
          "An optimize with sortBy rewrites every file, and records the counts.",
      );
    }
    const unnumbered = { dataChange: false, baseRowId: undefined, defaultRowCommitVersion: undefined };
    return { record: { ...addedAgain(file, head.timestamp), ...unnumbered }, rows: file.rows ?? 0 };
  });
}
