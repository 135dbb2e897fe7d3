import { withSession } from "../../../engine/duckdb/engine.js";
import { openFiles } from "../../../engine/parquet/local-files.js";
import { pathList } from "../../../engine/sql/sql-text.js";
import type { MirrorChange, SharedFile } from "../../../formats/mirror.js";
import type { TableSnapshot } from "../../../formats/snapshot.js";
import type { DataFile } from "../../../model/table/data-file.js";
import { CorruptTableError } from "../../../util/errors.js";
import { ALL_ROWS } from "../../../model/table/predicate.js";
import type { RowMask } from "../../../model/table/row-mask.js";
import type { ColumnMetrics, ColumnStatistics } from "../../../model/table/statistics.js";
import { isFloating, isPrimitiveField, type PrimitiveField } from "../../../model/types/types.js";
import type { DataStore } from "../../../storage/store.js";
import type { TableContext } from "../../shared/context.js";
import { hiddenRows } from "../../run/read-rows.js";
import type { Translation } from "./carried-schema.js";
import { pairFields } from "./stored-columns.js";
import { identityValue } from "./to-delta.js";

/** The files of one version by location, each with the rows that it hides. */
export type LiveFiles = ReadonlyMap<string, { readonly file: DataFile; readonly hidden: RowMask }>;

export async function liveFiles(context: TableContext, state: TableSnapshot | undefined): Promise<LiveFiles> {
  if (!state) return new Map();
  const { files } = await state.files(ALL_ROWS);
  const masks = await hiddenRows(context, files, state.configuration);
  const live = files.map((file, index) => ({ file, hidden: masks[index]! }));
  const kept = live.filter(({ file, hidden }) => hidden.count !== file.rows);
  const byLocation = new Map(kept.map((entry) => [entry.file.location, entry]));
  if (byLocation.size < kept.length) {
    const twice = kept.find((entry) => byLocation.get(entry.file.location) !== entry)!;
    throw new CorruptTableError(`The table lists the data file ${twice.file.location} twice.`);
  }
  return byLocation;
}

export function areSame(owned: LiveFiles, mirrored: LiveFiles): boolean {
  return (
    owned.size === mirrored.size &&
    [...owned].every(([location, { hidden }]) => mirrored.get(location)?.hidden.difference(hidden).count === 0)
  );
}

/** What takes the mirror's files to the owner's. Without `keeps`, every file is recorded anew. */
export async function difference(
  store: DataStore,
  translation: Translation,
  owned: LiveFiles,
  mirrored: LiveFiles,
  keeps: boolean,
): Promise<Pick<MirrorChange, "added" | "removed" | "masked">> {
  const share = sharer(store, translation);
  const added: SharedFile[] = [];
  const masked: MirrorChange["masked"][number][] = [];
  const kept = new Set<DataFile>();
  for (const [location, { file, hidden }] of owned) {
    const known = keeps ? mirrored.get(location) : undefined;
    const fresh = known?.hidden.difference(hidden);
    // Rows that have come back may lie outside the bounds that were recorded without them.
    if (known && fresh?.count === hidden.count - known.hidden.count) {
      kept.add(known.file);
      if (fresh.count > 0) masked.push({ file: known.file, shared: await share(file, hidden), fresh });
    } else added.push(await share(file, hidden));
  }
  return { added, masked, removed: [...mirrored.values()].flatMap(({ file }) => (kept.has(file) ? [] : file)) };
}

function sharer(store: DataStore, { carried, schema, partitioning }: Translation) {
  const pairs = pairFields(carried, schema);
  const sources = partitioning.map(({ sourceId }) => pairs.find(({ twin }) => twin.id === sourceId)!.field.id);
  const leaves = pairs.flatMap(({ field, twin, path }) => {
    const isSingle = path.slice(0, -1).every(({ type }) => type.kind === "struct");
    return isSingle && isPrimitiveField(field) && !sources.includes(field.id) ? { field, id: twin.id } : [];
  });
  return async (file: DataFile, hidden: RowMask): Promise<SharedFile> => {
    const { location } = file;
    // Readers find a file's footer by its recorded size, which can be wrong.
    const size = (await store.stat(location))?.size;
    if (size === undefined) throw new CorruptTableError(`The data file ${location} is missing.`);
    const rows = file.rows ?? (await countRows(store, location));
    const metrics = new Map(leaves.map(({ field, id }) => [id, metricsOf(field, file.statistics(field), rows)]));
    return { location, size, rows, hidden, metrics, partition: sources.map((id) => identityValue(file, id) ?? null) };
  };
}

/** Statistics vouch for a count only where it is none or all. */
function metricsOf({ type }: PrimitiveField, statistics: ColumnStatistics, rows: number): Partial<ColumnMetrics> {
  const { lower, upper, mayHaveNull, mayHaveValue, mayHaveNaN } = statistics;
  const nulls = mayHaveNull === false ? 0 : mayHaveValue === false ? rows : undefined;
  const counts = { values: rows, nulls };
  // Some readers put NaN above every number, where no bound allows for it.
  if (isFloating(type)) return mayHaveNaN === false ? { ...counts, lower, upper, nans: 0 } : counts;
  return { ...counts, lower, upper };
}

async function countRows(store: DataStore, location: string): Promise<number> {
  const [row] = await withSession(undefined, async (session) => {
    const [file] = await openFiles(session, store, [{ location }]);
    return session.json(`SELECT num_rows FROM parquet_file_metadata(${pathList([file!.path])})`);
  });
  return Number(row!.num_rows);
}
