import type { StoredColumn } from "../../engine/parquet/footer/column-tree.js";
import { contentsOf } from "../../engine/parquet/footer/file-schema.js";
import { footerMetrics } from "../../engine/parquet/footer/footer-metrics.js";
import { int96Columns, surveyInt96 } from "../../engine/parquet/int96-survey.js";
import { checkSupported, openFiles, remoteTail } from "../../engine/parquet/local-files.js";
import { fileGroups } from "../../engine/read/file-rows.js";
import type { SourceFile } from "../../engine/sources/file/source-files.js";
import type { ColumnMetrics } from "../../model/table/statistics.js";
import { readFooter } from "../../parquet/thrift-footer.js";
import type { ByteRange } from "../../storage/store.js";
import { groupBy } from "../../util/collections.js";
import { InputError, messageOf, quoted, VarveError } from "../../util/errors.js";
import { mapInParallel } from "../../util/parallel.js";
import type { TableContext } from "../shared/context.js";
import type { WorkOptions } from "../shared/options.js";

/** A Parquet file that is to join a table where it lies. */
export interface ForeignFile extends Pick<SourceFile, "name" | "location" | "keys"> {
  readonly size: number;
  readonly rows: number;
  /** Files with the same columns share one array of them. */
  readonly columns: readonly StoredColumn[];
  readonly metrics: Map<StoredColumn, ColumnMetrics>;
}

/** How many footers to read at once from a remote store. They are small, so the time goes in waiting. */
const AT_ONCE = 48;

/** `advice` ends the message about a file that is not Parquet. */
export async function readFooters(
  { store }: TableContext,
  files: readonly SourceFile[],
  advice: string,
  { signal, onProgress }: WorkOptions,
): Promise<ForeignFile[]> {
  const layouts = new Map<string, readonly StoredColumn[]>();
  let done = 0;
  const describe = async ({ name, location, keys, info }: SourceFile): Promise<ForeignFile> => {
    signal?.throwIfAborted();
    const { size } = info!;
    const read = async (range: ByteRange): Promise<Uint8Array> => {
      const bytes = await store.read(location, range);
      if (bytes?.length === range.length) return bytes;
      throw new InputError(`${name} changed or went while it was read.`, { file: name });
    };
    try {
      const footer = await readFooter(size, read, store.isRemote ? remoteTail(size).length : undefined);
      checkSupported(footer, name);
      const { columns: own, rows } = contentsOf(footer, name);
      const layout = JSON.stringify(own);
      const columns = layouts.get(layout) ?? layouts.set(layout, own).get(layout)!;
      return { name, location, keys, size, rows, columns, metrics: footerMetrics(footer, columns, name) };
    } catch (cause) {
      signal?.throwIfAborted();
      if (cause instanceof VarveError && cause.code !== "CORRUPT_TABLE") throw cause;
      const reason =
        cause instanceof TypeError || cause instanceof VarveError ? "its footer is damaged" : messageOf(cause);
      throw new InputError(`Cannot adopt ${name}: ${reason}. ${advice}`, { file: name, cause });
    }
  };
  const withProgress = async (file: SourceFile): Promise<ForeignFile> => {
    const described = await describe(file);
    onProgress?.({ phase: "scanning", fraction: ++done / files.length });
    return described;
  };
  return mapInParallel(files, withProgress, store.isRemote ? AT_ONCE : undefined);
}

/** The files in groups that have the same columns. */
export function byColumns(files: readonly ForeignFile[]): ForeignFile[][] {
  return [...groupBy(files, ({ columns }) => columns).values()];
}

/**
 * Reads the INT96 columns, which have no statistics in a footer. It refuses values that readers would not get exactly,
 * and fills in the metrics.
 */
export async function readInt96(
  { runtime, store }: TableContext,
  files: readonly ForeignFile[],
  { signal }: WorkOptions,
): Promise<void> {
  for (const alike of byColumns(files)) {
    const { columns } = alike[0]!;
    if (int96Columns(columns).length === 0) continue;
    for (const group of fileGroups(store, alike)) {
      const surveys = await runtime.engine.withSession(signal, async (session) =>
        surveyInt96(session, await openFiles(session, store, group), columns),
      );
      for (const { file: index, path, fault, metrics } of surveys) {
        const [file, leaf] = [group[index]!, path.at(-1)!];
        if (fault) throw refusal(file, path.map(({ name }) => name).join("."), fault);
        if (metrics) file.metrics.set(leaf, { ...file.metrics.get(leaf)!, ...metrics });
      }
    }
  }
}

const LOAD_INSTEAD = "Load the files instead, which rewrites them.";

export function refusal({ name }: ForeignFile, column: string, reason: string, advice = LOAD_INSTEAD): InputError {
  const message = `Cannot adopt column ${quoted(column)} of ${name}: ${reason}. ${advice}`;
  return new InputError(message.trim(), { file: name, column });
}
