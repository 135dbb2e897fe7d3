import { nameOf } from "../../storage/location.js";
import { unlessCorrupt } from "../audit.js";
import type { MetadataVersion } from "./catalog.js";
import { damaged } from "./damage.js";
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

/** Sequence numbers only grow, so a version with a lower one than its predecessor is an older file in its place. */
export async function checkSuccession(folder: MetadataFolder, { location, metadata }: MetadataVersion): Promise<void> {
  const number = versionNumber(nameOf(location));
  const [name] = number === undefined ? [] : await folder.namesOf(number - 1);
  const previous = name === undefined ? undefined : (await readIfSound(folder, name))?.metadata;
  if (!previous || previous["table-uuid"] !== metadata["table-uuid"]) return;
  if (previous["last-sequence-number"] <= metadata["last-sequence-number"]) return;
  throw damaged(location, `its last-sequence-number is below that of ${name}, so an older file has replaced it`);
}

function readIfSound(folder: MetadataFolder, name: string): Promise<MetadataFile | undefined> {
  return unlessCorrupt(
    () => folder.read(name),
    () => undefined,
  );
}
