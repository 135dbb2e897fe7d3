import { nameOf } from "../../../storage/location.js";
import { unlessCorrupt } from "../../check.js";
import type { MetadataVersion } from "./table-operations.js";
import { corrupt } from "../util/errors.js";
import { catalogNumber, versionNumber, type MetadataFile, type MetadataFolder } from "./metadata-folder.js";

/** The newest metadata file that can be parsed. */
export async function lastReadable(folder: MetadataFolder): Promise<MetadataFile | undefined> {
  const numberOf = (name: string): number => versionNumber(name) ?? catalogNumber(name) ?? -1;
  for (const name of (await folder.list()).sort((a, b) => numberOf(b) - numberOf(a))) {
    const file = await readIfSound(folder, name);
    if (file) return file;
  }
  return undefined;
}

/**
 * Throws if this version's file has been overwritten by a copy of an older one. Sequence numbers only grow, so such a
 * copy has a lower one than the previous file. That alone is no proof, because a slow writer can reuse the previous
 * file's name after cleanup. So this file's metadata log must also show that it was written under another version
 * number.
 */
export async function checkSuccession(folder: MetadataFolder, { location, metadata }: MetadataVersion): Promise<void> {
  const number = versionNumber(nameOf(location));
  const parent = metadata["metadata-log"].at(-1)?.["metadata-file"];
  if (number === undefined || (parent !== undefined && versionNumber(nameOf(parent)) === number - 1)) return;
  // An empty metadata log suggests a copy of v1, but is no proof, because other engines may empty a later version's
  // log.
  if (parent === undefined && (await folder.namesOf(1)).length === 0) return;
  const [name] = await folder.namesOf(number - 1);
  const previous = name === undefined ? undefined : (await readIfSound(folder, name))?.metadata;
  if (!previous || previous["table-uuid"] !== metadata["table-uuid"]) return;
  if (previous["last-sequence-number"] <= metadata["last-sequence-number"]) return;
  throw corrupt(location, `its last-sequence-number is below that of ${name}, so an older file has replaced it`);
}

function readIfSound(folder: MetadataFolder, name: string): Promise<MetadataFile | undefined> {
  return unlessCorrupt(
    () => folder.read(name),
    () => undefined,
  );
}
