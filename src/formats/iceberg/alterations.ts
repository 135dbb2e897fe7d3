import { z } from "zod";
import type { Commit } from "../format.js";
import type { TableMetadata } from "./metadata.js";
import { ALTERATIONS } from "./settings.js";

/** A commit that redefined or restored the table, or edited a ref. It has no snapshot to record its id in, so a property lists the latest. */
export type Alteration = Pick<Commit, "version" | "snapshotId" | "timestamp"> & {
  readonly id: string;
  /** Absent for a redefinition. */
  readonly operation?: "restore" | "refs";
};

const KEPT = 8;

const alterations = z.array(
  z.object({
    id: z.string(),
    version: z.int(),
    snapshotId: z.coerce.bigint().optional(),
    timestamp: z.int(),
    operation: z.enum(["restore", "refs"]).optional(),
  }),
);

/** Oldest first. A property that someone has spoilt lists none, and the next alteration replaces it. */
export function alterationsOf({ properties }: TableMetadata): Alteration[] {
  try {
    return alterations.parse(JSON.parse(properties[ALTERATIONS] ?? "[]"));
  } catch {
    return [];
  }
}

/** The property's value after one more. */
export function withAlteration(metadata: TableMetadata, alteration: Alteration): string {
  const kept = [...alterationsOf(metadata), alteration].slice(-KEPT);
  return JSON.stringify(kept.map((item) => ({ ...item, snapshotId: item.snapshotId?.toString() })));
}

/** Undefined if some may have dropped off the list. */
export function alterationsBetween(before: TableMetadata, after: TableMetadata): Alteration[] | undefined {
  if (before.properties[ALTERATIONS] === after.properties[ALTERATIONS]) return [];
  const known = new Set(alterationsOf(before).map(({ id }) => id));
  const fresh = alterationsOf(after).filter(({ id }) => !known.has(id));
  return fresh.length < KEPT ? fresh : undefined;
}
