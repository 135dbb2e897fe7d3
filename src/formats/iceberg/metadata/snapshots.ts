import { InputError, quoted } from "../../../util/errors.js";
import { formatValue } from "../../../model/values/value-text.js";
import type { VersionSelector } from "../../snapshot.js";
import { MAIN, type SnapshotJson, type TableMetadata } from "./metadata.js";
import { CREATION_ID } from "./properties.js";

/** A snapshot, or none for an empty table, and the schema to read it with. */
export interface Selection {
  readonly snapshot: SnapshotJson | undefined;
  readonly schemaId: number;
}

export function currentOf(metadata: TableMetadata): Selection {
  return { snapshot: findSnapshot(metadata, metadata["current-snapshot-id"]), schemaId: metadata["current-schema-id"] };
}

/** A branch is read with the current schema, and anything else with the schema that it was written under. */
export function select(metadata: TableMetadata, at: VersionSelector): Selection {
  if ("ref" in at) return byRef(metadata, at.ref);
  if ("version" in at) return asWritten(metadata, byVersion(metadata, at.version, at.hasNoSnapshot));
  return asWritten(metadata, "timestamp" in at ? byTime(metadata, at.timestamp) : byId(metadata, at.snapshotId));
}

export function versionOf(snapshot: SnapshotJson | undefined): number {
  return snapshot?.["sequence-number"] ?? 0;
}

/** When the snapshot first became current, which can be later than it was made. */
export function timestampOf(metadata: TableMetadata, snapshot: SnapshotJson | undefined): number {
  if (!snapshot)
    return Math.min(metadata["last-updated-ms"], metadata["metadata-log"][0]?.["timestamp-ms"] ?? Infinity);
  const entry = metadata["snapshot-log"].find((log) => log["snapshot-id"] === snapshot["snapshot-id"]);
  return (entry ?? snapshot)["timestamp-ms"];
}

export function findSnapshot(metadata: TableMetadata, id: bigint | null | undefined): SnapshotJson | undefined {
  return metadata.snapshots.findLast((snapshot) => snapshot["snapshot-id"] === id);
}

export function snapshotsById({ snapshots }: TableMetadata): Map<bigint | undefined, SnapshotJson> {
  return new Map(snapshots.map((snapshot) => [snapshot["snapshot-id"], snapshot]));
}

export function parentIdOf(snapshot: SnapshotJson): bigint | undefined {
  const id = snapshot["parent-snapshot-id"];
  return id === -1n ? undefined : (id ?? undefined);
}

function asWritten(metadata: TableMetadata, snapshot: SnapshotJson | undefined): Selection {
  return { snapshot, schemaId: snapshot?.["schema-id"] ?? metadata["current-schema-id"] };
}

function byRef(metadata: TableMetadata, name: string): Selection {
  if (name === MAIN) return currentOf(metadata);
  const refs = new Map(Object.entries(metadata.refs ?? {}));
  const ref = refs.get(name);
  if (!ref) {
    const names = [...new Set([MAIN, ...refs.keys()])].slice(0, 30).map(quoted).join(", ");
    throw new InputError(`There is no branch or tag ${quoted(name)}. There are: ${names}.`, {
      code: "VERSION_NOT_FOUND",
    });
  }
  const snapshot = byId(metadata, ref["snapshot-id"]);
  const isBranch = ref.type.toLowerCase() === "branch";
  return isBranch ? { snapshot, schemaId: metadata["current-schema-id"] } : asWritten(metadata, snapshot);
}

function byId(metadata: TableMetadata, id: bigint): SnapshotJson {
  const snapshot = findSnapshot(metadata, id);
  if (!snapshot) throw notFound(metadata, `No snapshot has the id ${id}`);
  return snapshot;
}

function byVersion(metadata: TableMetadata, version: number, hasNoSnapshot = false): SnapshotJson | undefined {
  const matches = hasNoSnapshot && version === 0 ? [] : metadata.snapshots.filter((it) => versionOf(it) === version);
  const wasCreatedEmpty = CREATION_ID in metadata.properties;
  // The caller may have been given the number 0 for the empty table, or for a snapshot that has since expired.
  const wasShared = version === 0 && matches.some((it) => wasCreatedEmpty || parentIdOf(it) !== undefined);
  if (matches.length > 1 || wasShared) {
    throw new InputError(
      `Version ${version} is ambiguous: several states of the table have had that sequence number, as in Iceberg ` +
        "format version 1. Use a snapshot id from the history.",
    );
  }
  const beganEmpty = wasCreatedEmpty || metadata["current-snapshot-id"] === undefined;
  if (matches.length === 0 && !(version === 0 && beganEmpty))
    throw notFound(metadata, `There is no version ${version}`);
  return matches[0];
}

function byTime(metadata: TableMetadata, time: number): SnapshotJson | undefined {
  // Writers' clocks differ, so the log need not be in order. Of equal times the later entry wins.
  const log = metadata["snapshot-log"].toSorted((a, b) => a["timestamp-ms"] - b["timestamp-ms"]);
  if (log.length === 0 && metadata.snapshots.length > 0) {
    throw notFound(metadata, "The table has no snapshot log to look up a time in; use a version or a snapshot id");
  }
  const index = log.findLastIndex((entry) => entry["timestamp-ms"] <= time);
  const entry = log[index];
  if (!entry) {
    const isStillEmpty = metadata.snapshots.length === 0 && metadata["last-sequence-number"] === 0;
    if (isStillEmpty && time >= timestampOf(metadata, undefined)) return undefined;
    throw notFound(metadata, `There is no version at or before ${formatTime(time)}`);
  }
  // Some engines remove an expired snapshot from the middle of the log. Its child still names it, which reveals the
  // gap.
  const snapshot = findSnapshot(metadata, entry["snapshot-id"]);
  const next = findSnapshot(metadata, log[index + 1]?.["snapshot-id"]);
  const between = next && versionOf(next) >= versionOf(snapshot) ? parentIdOf(next) : undefined;
  const isInGap = time > entry["timestamp-ms"] && between !== undefined && !findSnapshot(metadata, between);
  if (!snapshot || isInGap) throw notFound(metadata, `The version at ${formatTime(time)} has expired`);
  return snapshot;
}

export function oldestFirst({ snapshots }: TableMetadata): SnapshotJson[] {
  return snapshots.toSorted((a, b) => versionOf(a) - versionOf(b) || a["timestamp-ms"] - b["timestamp-ms"]);
}

function notFound(metadata: TableMetadata, what: string): InputError {
  const snapshots = oldestFirst(metadata);
  const describe = (snapshot: SnapshotJson): string =>
    `version ${versionOf(snapshot)} (snapshot ${snapshot["snapshot-id"]}, ${formatTime(timestampOf(metadata, snapshot))})`;
  const kept = snapshots[0]
    ? `The oldest is ${describe(snapshots[0])} and the newest is ${describe(snapshots.at(-1)!)}.`
    : "The table has only version 0, with no snapshot.";
  return new InputError(`${what}. ${kept}`, { code: "VERSION_NOT_FOUND" });
}

function formatTime(milliseconds: number): string {
  if (!Number.isFinite(milliseconds)) return String(milliseconds);
  return formatValue({ kind: "timestamptz" }, BigInt(Math.floor(milliseconds)) * 1000n);
}
