// Planning a query takes longer than reading a small file. So files that have the same layout are read as a group, by one
// scan. The last 16 bits of a row's fingerprint are then the index of its file in the group.
import type { Session } from "../../duckdb/engine.js";
import type { GroupMember, InputFile } from "./file-bytes.js";
import type { FileReader } from "./file-reader.js";

const INDEXES = 2 ** 16;
/** A query holds a list of its group's paths, and one of the values of each of their folders. */
export const MAX_GROUP_FILES = 2 ** 11;

export function pathsOf({ path, group }: InputFile): string[] {
  return group?.map((member) => member.path) ?? [path];
}

/** A file that stands for these, which have its layout. It is named after the first. */
export function asGroup<File extends InputFile>(file: File, group: readonly GroupMember[]): File {
  return { ...file, name: group[0]!.name, path: group[0]!.path, group };
}

/** SQL for a row's fingerprint, in a scan of the file, from SQL for a hash of the row. */
export function hashFingerprint({ group }: InputFile, hash: string): string {
  return group ? `${hash} // ${INDEXES} * ${INDEXES} + file_index` : hash;
}

/** As `hashFingerprint`, for a row of a group that has a number. */
export const numberFingerprint = (row: string): string => `CAST(${row} AS UBIGINT) * ${INDEXES} + file_index`;
export const numberIn = (fingerprint: string): bigint => BigInt(fingerprint) / BigInt(INDEXES);

/** SQL for the index of a row's file in its group. */
export const memberIndex = (fingerprint: string): string => `CAST(${fingerprint} % ${INDEXES} AS INTEGER)`;

/** The file of the first row with this fingerprint, and words such as "Line 7". */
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
