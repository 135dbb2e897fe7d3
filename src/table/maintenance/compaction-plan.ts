import { toUtf8 } from "../../util/bytes.js";
import type { DataFile } from "../../model/table/data-file.js";
import type { TableConfiguration, SortKey, WriteSettings } from "../../model/table/configuration.js";
import { InputError, quoted } from "../../util/errors.js";
import { murmur3 } from "../../util/murmur3.js";
import type { PartitionSpec } from "../../model/table/partitioning.js";
import { identityIndex } from "../../model/table/pruning.js";
import { requirePath } from "../../model/types/schema.js";
import { isPrimitive, type Field } from "../../model/types/types.js";
import { tupleKey } from "../../model/types/values.js";

/** How compacted files are laid out. */
export interface LayoutOptions {
  /** Orders each partition's rows by these columns, each of which may end in ` desc`, and then ` nulls first` or ` nulls last`. */
  readonly sortBy?: readonly string[];
  /** Interleaves these columns, so that a filter on any one of them skips files. */
  readonly zOrderBy?: readonly string[];
  /** In bytes. By default the table's own. */
  readonly targetFileSize?: number;
}

export interface Layout {
  readonly targetFileSize: number;
  readonly sortOrder?: readonly SortKey[];
  readonly zOrderBy?: readonly (readonly Field[])[];
  /** Identifies the layout: equal layouts have equal hashes. */
  readonly hash: string;
}

const OLD_PARTITIONING = "old";

const MAX_Z_COLUMNS = 8;
/** A file under this share of the target size is worth merging with others. */
const SMALL = 0.75;

export function layoutOf(
  { sortBy, zOrderBy, ...options }: LayoutOptions,
  { schema, spec }: TableConfiguration,
  settings: Pick<WriteSettings, "targetFileSize">,
): Layout {
  const { targetFileSize = settings.targetFileSize } = options;
  if (!(Number.isSafeInteger(targetFileSize) && targetFileSize > 0))
    throw new InputError("targetFileSize must be a number of bytes.");
  if (sortBy && zOrderBy) throw new InputError("Give one of sortBy and zOrderBy, not both.");
  const names = sortBy ?? zOrderBy ?? [];
  if (!Array.isArray(names) || ((sortBy ?? zOrderBy) && names.length === 0))
    throw new InputError("Give the columns to order by as an array of names.");
  if (zOrderBy && names.length > MAX_Z_COLUMNS)
    throw new InputError(`A Z-order takes at most ${MAX_Z_COLUMNS} columns.`);

  const keys = names.map((term) => {
    const [, name = "", direction = "", nulls] =
      /^(.*?)(?:\s+(asc|desc))?(?:\s+nulls\s+(first|last))?$/is.exec(String(term).trim()) ?? [];
    const path = requirePath(schema, name);
    const { id, type } = path.at(-1)!;
    if (!isPrimitive(type)) throw new InputError(`Cannot order by ${quoted(name)}, which is a ${type.kind}.`);
    if (identityIndex(spec, id) >= 0)
      throw new InputError(`Cannot order by ${quoted(name)}: it is the same throughout a partition.`);
    const descending = direction.toLowerCase() === "desc";
    return { path, descending, nullsFirst: nulls === undefined ? !descending : nulls.toLowerCase() === "first" };
  });
  const identity = keys.map(({ path, ...order }) => [path.map((field) => field.physicalName), order]);
  const hash = (murmur3(toUtf8(JSON.stringify([targetFileSize, Boolean(zOrderBy), identity]))) >>> 0).toString(36);
  const sortOrder = keys.map(({ path, ...order }): SortKey => ({
    sourceId: path.at(-1)!.id,
    transform: { kind: "identity" },
    ...order,
  }));
  return {
    targetFileSize,
    hash,
    ...(sortBy && { sortOrder }),
    ...(zOrderBy && { zOrderBy: keys.map(({ path }) => path) }),
  };
}

/**
 * A tag for the names of the files that one rewrite makes, by which a second run sees that they are already compacted.
 * It goes in the name because Iceberg's metadata has no place for it.
 */
export function runTag({ hash }: Layout, uuid: string): string {
  return `o${hash}r${uuid.slice(0, 8)}`;
}

function tagOf({ location }: DataFile): string | undefined {
  return /\.(o\w+)\.parquet$/.exec(location)?.[1];
}

/** Groups the files to rewrite by partition. Files of older partition specs form one group, which is repartitioned. */
export function planCompaction(
  files: readonly DataFile[],
  spec: PartitionSpec,
  layout: Layout,
): Map<string, DataFile[]> {
  const ordered = Boolean(layout.sortOrder ?? layout.zOrderBy);
  const groups = new Map<string, DataFile[]>();
  const isOld = (file: DataFile): boolean => file.spec.id !== spec.id;
  const add = (key: string, file: DataFile): unknown => groups.get(key)?.push(file) ?? groups.set(key, [file]);
  for (const file of files) {
    if (isOld(file)) add(OLD_PARTITIONING, file);
    else if (ordered || file.deletes.length > 0 || file.size < SMALL * layout.targetFileSize)
      add(`=${tupleKey(file.partition)}`, file);
  }
  // Files of older specs are repartitioned first, so that their output is then compacted with the rest of each
  // partition.
  if (groups.has(OLD_PARTITIONING)) return new Map([[OLD_PARTITIONING, groups.get(OLD_PARTITIONING)!]]);
  for (const [key, group] of groups) {
    const tag = tagOf(group[0]!);
    const isOneRun = tag?.startsWith(`o${layout.hash}r`) && group.every((file) => tagOf(file) === tag);
    if ((isOneRun || (group.length === 1 && !ordered)) && group.every((file) => file.deletes.length === 0))
      groups.delete(key);
  }
  return groups;
}
