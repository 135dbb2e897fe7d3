// Planning a query takes longer than reading a small file. So files that have the same layout are read as a group, in
// one scan. In a group, the lowest 16 bits of a row's fingerprint hold the index of the row's file.
import type { Session } from "../../duckdb/engine.js";
import type { GroupMember, InputFile } from "./file-bytes.js";
import type { FileReader } from "./file-reader.js";

const INDEXES = 2 ** 16;
/** This limits the text of a query, which lists the path of each file and the values of its `key=value` folders. */
export const MAX_GROUP_FILES = 2 ** 11;

export function pathsOf({ path, group }: InputFile): string[] {
  return group?.map((member) => member.path) ?? [path];
}

/** An `InputFile` that represents a group of files with the same layout as `file`. It has the name of the first. */
export function asGroup<File extends InputFile>(file: File, group: readonly GroupMember[]): File {
  return { ...file, name: group[0]!.name, path: group[0]!.path, group };
}

/** SQL for a row's fingerprint, given SQL for a hash of the row. */
export function hashFingerprint({ group }: InputFile, hash: string): string {
  return group ? `${hash} // ${INDEXES} * ${INDEXES} + file_index` : hash;
}

/** As `hashFingerprint`, for a row of a group that has a number. */
export const numberFingerprint = (row: string): string => `CAST(${row} AS UBIGINT) * ${INDEXES} + file_index`;
export const numberIn = (fingerprint: string): bigint => BigInt(fingerprint) / BigInt(INDEXES);

/** SQL for the index of a row's file in its group. */
export const memberIndex = (fingerprint: string): string => `CAST(${fingerprint} % ${INDEXES} AS INTEGER)`;

/**
 * Finds the first row that has this fingerprint. It gives the name of the row's file, and its place, such as "Line 7".
 */
export async function findRow(
  session: Session,
  reader: FileReader,
  fingerprint: string,
): Promise<{ where: string; name: string }> {
  const { group, name } = reader.file;
  if (!group) return { where: await reader.locate!(session, fingerprint), name };
  const index = BigInt(fingerprint) % BigInt(INDEXES);
  const member = reader.forGroup!([group[Number(index)]!]);
  return { where: await member.locate!(session, String(BigInt(fingerprint) - index)), name: member.file.name };
}
