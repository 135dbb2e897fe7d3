import { identityValue, pairFields } from "../../../formats/mirror-translation.js";
import type { MirrorChange, SharedFile, Translation } from "../../../formats/mirror.js";
import type { DataFile } from "../../../model/table/data-file.js";
import { CorruptTableError } from "../../../util/errors.js";
import type { RowMask } from "../../../model/table/row-mask.js";
import type { ColumnMetrics, ColumnStatistics } from "../../../model/table/statistics.js";
import { isFloating, isPrimitiveField, type PrimitiveField } from "../../../model/types/types.js";
import type { TableContext } from "../../shared/context.js";
import { readRowCount, type LiveFiles } from "../../run/live-files.js";

export function areSame(owned: LiveFiles, mirrored: LiveFiles): boolean {
  return (
    owned.size === mirrored.size &&
    [...owned].every(
      ([location, { allDeleted }]) => mirrored.get(location)?.allDeleted.difference(allDeleted).count === 0,
    )
  );
}

/**
 * The changes that make the mirror's files match the owner's. If `keeps` is false, every file is removed and re-added.
 */
export async function difference(
  context: TableContext,
  translation: Translation,
  owned: LiveFiles,
  mirrored: LiveFiles,
  keeps: boolean,
): Promise<Pick<MirrorChange, "added" | "removed" | "withDeletes">> {
  const share = sharer(context, translation);
  const added: SharedFile[] = [];
  const withDeletes: MirrorChange["withDeletes"][number][] = [];
  const kept = new Set<DataFile>();
  for (const [location, { file, allDeleted }] of owned) {
    const known = keeps ? mirrored.get(location) : undefined;
    const newlyDeleted = known?.allDeleted.difference(allDeleted);
    // A file is kept only if none of its deleted rows came back: they could lie outside the bounds recorded without
    // them.
    if (known && newlyDeleted?.count === allDeleted.count - known.allDeleted.count) {
      kept.add(known.file);
      if (newlyDeleted.count > 0)
        withDeletes.push({ file: known.file, shared: await share(file, allDeleted), newlyDeleted });
    } else added.push(await share(file, allDeleted));
  }
  return { added, withDeletes, removed: [...mirrored.values()].flatMap(({ file }) => (kept.has(file) ? [] : file)) };
}

function sharer(context: TableContext, { carried, schema, partitioning }: Translation) {
  const pairs = pairFields(carried, schema);
  const sources = partitioning.map(({ sourceId }) => pairs.find(({ twin }) => twin.id === sourceId)!.field.id);
  const leaves = pairs.flatMap(({ field, twin, path }) => {
    const isSingle = path.slice(0, -1).every(({ type }) => type.kind === "struct");
    return isSingle && isPrimitiveField(field) && !sources.includes(field.id) ? { field, id: twin.id } : [];
  });
  return async (file: DataFile, allDeleted: RowMask): Promise<SharedFile> => {
    const { location } = file;
    // Use the real size. Readers locate the footer by the recorded size, and the owner's record can be wrong.
    const size = (await context.store.stat(location))?.size;
    if (size === undefined) throw new CorruptTableError(`The data file ${location} is missing.`, { file: location });
    const rows = file.rows ?? (await readRowCount(context, location));
    const metrics = new Map(leaves.map(({ field, id }) => [id, metricsOf(field, file.statistics(field), rows)]));
    return {
      location,
      size,
      rows,
      allDeleted,
      metrics,
      partition: sources.map((id) => identityValue(file, id) ?? null),
    };
  };
}

/** Converts statistics to metrics. The null count is known only if no row is null, or every row is. */
function metricsOf({ type }: PrimitiveField, statistics: ColumnStatistics, rows: number): Partial<ColumnMetrics> {
  const { lower, upper, mayHaveNull, mayHaveValue, mayHaveNaN } = statistics;
  const nulls = mayHaveNull === false ? 0 : mayHaveValue === false ? rows : undefined;
  const counts = { values: rows, nulls };
  // Some readers order NaN above every number, and the bounds exclude NaN. So bounds are given only if there is no NaN.
  if (isFloating(type)) return mayHaveNaN === false ? { ...counts, lower, upper, nans: 0 } : counts;
  return { ...counts, lower, upper };
}
