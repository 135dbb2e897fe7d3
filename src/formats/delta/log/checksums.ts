// Reads version checksums. `N.crc` repeats the non-file actions of version N, and the totals of its files, which show a
// change to any log file up to that version.
//
// Specification: "Version Checksum File".

import { z } from "zod";
import { fromUtf8 } from "../../../util/bytes.js";
import { warnOf } from "../../../util/events/warnings.js";
import { parseJson } from "../../codecs/json.js";
import { isCount, toAction, type Action } from "./actions.js";
import { checksumLocation, type Log } from "./log.js";

/** The number of some data files, and their size. */
export interface FileTotals {
  readonly files: number;
  readonly bytes: number;
}

/** The totals that result from replaying the log up to a version. */
export interface Totals {
  readonly files: number;
  /** Absent when some files were counted without being decoded. */
  readonly bytes?: number;
  readonly tableId: string | undefined;
}

const optional = <T extends z.ZodType>(shape: T) => shape.optional().catch(undefined);

const CHECKSUM = z.object({
  txnId: optional(z.string()),
  numFiles: optional(z.number()),
  tableSizeBytes: optional(z.number()),
  metadata: optional(z.looseObject({ id: z.string() })),
  protocol: optional(z.looseObject({})),
  setTransactions: optional(z.array(z.looseObject({}))),
  domainMetadata: optional(z.array(z.looseObject({}))),
});

export type Checksum = z.infer<typeof CHECKSUM> & { readonly location: string };

/** A checksum file can list every file of its version. One that is longer than this is ignored. */
const MAX_CHECKSUM_BYTES = 2 ** 26;

/** Undefined if the file is missing or is not a JSON object. Checksum files are optional, so neither is corruption. */
export async function readChecksum(log: Log, version: number): Promise<Checksum | undefined> {
  const location = checksumLocation(log, version);
  const bytes = await log.store.read(location, { offset: 0, length: MAX_CHECKSUM_BYTES });
  try {
    return bytes && { ...CHECKSUM.parse(parseJson(fromUtf8(bytes), location)), location };
  } catch (error) {
    return warnOf(log.emit, "METADATA_IGNORED", log.root)(error);
  }
}

/**
 * The totals in a checksum, if it has the commit's id. Any other may be left from an earlier commit of that version.
 */
export function totalsIn(checksum: Checksum | undefined, commitId: string | undefined): FileTotals | undefined {
  const { txnId, numFiles: files, tableSizeBytes: bytes } = checksum ?? {};
  return txnId !== undefined && txnId === commitId && isCount(files) && isCount(bytes) ? { files, bytes } : undefined;
}

/** Undefined if the checksum leaves out a kind of action, as it may, or has one that is malformed. */
export function nonFileActionsIn(log: Log, checksum: Checksum): Action[] | undefined {
  const { location, protocol, metadata, setTransactions, domainMetadata } = checksum;
  if (!protocol || !metadata || !setTransactions || !domainMetadata) return undefined;
  const kinds = { protocol: [protocol], metaData: [metadata], txn: setTransactions, domainMetadata };
  try {
    return Object.entries(kinds).flatMap(([kind, records]) =>
      records.map((record) => toAction(kind, record, log.root, location)!),
    );
  } catch (error) {
    return warnOf(log.emit, "METADATA_IGNORED", log.root)(error);
  }
}

export function sumOf(a: FileTotals | undefined, b: FileTotals | undefined): FileTotals | undefined {
  return a && b && { files: a.files + b.files, bytes: a.bytes + b.bytes };
}

/** A sentence on how the checksum and the log disagree, if they do. */
export function checksumFault(checksum: Checksum, totals: Totals): string | undefined {
  const wrong = (
    [
      ["numFiles", checksum.numFiles, totals.files],
      ["tableSizeBytes", checksum.tableSizeBytes, totals.bytes],
      ["the table id", checksum.metadata?.id, totals.tableId],
    ] as const
  ).find(([, recorded, found]) => recorded !== undefined && found !== undefined && recorded !== found);
  return wrong && `The checksum ${checksum.location} has ${wrong[0]} ${wrong[1]}, but the log comes to ${wrong[2]}.`;
}
