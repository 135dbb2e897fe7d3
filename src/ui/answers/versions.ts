import { InputError, UnsupportedError, type At, type Snapshot, type Table } from "../../index.js";
import type { Ref, Version } from "../shared/protocol.js";
import type { PageRequest } from "./tables.js";

/** A version's number, a snapshot id, a time, or a tag or branch. With none, the newest version. */
export function parseAt(text: string | undefined): At {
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

/** The table's branches and tags. A format without them gives an empty list. */
export async function refsOf(table: Table, signal: AbortSignal): Promise<Ref[]> {
  const refs = await table.refs({ signal }).catch((error: unknown) => {
    if (error instanceof UnsupportedError) return [];
    throw error;
  });
  return refs.map(({ name, type, snapshotId }) => ({ name, type, at: String(snapshotId) }));
}

/** What a parameter names. Tags are often named after a year or a day, so a tag or branch comes first. */
export async function atFor(request: PageRequest, parameter: string): Promise<At> {
  const text = request.get(parameter);
  if (text === undefined) return {};
  const refs = await refsOf(await request.table(), request.signal);
  return refs.some(({ name }) => name === text) ? { ref: text } : parseAt(text);
}

/** The version that a parameter names. */
export async function snapshotFor(request: PageRequest, parameter = "at"): Promise<Snapshot> {
  return (await request.table()).snapshot({ ...(await atFor(request, parameter)), signal: request.signal });
}

/** A parameter that is a count. */
export function countFor({ get }: PageRequest, parameter: string, otherwise: number, most: number): number {
  const count = Number(get(parameter) ?? otherwise);
  if (Number.isInteger(count) && count >= 0 && count <= most) return count;
  throw new InputError(`The ${parameter} must be a whole number from 0 to ${most.toLocaleString("en")}.`);
}
