import { z } from "zod";
import { id, type TableMetadata } from "./metadata.js";

const KEYS = ["statistics", "partition-statistics"] as const;

const files = z.array(z.looseObject({ "snapshot-id": id, "statistics-path": z.string() })).nullish();

/** The statistics that other engines have computed, each for one snapshot. It throws a `ZodError` on a wrong entry. */
export function statisticsFiles(metadata: TableMetadata): { snapshotId: bigint; path: string }[] {
  return KEYS.flatMap((key) => files.parse(metadata[key]) ?? []).map((file) => ({
    snapshotId: file["snapshot-id"],
    path: file["statistics-path"],
  }));
}

/** The lists without the entries of some snapshots. */
export function statisticsWithout(metadata: TableMetadata, ids: ReadonlySet<bigint>): Partial<TableMetadata> {
  return Object.fromEntries(
    KEYS.map((key) => [key, files.parse(metadata[key])?.filter((file) => !ids.has(file["snapshot-id"]))]),
  );
}
