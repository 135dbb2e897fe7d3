import { open, rm } from "node:fs/promises";
import { join } from "node:path";
import type { NewFile } from "../../model/table/data-file.js";
import type { ColumnMetrics } from "../../model/table/statistics.js";
import { childrenOf, type Schema } from "../../model/types/types.js";
import { joinChunks, type JoinedFile, type StoredChunk } from "../../parquet/joined-chunks.js";
import type { Footer } from "../../parquet/thrift-footer.js";
import { MAGIC } from "../../parquet/trailer.js";
import { readRange, reasonOf } from "../../storage/disk.js";
import { CorruptFileError, StorageError, VarveError } from "../../util/errors.js";
import { settleAll } from "../../util/promises.js";
import type { StoredColumn } from "../parquet/column-tree.js";
import { contentsOf } from "../parquet/file-schema.js";
import { footerMetrics } from "../parquet/footer-metrics.js";
import type { Reader } from "../read/file-rows.js";
import { describeFile, placeFile, storedColumns, tableOrder, type Destination } from "../write/written-file.js";
import { encodeGroups, type NewValues } from "./encode-groups.js";
import type { OldFile, PlannedGroup } from "./plan.js";

/** What a splice will write. */
export interface Blueprint {
  /** The footer of a new file without its rows. */
  readonly empty: Footer;
  readonly changed: Schema;
  /** The row groups of each new file. */
  readonly outputs: readonly (readonly PlannedGroup[])[];
}

/** The most that is held in memory at once. */
const PIECE_BYTES = 4 * 2 ** 20;

export async function writeSpliced(
  reader: Reader,
  destination: Destination,
  { empty, changed, outputs }: Blueprint,
  newValues: NewValues | undefined,
): Promise<NewFile[]> {
  const { store, settings, configuration } = destination;
  const { signal } = reader.session;
  const stored = storedColumns(configuration);
  const folder = await store.stagingFolder(settings.externalFolder ?? destination.root);
  const files: NewFile[] = [];
  let moving: Promise<void> | undefined;
  try {
    for (const groups of outputs) {
      await fetchCopied(groups, signal);
      const encoding = { reader, destination, empty, folder, newValues };
      const having = (encodes: PlannedGroup["encodes"]) => groups.filter((group) => group.encodes === encodes);
      const whole = await encodeGroups(encoding, having("all"), stored);
      const partly = await encodeGroups(encoding, having("changed"), changed);
      const chunksOf = (group: PlannedGroup): StoredChunk[] =>
        whole.get(group)?.flat() ??
        stored.flatMap((field, column) => partly.get(group)?.[changed.indexOf(field)] ?? oldChunks(group, column));
      const joined = joinChunks(
        empty,
        groups.map((group) => ({ rows: group.rows, chunks: chunksOf(group) })),
      );

      const { partition } = oldFileOf(groups[0]!).file;
      const place = placeFile(destination, partition);
      const path = join(folder, `${files.length}.parquet`);
      const written = await store.reserveLocal?.(joined.size);
      await assemble(path, joined, signal)
        .catch((cause: unknown) => {
          signal?.throwIfAborted();
          if (cause instanceof VarveError) throw cause;
          throw new StorageError(`Cannot write ${place.location}: ${reasonOf(cause)}.`, {
            file: place.location,
            cause,
          });
        })
        .finally(written);
      const { columns, rows } = contentsOf(joined.footer, place.location);
      const metrics = byFieldId(stored, columns, footerMetrics(joined.footer, columns, place.location));
      const file = describeFile(destination, { ...place, partition, rows, size: joined.size }, new Map(metrics));
      files.push(tableOrder(destination).isTableOrder ? { ...file, sortedBy: settings.sortOrder } : file);

      // The next file is made while this one is synced or uploaded.
      await moving;
      moving = store.moveIn([{ from: path, to: place.location }]);
      moving.catch(() => undefined);
    }
    await moving;
    return files;
  } finally {
    await moving?.catch(() => undefined);
    await rm(folder, { recursive: true, force: true });
  }
}

const oldFileOf = ({ stretches }: PlannedGroup): OldFile => stretches[0]!.from;

function oldChunks(group: PlannedGroup, column: number): StoredChunk[] {
  const { open, footer, shapes, alike } = oldFileOf(group);
  const { field_1: chunks } = footer.field_4[group.oldGroup!]!;
  return shapes[alike[column]!]!.leaves.map((leaf) => ({ path: open.path, chunk: chunks[leaf]! }));
}

/** What has not been fetched of a remote file reads as zeros, which a copy would pass on without an error. */
async function fetchCopied(groups: readonly PlannedGroup[], signal: AbortSignal | undefined): Promise<void> {
  const copied = groups.filter(({ encodes }) => encodes !== "all");
  await settleAll(
    [...new Set(copied.map(oldFileOf))].map(async (old) => {
      const { sparse } = old.open;
      const own = copied.filter((group) => oldFileOf(group) === old);
      const columns = old.alike.filter((index) => index >= 0);
      await sparse?.fill(
        columns,
        own.map(({ oldGroup }) => sparse.groups[oldGroup!]!),
        signal,
      );
    }),
  );
}

async function assemble(path: string, { extents, ending }: JoinedFile, signal: AbortSignal | undefined): Promise<void> {
  const file = await open(path, "wx");
  try {
    await file.writeFile(MAGIC);
    for (const extent of extents) {
      for (let done = 0; done < extent.length; done += PIECE_BYTES) {
        signal?.throwIfAborted();
        const length = Math.min(PIECE_BYTES, extent.length - done);
        const bytes = await readRange(extent.path, { offset: extent.offset + done, length });
        if (bytes.length < length)
          throw new CorruptFileError(
            extent.path,
            `The data file ${extent.path} cannot be read: it points outside itself.`,
          );
        await file.writeFile(bytes);
      }
    }
    await file.writeFile(ending);
  } finally {
    await file.close();
  }
}

/** The file's columns are the fields, in order. */
function byFieldId(
  fields: Schema,
  columns: readonly StoredColumn[],
  metrics: ReadonlyMap<StoredColumn, ColumnMetrics>,
): [number, ColumnMetrics][] {
  return fields.flatMap(({ id, type }, index): [number, ColumnMetrics][] => {
    if (type.kind === "struct") return byFieldId(childrenOf(type), columns[index]!.children, metrics);
    const found = metrics.get(columns[index]!);
    return found ? [[id, found]] : [];
  });
}
