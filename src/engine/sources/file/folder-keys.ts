import { HIVE_NULL } from "../../../model/table/partitioning.js";
import { InputError, quoted } from "../../../util/errors.js";
import { formatType, isBytes, isPrimitive, type Field, type Schema, type Type } from "../../../model/types/types.js";
import { parseValue } from "../../../model/values/value-text.js";
import type { Value } from "../../../model/types/values.js";
import { matchField } from "../../sql/conform.js";

// Hive, Spark and pyarrow leave a partition column out of their files, and put its value in the name of a folder.

/** A folder named `key=value` that a file is in. */
export interface FolderKey {
  /** The folder's whole name, with its percent-escapes. */
  readonly folder: string;
  readonly name: string;
  /**
   * Whether every path that the user gave lies inside this folder. Such a folder fills a column that the table already
   * has, but never adds a column.
   */
  readonly isShared: boolean;
}

/**
 * The `key=value` folders of each file, outermost first. `files` has, for each file, the names of the folders in its
 * absolute path. `named` has the same for the paths that the user gave. A key is shared if its folder contains all of
 * `named`.
 */
export function folderKeys(files: readonly (readonly string[])[], named = files): FolderKey[][] {
  const [first = []] = named;
  const parting = first.findIndex((folder, depth) => named.some((folders) => folders[depth] !== folder));
  const sharedDepth = parting < 0 ? first.length : parting;
  return files.map((folders) =>
    folders.flatMap((folder, depth) => {
      const name = folder.slice(0, Math.max(folder.indexOf("="), 0));
      return name.trim() === "" ? [] : { folder, name: decodeEscapes(name) ?? name, isShared: depth < sharedDepth };
    }),
  );
}

/** The text after the equals sign, or null where it is Hive's word for null. */
export function folderValue({ folder }: FolderKey): string | null {
  const escaped = folder.slice(folder.indexOf("=") + 1);
  if (escaped === HIVE_NULL) return null;
  const text = decodeEscapes(escaped);
  if (text !== undefined) return text;
  throw new InputError(`The percent-escapes in the name of the folder ${quoted(folder)} are not UTF-8. Rename it.`);
}

/** The folder's value in a column of this type, or undefined if the type cannot hold it exactly. */
export function folderDatum(key: FolderKey, type: Type): Value | null | undefined {
  const text = folderValue(key);
  if (text === null || (text === "" && type.kind !== "string")) return null;
  // Writers disagree on how a folder's name spells bytes: as they are, in hexadecimal or in Base64.
  return isPrimitive(type) && !isBytes(type) ? parseValue(type, text) : undefined;
}

export function folderMisfit({ folder }: FolderKey, type: Type): string {
  return `the value of the folder ${quoted(folder)} does not fit ${formatType(type)}.`;
}

/** The table's columns that a file's folders fill. A column that the file itself holds is read from the file. */
export function folderColumns(
  file: string,
  keys: readonly FolderKey[],
  schema: Schema,
  held: ReadonlySet<Field | undefined>,
): Map<Field, FolderKey> {
  const columns = new Map<Field, FolderKey>();
  for (const key of keys) {
    const field = matchField(schema, key.name);
    if (!field && !key.isShared) {
      throw new InputError(
        `The folder ${quoted(key.folder)} gives ${file} the column ${quoted(key.name)}, which the table lacks. ` +
          "Add it with the option mergeSchema (--merge-schema), or load one folder at a time to leave it out.",
        { column: key.name },
      );
    }
    if (!field || held.has(field)) continue;
    const outer = columns.get(field);
    if (outer && folderValue(outer) !== folderValue(key)) {
      const folders = `${quoted(outer.folder)} and ${quoted(key.folder)}`;
      throw new InputError(`The folders ${folders} give ${file} two values for the column ${quoted(field.name)}.`, {
        column: field.name,
      });
    }
    columns.set(field, key);
  }
  return columns;
}

/** A percent sign that starts no escape stands for itself. Undefined if the escapes are not UTF-8. */
function decodeEscapes(text: string): string | undefined {
  try {
    return text.replace(/(?:%[\da-f]{2})+/gi, (escapes) => decodeURIComponent(escapes));
  } catch {
    return undefined;
  }
}
