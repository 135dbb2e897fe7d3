import { InputError, type At, type Snapshot } from "../../index.js";
import type { Version } from "../shared/protocol.js";
import type { Asked } from "./tables.js";

/** A version's number, a snapshot id, a time, or a tag or branch. With none, the newest version. */
export function atOf(text: string | undefined): At {
  if (text === undefined) return {};
  // Snapshot ids are random 63-bit numbers, and no table has a million million versions.
  if (/^\d{1,12}$/.test(text)) return { version: Number(text) };
  if (/^-?\d+$/.test(text)) return { snapshotId: text };
  return /^\d{4}-\d\d-\d\d($|[T ])/.test(text) ? { timestamp: text } : { ref: text };
}

export function versionOf({
  version,
  snapshotId,
  timestamp,
}: Pick<Snapshot, "version" | "timestamp"> & { readonly snapshotId?: bigint | undefined }): Version {
  return { version, at: String(snapshotId ?? version), time: timestamp.getTime() };
}

/** The version that a parameter names. */
export async function snapshotFor(asked: Asked, parameter = "at"): Promise<Snapshot> {
  return (await asked.table()).snapshot({ ...atOf(asked.get(parameter)), signal: asked.signal });
}

/** A parameter that is a count. */
export function countFor({ get }: Asked, parameter: string, otherwise: number, most: number): number {
  const count = Number(get(parameter) ?? otherwise);
  if (Number.isInteger(count) && count >= 0 && count <= most) return count;
  throw new InputError(`The ${parameter} must be a whole number from 0 to ${most.toLocaleString("en")}.`);
}
