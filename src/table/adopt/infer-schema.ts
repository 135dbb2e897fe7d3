import type { StoredColumn } from "../../engine/parquet/footer/column-tree.js";
import { folderValue } from "../../engine/sources/file/folder-keys.js";
import { inferredTypeOf } from "../../engine/sources/file/folder-reader.js";
import { mergeTypes, typeOf, type InferredType } from "../../engine/sources/infer/inferred-type.js";
import { checkNames, newField } from "../../model/schema/schema-spec.js";
import { findField } from "../../model/types/schema.js";
import { childrenOf, formatType, mapChildren, type Field, type Schema, type Type } from "../../model/types/types.js";
import { InputError, quoted } from "../../util/errors.js";
import { byColumns, refusal, type ForeignFile } from "./footers.js";
import { isPromoted, storedType, type Rules } from "./stored-types.js";

/** A column with the type that holds it in all the files so far, and the first file that has it. */
interface Merged {
  readonly name: string;
  readonly origin: ForeignFile;
  readonly id: number | undefined;
  type: Type;
  readonly children: Map<string, Merged>;
}

/**
 * The schema has the columns of all the files, and then those that folder names give. `partitionBy` names the latter.
 */
export function inferSchema(
  files: readonly ForeignFile[],
  partitionSchema: Schema | undefined,
  rules: Rules,
): { schema: Schema; partitionBy: string[] } {
  const merged = new Map<string, Merged>();
  for (const [file] of byColumns(files)) mergeColumns(merged, file!.columns, "struct", file!, "", rules);
  const inFolders = folderFields(files, partitionSchema);
  for (const { name, type } of inFolders) {
    const key = name.toLowerCase();
    if (!merged.has(key)) merged.set(key, { name, type, origin: files[0]!, id: undefined, children: new Map() });
  }
  return {
    schema: numbered([...merged.values()], rules),
    partitionBy: inFolders.map(({ name }) => merged.get(name.toLowerCase())!.name),
  };
}

function mergeColumns(
  merged: Map<string, Merged>,
  columns: readonly StoredColumn[],
  parent: StoredColumn["kind"],
  file: ForeignFile,
  prefix: string,
  rules: Rules,
): void {
  if (parent === "struct")
    checkNames(
      columns.map(({ name }) => newField(name, { kind: "void" })),
      file.name,
    );
  columns.forEach((column, index) => {
    const { name, id, kind, children } = column;
    const [key, type] = [parent === "struct" ? name.toLowerCase() : String(index), storedType(column, rules)];
    const known = merged.get(key) ?? merged.set(key, { name, origin: file, id, type, children: new Map() }).get(key)!;
    if (parent === "struct" && known.name !== name) {
      const reason = `${known.origin.name} spells it ${quoted(known.name)}, and some readers would find only one`;
      throw refusal(file, prefix + name, reason);
    }
    const isSame = column.leaf ? formatType(type) === formatType(known.type) : type.kind === known.type.kind;
    if (isPromoted(known.type, type, rules)) known.type = type;
    else if (!isSame && !isPromoted(type, known.type, rules)) {
      const reason = `it is ${formatType(type)} here, and ${formatType(known.type)} in ${known.origin.name}`;
      throw refusal(file, prefix + name, reason);
    }
    mergeColumns(known.children, children, kind, file, `${prefix}${name}.`, rules);
  });
}

/**
 * Gives the fields their ids. If the format's readers match by id, a field keeps the id that it has in the files. Any
 * other field gets the next free id.
 */
function numbered(columns: readonly Merged[], { usesFieldIds }: Rules): Field[] {
  const owners = new Map<number, Merged>();
  const claim = (column: Merged): void => {
    if (usesFieldIds && (column.id ?? 0) > 0 && !owners.has(column.id!)) owners.set(column.id!, column);
    column.children.forEach(claim);
  };
  columns.forEach(claim);
  let last = [...owners.keys()].reduce((a, b) => Math.max(a, b), 0);
  const toFields = (siblings: readonly Merged[]): Field[] =>
    siblings
      .map((column) => ({ column, id: owners.get(column.id ?? 0) === column ? column.id! : ++last }))
      .map(({ column: { name, type, children }, id }) => {
        const inner = toFields([...children.values()]);
        const withChild = (child: Field): Field => {
          const { id, type: childType } = inner[childrenOf(type).indexOf(child)]!;
          return { ...child, id, type: childType };
        };
        return {
          ...newField(name, type.kind === "struct" ? { ...type, fields: inner } : mapChildren(type, withChild)),
          id,
        };
      });
  return toFields(columns);
}

/** The columns of the `key=value` folders, with the types that were given, or else that a load would choose. */
function folderFields(files: readonly ForeignFile[], given: Schema | undefined): Field[] {
  const found = new Map<string, { name: string; inferred: InferredType }>();
  const seen = new Set<string>();
  for (const key of files.flatMap(({ keys }) => keys)) {
    if (key.isShared || seen.has(key.folder)) continue;
    seen.add(key.folder);
    const { name = key.name.trim(), inferred = { kinds: [] } } = found.get(key.name.trim().toLowerCase()) ?? {};
    found.set(name.toLowerCase(), { name, inferred: mergeTypes(inferred, inferredTypeOf(folderValue(key))) });
  }
  const extra = given?.find(({ name }) => !found.has(name.toLowerCase()));
  if (extra) {
    const names = [...found.values()].map(({ name }) => name).join(", ") || "none";
    const message = `No folder is named after the partition column ${quoted(extra.name)}. The folders' columns are: ${names}.`;
    throw new InputError(message, { column: extra.name });
  }
  return Array.from(found.values(), ({ name, inferred }) =>
    newField(name, (given && findField(given, name)?.type) ?? typeOf(inferred)),
  );
}
