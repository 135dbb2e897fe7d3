// The tag in the name of a compacted file, which says how it was laid out and which files were written with it. It goes
// in the name because Iceberg's metadata has no place for it. A wrong or missing tag costs a rewrite, never a row.

import type { SortKey } from "../../model/table/configuration.js";
import type { DataFile, NewFile } from "../../model/table/data-file.js";
import { fieldsById } from "../../model/types/schema.js";
import { isPrimitive, type Field, type Schema } from "../../model/types/types.js";
import { toUtf8 } from "../../util/bytes.js";
import { murmur3 } from "../../util/hashes.js";

export interface RowOrder {
  readonly sortOrder?: readonly SortKey[];
  readonly zOrderBy?: readonly (readonly Field[])[];
}

export interface Layout extends RowOrder {
  readonly targetFileSize: number;
  /** Identifies the layout: equal layouts have equal hashes. */
  readonly hash: string;
  /** An id that the groups of one partition share, so that their files count as one run. */
  readonly runId?: string;
  /** Present if the order is the table's clustering. The files are marked so, and `zOrderBy` follows a Hilbert curve. */
  readonly clustered?: NewFile["clustered"];
}

/** In place of a hash, for files that were merged by size tier. */
export const TIERED = "tier";

/** Keeps file names short. Later keys hardly help to skip rows. */
const MAX_TAGGED_KEYS = 8;
const TAG = /\.(o([a-z\d]+)r[a-z\d]{8})(?:_([sz])(\w+))?\.parquet$/;

/** `keys` identifies the order that the user asked for, if any. */
export function layoutHash(targetFileSize: number, isZOrder = false, keys: readonly unknown[] = []): string {
  return (murmur3(toUtf8(JSON.stringify([targetFileSize, isZOrder, keys]))) >>> 0).toString(36);
}

export function runTag({ hash, runId, sortOrder, zOrderBy }: Layout, uuid: string): string {
  const keys =
    zOrderBy?.map((path) => path.at(-1)!.id) ??
    sortOrder?.map((key) => `${key.sourceId}${key.descending ? "d" : "a"}${key.nullsFirst ? "f" : "l"}`);
  const order = keys ? `_${zOrderBy ? "z" : "s"}${keys.slice(0, MAX_TAGGED_KEYS).join("_")}` : "";
  return `o${hash}r${(runId ?? uuid).slice(0, 8)}${order}`;
}

/** The run that wrote a file and the hash of its layout. Undefined if no compaction of Varve's wrote it. */
export function tagOf({ location }: DataFile): { run: string; hash: string } | undefined {
  const [, run, hash] = TAG.exec(location) ?? [];
  return run && hash ? { run, hash } : undefined;
}

/** Whether nobody has asked for the file to have an order or a size of its own. */
export function hasPlainLayout(file: DataFile, targetFileSize: number): boolean {
  const hash = tagOf(file)?.hash ?? TIERED;
  return hash === TIERED || hash === layoutHash(targetFileSize);
}

/** The `runId` of a clustered file. Each cube of another engine's is one run. */
export function runOf(file: DataFile): string {
  return tagOf(file)?.run.slice(-8) ?? (murmur3(toUtf8(file.cube!.id)) >>> 0).toString(36).padStart(8, "0");
}

/** The order in which a compaction wrote the file. Empty if it had none, or if one of its columns is gone. */
export function orderOf({ location }: DataFile, schema: Schema): RowOrder {
  const [, , , kind, list] = TAG.exec(location) ?? [];
  const keys = (list?.split("_") ?? []).map((term) => ({ term, column: fieldsById(schema).get(parseInt(term)) }));
  if (!kind || !keys.every(({ column }) => column && !column.repeated && isPrimitive(column.field.type))) return {};
  if (kind === "z") return { zOrderBy: keys.map(({ column }) => column!.path) };
  return {
    sortOrder: keys.map(({ term, column }) => ({
      sourceId: column!.field.id,
      transform: { kind: "identity" },
      descending: term.includes("d"),
      nullsFirst: term.includes("f"),
    })),
  };
}
