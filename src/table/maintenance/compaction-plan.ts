import { partitionKeyOf, type DataFile } from "../../model/table/data-file.js";
import type { TableConfiguration, SortKey, WriteSettings } from "../../model/table/configuration.js";
import { groupBy } from "../../util/collections.js";
import { InputError, quoted } from "../../util/errors.js";
import { splitSortTerm } from "../../model/table/organization.js";
import type { PartitionSpec } from "../../model/table/partitioning.js";
import { identityIndex } from "../../model/table/pruning.js";
import { requirePath } from "../../model/types/schema.js";
import { isPrimitive } from "../../model/types/types.js";
import { tupleKey } from "../../model/types/values.js";
import { inBoundedGroups } from "../due/file-groups.js";
import { layoutHash, tagOf, type Layout } from "../due/run-tag.js";

/** How compacted files are laid out. */
export interface LayoutOptions {
  /**
   * Sorts each partition's rows by these columns. A name may be followed by ` desc`, and then by ` nulls first` or `
   * nulls last`.
   */
  readonly sortBy?: readonly string[];
  /** Orders the rows along a Z-order curve over these columns, so that a filter on any one of them can skip files. */
  readonly zOrderBy?: readonly string[];
  /** The size to aim at for each new file, in bytes. By default the size in the table's properties. */
  readonly targetFileSize?: number;
}

export const OLD_PARTITIONING = "old";

export const MAX_Z_COLUMNS = 8;
/** A file under this share of the target size is worth merging with others. */
const SMALL = 0.75;
/**
 * The last file that a group writes is not full, so a group should fill several files. It also has a least size, below
 * which its time would be mostly overhead.
 */
const TARGETS_PER_GROUP = 4;
const MIN_GROUP_BYTES = 16 * 2 ** 20;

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
    const { subject: name, ...order } = splitSortTerm(String(term));
    const path = requirePath(schema, name);
    const { id, type } = path.at(-1)!;
    if (!isPrimitive(type)) throw new InputError(`Cannot order by ${quoted(name)}, which is a ${type.kind}.`);
    if (identityIndex(spec, id) >= 0)
      throw new InputError(`Cannot order by ${quoted(name)}: it is the same throughout a partition.`);
    return { path, ...order };
  });
  const identity = keys.map(({ path, ...order }) => [path.map((field) => field.physicalName), order]);
  const hash = layoutHash(targetFileSize, Boolean(zOrderBy), identity);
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

/** Groups the files to rewrite by partition. Files of older partition specs form one group, which is repartitioned. */
export function planCompaction(
  files: readonly DataFile[],
  spec: PartitionSpec,
  layout: Layout,
): Map<string, DataFile[]> {
  // Files of older specs are repartitioned first, so that their output is then compacted with the rest of each
  // partition.
  const old = files.filter((file) => file.spec.id !== spec.id);
  if (old.length > 0) return new Map([[OLD_PARTITIONING, old]]);
  const ordered = Boolean(layout.sortOrder ?? layout.zOrderBy);
  const isWanted = (file: DataFile): boolean =>
    ordered || needsRewrite(file) || (file.size < SMALL * layout.targetFileSize && !file.cube);
  const groups = groupBy(files.filter(isWanted), ({ partition }) => `=${tupleKey(partition)}`);
  for (const [key, group] of groups) {
    const tag = tagOf(group[0]!);
    const isOneRun = tag?.hash === layout.hash && group.every((file) => tagOf(file)?.run === tag.run);
    if ((isOneRun || (group.length === 1 && !ordered)) && !group.some(needsRewrite)) groups.delete(key);
  }
  return groups;
}

/** Whether a file is worth rewriting by itself: it has deletes, or is not Parquet. */
function needsRewrite({ deletes, decode }: DataFile): boolean {
  return deletes.length > 0 || decode !== undefined;
}

/** Cuts a large group that needs no order into several, each of which can be committed or lost by itself. */
export function splitGroup(files: readonly DataFile[], { targetFileSize }: Layout): DataFile[][] {
  const bytes = Math.max(MIN_GROUP_BYTES, TARGETS_PER_GROUP * targetFileSize);
  const parts = inBoundedGroups(files, { bytes, files: Infinity });
  if (parts.length > 1 && parts.at(-1)!.length === 1) parts.at(-2)!.push(...parts.pop()!);
  return parts;
}

/** Groups that rewrite exactly these files. Their keys are their indexes, so a compaction must make them only once. */
export function groupsByPartition(files: readonly DataFile[], layout: Layout) {
  return [...groupBy(files, partitionKeyOf).values()]
    .flatMap((members) => splitGroup(members, layout))
    .map((members, index) => ({ key: String(index), files: members, layout }));
}
