import { open, rm } from "node:fs/promises";
import { join } from "node:path";
import type { NewFile } from "../../model/table/data-file.js";
import type { ColumnMetrics } from "../../model/table/statistics.js";
import { childrenOf, type Schema } from "../../model/types/types.js";
import { JoinedFile, type Extent, type StoredChunk } from "../../parquet/joined-chunks.js";
import type { Footer } from "../../parquet/thrift-footer.js";
import { MAGIC } from "../../parquet/trailer.js";
import { codeOf, readRange } from "../../storage/disk.js";
import { sumBy } from "../../util/collections.js";
import { CorruptFileError, VarveError } from "../../util/errors.js";
import { settleAll } from "../../util/promises.js";
import type { StoredColumn } from "../parquet/footer/column-tree.js";
import { contentsOf } from "../parquet/footer/file-schema.js";
import { footerMetrics } from "../parquet/footer/footer-metrics.js";
import type { Reader } from "../read/file-rows.js";
import {
  cannotWrite,
  describeFile,
  placeFile,
  storedColumns,
  tableOrder,
  type Destination,
} from "../write/written-file.js";
import { encodeGroups, type Encoding, type NewValues } from "./encode-groups.js";
import type { OldFile, PlannedGroup } from "./plan.js";

/** What a splice will write. */
export interface SplicePlan {
  /** The footer of a new file without its rows. */
  readonly empty: Footer;
  readonly changed: Schema;
  /** The row groups of each new file. */
  readonly outputs: readonly (readonly PlannedGroup[])[];
}

/** Bytes are copied through one buffer of this size. A new one for each piece would take half as long again. */
const PIECE_BYTES = 4 * 2 ** 20;

export async function writeSpliced(
  reader: Reader,
  destination: Destination,
  { empty, changed, outputs }: SplicePlan,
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
      const { partition } = oldFileOf(groups[0]!).file;
      const place = placeFile(destination, partition);
      const path = join(folder, `${files.length}.parquet`);
      const written = await store.reserveLocal?.(sumBy(groups, ({ oldBytes }) => Math.ceil(oldBytes)));
      const joined = await assemble(path, { reader, destination, empty, changed, folder, newValues }, groups)
        .catch((cause: unknown) => {
          signal?.throwIfAborted();
          throw !codeOf(cause) || cause instanceof VarveError ? cause : cannotWrite(place.location, cause);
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

const oldFileOf = ({ ranges }: PlannedGroup): OldFile => ranges[0]!.from;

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

async function assemble(
  path: string,
  encoding: Encoding,
  groups: readonly PlannedGroup[],
): Promise<{ footer: Footer; size: number }> {
  const stored = storedColumns(encoding.destination.configuration);
  const [joined, piece] = [new JoinedFile(encoding.empty), new Uint8Array(PIECE_BYTES)];
  const file = await open(path, "wx");
  const copy = async (extents: readonly Extent[]): Promise<void> => {
    for (const { path, offset, length } of extents) {
      for (let done = 0; done < length; done += PIECE_BYTES) {
        encoding.reader.session.signal?.throwIfAborted();
        const wanted = Math.min(PIECE_BYTES, length - done);
        const bytes = await readRange(path, { offset: offset + done, length: wanted }, piece);
        if (bytes.length < wanted)
          throw new CorruptFileError(path, `The data file ${path} cannot be read: it points outside itself.`);
        await file.writeFile(bytes);
      }
    }
  };
  try {
    await file.writeFile(MAGIC);
    for await (const [group, encoded] of encodeGroups(encoding, groups)) {
      const chunks = stored.flatMap(({ id }, column) => encoded.get(id) ?? oldChunks(group, column));
      await copy(joined.add({ rows: group.rows, chunks }));
    }
    const { extents, ending, footer, size } = joined.finish();
    await copy(extents);
    await file.writeFile(ending);
    return { footer, size };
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
