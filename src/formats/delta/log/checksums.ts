// Spark writes a version checksum, `N.crc`, after each commit. Its totals show a change to any log file up to that
// version. See "Version Checksum File" in the Delta protocol.

import { z } from "zod";
import { checksumLocation, type Log } from "./log.js";
import { warnOf } from "../../../util/warnings.js";

/** The totals that result from replaying the log up to a version. */
export interface Totals {
  readonly files: number;
  /** Absent when some files were counted without being decoded. */
  readonly bytes?: number;
  readonly tableId: string | undefined;
}

const CHECKSUM = z.object({
  numFiles: z.number().optional().catch(undefined),
  tableSizeBytes: z.number().optional().catch(undefined),
  metadata: z.object({ id: z.string() }).optional().catch(undefined),
});

export type Checksum = z.infer<typeof CHECKSUM> & { readonly location: string };

/** A checksum file can list every file of its version. One that is longer than this is ignored. */
const MAX_CHECKSUM_BYTES = 2 ** 26;

/** Undefined if the file is missing or is not a JSON object. Checksum files are optional, so neither is corruption. */
export async function readChecksum(log: Log, version: number): Promise<Checksum | undefined> {
  const location = checksumLocation(log, version);
  const bytes = await log.store.read(location, { offset: 0, length: MAX_CHECKSUM_BYTES });
  try {
    return bytes && { ...CHECKSUM.parse(JSON.parse(new TextDecoder().decode(bytes))), location };
  } catch (error) {
    return warnOf(log.emit, "METADATA_IGNORED", log.root)(error);
  }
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
