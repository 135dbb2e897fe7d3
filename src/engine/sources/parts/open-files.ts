import type { Schema } from "../../../model/types/types.js";
import { CsvReader } from "../csv/csv-reader.js";
import { localFile, nameOfStream, type GroupMember } from "../file/file-bytes.js";
import { MAX_GROUP_FILES } from "../file/file-groups.js";
import type { ReadOptions } from "../file/file-options.js";
import { withFilePlace, type FileReader } from "../file/file-reader.js";
import type { FolderKey } from "../file/folder-keys.js";
import { ParquetReader } from "../file/parquet-reader.js";
import type { SourceFile } from "../file/source-files.js";
import { JsonReader } from "../json/json-reader.js";
import type { BadRows } from "../rejects/bad-rows.js";
import { WorkbookReader } from "../workbook/workbook-reader.js";
import type { LocalCopies } from "./local-copies.js";
import { isRemote } from "./remote-bytes.js";

const READERS = {
  parquet: ParquetReader,
  csv: CsvReader,
  tsv: CsvReader,
  json: JsonReader,
  jsonl: JsonReader,
  xlsx: WorkbookReader,
};

/** A few files gain nothing from being read as a group, and neither does a large one. */
const [FEW_FILES, LARGE_BYTES] = [16, 2 ** 22];

export type Input = SourceFile | AsyncIterable<Uint8Array>;

/** A reader, and the keys of its file. Those of a group are in its members. */
export interface Opened {
  readonly reader: FileReader;
  readonly keys: readonly FolderKey[];
}

export interface OpenContext {
  readonly options: ReadOptions;
  readonly copies: LocalCopies;
  /** The table's columns, which help to find a header. There are none while types are being inferred. */
  readonly schema: Schema;
  readonly badRows: BadRows | undefined;
}

/**
 * Opens whole files. Files with the same layout share a reader, except when bad rows are set aside, because those are
 * tracked for each file.
 */
export async function openFiles(inputs: readonly Input[], opening: OpenContext): Promise<Opened[]> {
  const { options, copies, schema, badRows } = opening;
  const downloads = (await copies.download(inputs.filter(isRemote))).reverse();
  const mayGroup = inputs.length > FEW_FILES && !badRows;
  const groups: (Opened & { readonly members: GroupMember[] })[] = [];
  const openGroups = new Map<string, GroupMember[]>();
  for (const [part, input] of inputs.entries()) {
    const { name, location, keys, info } =
      Symbol.asyncIterator in input ? { name: nameOfStream(input), location: input, keys: [], info: undefined } : input;
    try {
      const file = await localFile(isRemote(input) ? downloads.pop()! : location, options, copies, name);
      const reader: FileReader = new READERS[file.format](file, options, badRows && { badRows, part });
      const layout =
        mayGroup && (info?.size ?? 0) <= LARGE_BYTES ? await reader.layout?.(schema, copies.host) : undefined;
      const groupKey = JSON.stringify([layout, keys.map((key) => [key.name, key.isShared])]);
      const member = { name, path: reader.file.path, keys };
      const members = layout === undefined ? undefined : openGroups.get(groupKey);
      if (members && members.length < MAX_GROUP_FILES) members.push(member);
      else {
        groups.push({ reader, keys, members: [member] });
        openGroups.set(groupKey, groups.at(-1)!.members);
      }
    } catch (error) {
      throw withFilePlace(error, name);
    }
  }
  return groups.map(({ reader, keys, members }) => ({
    reader: members.length > 1 ? reader.forGroup!(members) : reader,
    keys,
  }));
}
