import type { Change } from "../../../model/table/change.js";
import { ACTION_COUNT } from "../log/commit-counts.js";
import { removalsOf, type Addition } from "./file-actions.js";
import type { RecordOf } from "../log/actions.js";
import { actionLine } from "../log/log-file.js";
import { assignRowIds } from "./row-tracking.js";
import type { DeltaSnapshot } from "../snapshot/snapshot.js";
import { dropsReaderFeature, PROTECTED_BEFORE } from "../metadata/checkpoint-protection.js";
import type { Metadata } from "../metadata/table-configuration.js";
import { withHighWaterMarks } from "../metadata/high-water-marks.js";

/** The parts of a commit that are the same for every attempt. */
export interface CommitParts {
  readonly info: object;
  readonly adds: readonly Addition[];
  readonly changeFiles: readonly object[];
}

const ENABLEMENT_PREFIX = "delta.inCommitTimestampEnablement";

/** The text of the commit that follows `head`. */
export function commitText(
  base: DeltaSnapshot,
  head: DeltaSnapshot,
  change: Change,
  parts: CommitParts,
  now: number,
): string {
  const { metadata, original } = base;
  const creates = head.version < 0;
  const hasInCommitTimestamps = metadata.inCommitTimestampsFrom !== undefined;
  const enablesInCommitTimestamps =
    hasInCommitTimestamps && !creates && head.metadata.inCommitTimestampsFrom === undefined;
  const previous = enablesInCommitTimestamps ? Math.max(head.timestamp, head.fingerprint!.modifiedAt) : head.timestamp;
  const timestamp = hasInCommitTimestamps && !creates ? Math.max(now, previous + 1) : now;
  const commitInfo = {
    inCommitTimestamp: hasInCommitTimestamps ? timestamp : undefined,
    timestamp,
    txnId: change.id,
    readVersion: creates ? undefined : head.version,
    ...parts.info,
  };
  // A commit may name each application only once.
  const appVersions = new Map(change.appVersions.map((app) => [app.appId, app.version]));
  const { adds, domain } = assignRowIds(metadata, head, parts.adds);
  const metaData = withHighWaterMarks(metadata, change.highWaterMarks);
  const domains = [...changedDomains(base).filter((it) => it.domain !== domain?.domain), ...(domain ? [domain] : [])];
  const redefines = creates || base !== original || metaData !== metadata.metaData;
  return withCommitInfo(commitInfo, [
    creates || metadata.protocol !== original.metadata.protocol ? actionLine("protocol", metadata.protocol) : "",
    redefines ? actionLine("metaData", metaDataOf({ ...metadata, metaData }, head, timestamp)) : "",
    ...domains.map((record) => actionLine("domainMetadata", record)),
    ...Array.from(appVersions, ([appId, version]) => actionLine("txn", { appId, version, lastUpdated: now })),
    ...removalsOf(change, now).map((record) => actionLine("remove", record)),
    ...adds.map((record) => actionLine("add", record)),
    ...parts.changeFiles.map((record) => actionLine("cdc", record)),
  ]);
}

/** The domains that a draft starts with, or that an alteration has set. */
function changedDomains({ version, header, original }: DeltaSnapshot): RecordOf<"domainMetadata">[] {
  return [...header.domains.values()].filter((it) => version < 0 || it !== original.header.domains.get(it.domain));
}

/** The text of a commit, led by a `commitInfo` that counts its lines so that a reader can tell if some are lost. */
export function withCommitInfo(info: object, lines: readonly string[]): string {
  const count = lines.filter((line) => line !== "").length;
  return actionLine("commitInfo", { ...info, [ACTION_COUNT]: count }) + lines.join("");
}

/**
 * The `metaData` action, with every field that the protocol requires. The properties that record when in-commit
 * timestamps were enabled are derived from the log, so a user's edit cannot change them.
 */
function metaDataOf(metadata: Metadata, head: DeltaSnapshot, timestamp: number): object {
  const { format, partitionColumns, configuration } = metadata.metaData;
  const entries = Object.entries(configuration ?? {}).filter(([key]) => !key.startsWith(ENABLEMENT_PREFIX));
  if (metadata.inCommitTimestampsFrom !== undefined && head.version >= 0) {
    const since = {
      [`${ENABLEMENT_PREFIX}Version`]: String(head.version + 1),
      [`${ENABLEMENT_PREFIX}Timestamp`]: String(timestamp),
    };
    const source = head.metadata.inCommitTimestampsFrom === undefined ? since : head.configuration.properties;
    entries.push(...Object.entries(source).filter(([key]) => key.startsWith(ENABLEMENT_PREFIX)));
  }
  if (dropsReaderFeature(head.metadata, metadata)) entries.push([PROTECTED_BEFORE, String(head.version + 1)]);
  return {
    ...metadata.metaData,
    format: { provider: format?.provider ?? "parquet", options: format?.options ?? {} },
    partitionColumns: partitionColumns ?? [],
    configuration: Object.fromEntries(entries),
  };
}
