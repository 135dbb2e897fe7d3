// Writes a version checksum, `N.crc`, after commit N.
//
// Invariant: other engines trust a checksum, so one is written only where the totals are known exactly. They are carried
// from version to version, and never cost a listing of the files. Where they are unknown there is no checksum, until a
// scan or a checkpoint has counted the files.
//
// Race: the file is written while the commit is being confirmed, which saves a round trip. If the commit turns out to
// have taken a name that cleanup had freed, the checksum is deleted again.
//
// Specification: "Version Checksum File".

import { toUtf8 } from "../../../util/bytes.js";
import { warnOf } from "../../../util/events/warnings.js";
import { stringifyJson } from "../../codecs/json.js";
import { checksumLocation } from "../log/log.js";
import type { DeltaSnapshot } from "../snapshot/snapshot.js";

/** The most transactions or domains that a checksum lists. The lists are optional, and long ones slow every commit. */
const MAX_LISTED = 100;

/** Returns whether a write was attempted. It never throws, because the commit is valid without its checksum. */
export async function writeChecksum(state: DeltaSnapshot): Promise<boolean> {
  const { log, version, totals, commitId, header, metadata, configuration } = state;
  // In a catalog-managed table, the catalog decides which other files the log may have, so no checksum is written.
  if (!totals || commitId === undefined || log.ratified) return false;
  const listed = <T>(items: readonly T[]) => (items.length <= MAX_LISTED ? items : undefined);
  // With a retention, which transactions are live depends on the reader's clock.
  const mayExpire = "delta.setTransactionRetentionDuration" in configuration.properties;
  const checksum = {
    txnId: commitId,
    tableSizeBytes: totals.bytes,
    numFiles: totals.files,
    numMetadata: 1,
    numProtocol: 1,
    inCommitTimestampOpt: metadata.inCommitTimestampsFrom === undefined ? undefined : state.timestamp,
    setTransactions: mayExpire ? undefined : listed([...header.txns.values()]),
    domainMetadata: listed([...header.domains.values()].filter(({ removed }) => !removed)),
    metadata: metadata.metaData,
    protocol: metadata.protocol,
  };
  // Only the writer of commit N writes this file, so a plain put replaces nothing.
  await log.store
    .put(checksumLocation(log, version), toUtf8(`${stringifyJson(checksum)}\n`), { hint: true })
    .catch(warnOf(log.emit, "CHECKSUM_NOT_WRITTEN", log.root));
  return true;
}

export async function deleteChecksum({ log, version }: DeltaSnapshot): Promise<void> {
  await log.store.delete(checksumLocation(log, version)).catch(warnOf(log.emit, "ORPHAN_NOT_DELETED", log.root));
}
