import { InputError, UnsupportedError, type At, type Snapshot, type Table } from "../../index.js";
import type { Ref, Version } from "../shared/protocol.js";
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

/** Delta has none. */
export async function refsOf(table: Table, signal: AbortSignal): Promise<Ref[]> {
  const refs = await table.refs({ signal }).catch((error: unknown) => {
    if (error instanceof UnsupportedError) return [];
    throw error;
  });
  return refs.map(({ name, type, snapshotId }) => ({ name, type, at: String(snapshotId) }));
}

/** What a parameter names. Tags are often named after a year or a day, so a tag or branch comes first. */
export async function atFor(asked: Asked, parameter: string): Promise<At> {
  const text = asked.get(parameter);
  if (text === undefined) return {};
  const refs = await refsOf(await asked.table(), asked.signal);
  return refs.some(({ name }) => name === text) ? { ref: text } : atOf(text);
}

/** The version that a parameter names. */
export async function snapshotFor(asked: Asked, parameter = "at"): Promise<Snapshot> {
  return (await asked.table()).snapshot({ ...(await atFor(asked, parameter)), signal: asked.signal });
}

/** A parameter that is a count. */
export function countFor({ get }: Asked, parameter: string, otherwise: number, most: number): number {
  const count = Number(get(parameter) ?? otherwise);
  if (Number.isInteger(count) && count >= 0 && count <= most) return count;
  throw new InputError(`The ${parameter} must be a whole number from 0 to ${most.toLocaleString("en")}.`);
}
