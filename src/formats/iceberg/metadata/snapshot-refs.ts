import { InputError, quoted } from "../../../util/errors.js";
import { dottedName, fieldsById } from "../../../model/types/schema.js";
import type { RefType } from "../../refs.js";
import { findSnapshot, parentIdOf, snapshotsById } from "./snapshots.js";
import { findSchema, MAIN, type SnapshotJson, type TableMetadata } from "./metadata.js";
import { canBecome, parseSchema } from "./schema.js";

export type RefJson = NonNullable<TableMetadata["refs"]>[string] & { readonly type: RefType };

/** The main branch first, and the rest by name. */
export function refsOf(metadata: TableMetadata): Map<string, RefJson> {
  const refs = new Map<string, RefJson>();
  const order = (a: string, b: string): number => (a === MAIN || (b !== MAIN && a < b) ? -1 : 1);
  for (const [name, ref] of Object.entries(metadata.refs ?? {}).sort(([a], [b]) => order(a, b))) {
    refs.set(name, { ...ref, type: ref.type.toLowerCase() === "branch" ? "branch" : "tag" });
  }
  return refs;
}

export function requireRef(metadata: TableMetadata, name: string, type?: RefType): RefJson {
  const refs = refsOf(metadata);
  const ref = refs.get(name);
  if (!ref) {
    const names = [...refs.keys()].slice(0, 30).map(quoted).join(", ") || "none";
    throw new InputError(`There is no ${type ?? "branch or tag"} ${quoted(name)}. The refs are: ${names}.`, {
      code: "VERSION_NOT_FOUND",
    });
  }
  if (type && ref.type !== type) throw new InputError(`${quoted(name)} is a ${ref.type}, not a ${type}.`);
  return ref;
}

/** A snapshot and its ancestors, newest first, as far back as they are kept. */
export function ancestorsOf(metadata: TableMetadata, head: bigint | undefined): SnapshotJson[] {
  const byId = snapshotsById(metadata);
  const found = new Set<SnapshotJson>();
  for (let next = byId.get(head); next && !found.has(next); next = byId.get(parentIdOf(next))) found.add(next);
  return [...found];
}

export function ancestorIds(metadata: TableMetadata, head: bigint | undefined): Set<bigint> {
  return new Set(ancestorsOf(metadata, head).map((snapshot) => snapshot["snapshot-id"]));
}

/**
 * Every branch is read with the current schema, so a restore may revert that schema only if every branch's rows fit it.
 */
export function checkBranchesReadable(metadata: TableMetadata, schemaId: number): void {
  for (const [name, ref] of refsOf(metadata)) {
    if (name === MAIN || ref.type !== "branch") continue;
    const column = incompatibleColumn(metadata, findSnapshot(metadata, ref["snapshot-id"]), schemaId);
    if (column === undefined) continue;
    throw new InputError(
      `The branch ${quoted(name)} shares the table's schema, and its column ${quoted(column)} may hold values ` +
        "that the restored schema cannot. Tag the branch and drop it first.",
      { column },
    );
  }
}

/** The name of a column whose values in the snapshot may not fit the schema: too wide, or null in a required column. */
export function incompatibleColumn(
  metadata: TableMetadata,
  snapshot: SnapshotJson | undefined,
  schemaId: number,
): string | undefined {
  const written = findSchema(metadata, snapshot?.["schema-id"] ?? schemaId);
  if (!written || written["schema-id"] === schemaId) return undefined;
  const had = fieldsById(parseSchema(written.fields).schema);
  for (const [id, { field, path }] of fieldsById(parseSchema(findSchema(metadata, schemaId)!.fields).schema)) {
    const was = had.get(id)?.field;
    const parent = path.at(-2);
    const fits = was
      ? canBecome(was.type, field.type) && (was.required || !field.required)
      : !field.required || field.initialDefault !== undefined || (parent !== undefined && !had.has(parent.id));
    if (!fits) return dottedName(path);
  }
  return undefined;
}
