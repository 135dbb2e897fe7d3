import { nameOf } from "../../../storage/location.js";
import { ignoreCorruption } from "../../check.js";
import { stringifyJson } from "../../codecs/json.js";
import type { TableMetadata } from "../metadata/metadata.js";
import type { MetadataVersion } from "./table-operations.js";
import { corrupt } from "../util/errors.js";
import { catalogNumber, versionNumber, type MetadataFile, type MetadataFolder } from "./metadata-folder.js";

/** The newest metadata file that can be parsed, and is not a copy of an older one. */
export async function lastReadable(folder: MetadataFolder): Promise<MetadataFile | undefined> {
  const numberOf = (name: string): number => versionNumber(name) ?? catalogNumber(name) ?? -1;
  for (const name of (await folder.list()).sort((a, b) => numberOf(b) - numberOf(a))) {
    const file = await folder.read(name).catch(ignoreCorruption);
    if (file && !(await copyError(folder, file))) return file;
  }
  return undefined;
}

/**
 * The error to throw if a copy of an older metadata file has overwritten this version's. The last entry of the metadata
 * log shows which version a file was written as, so a sound table needs no request. That entry alone is no proof,
 * because a person or a tool may have made the version by editing an older one.
 */
export async function copyError(
  folder: MetadataFolder,
  { location, metadata }: MetadataVersion,
): Promise<Error | undefined> {
  const number = versionNumber(nameOf(location)) ?? 0;
  const parent = metadata["metadata-log"].at(-1)?.["metadata-file"];
  const writtenAs = parent === undefined ? 1 : (versionNumber(nameOf(parent)) ?? number) + 1;
  if (writtenAs >= number) return undefined;
  const read = async (version: number): Promise<TableMetadata | undefined> => {
    const [name] = await folder.namesOf(version);
    return name === undefined ? undefined : (await folder.read(name).catch(ignoreCorruption))?.metadata;
  };
  const original = await read(writtenAs);
  // If cleanup has deleted the original, the sign of a copy is that its sequence number is below the previous file's.
  const previous = original || parent === undefined ? undefined : await read(number - 1);
  const isCopy = original
    ? stringifyJson(original) === stringifyJson(metadata)
    : (previous?.["last-sequence-number"] ?? 0) > metadata["last-sequence-number"];
  return isCopy ? corrupt(location, `it has been replaced by a copy of v${writtenAs}`) : undefined;
}
