import { once } from "../../util/promises.js";
import { inDialect, type DialectOptions } from "../shared/dialect.js";
import { slicedGroups } from "../../engine/read/file-rows.js";
import { bindFilter, type Filter } from "../../engine/expression/filter.js";
import type { Slice } from "../../engine/parquet/sparse-parquet.js";
import { liveRows } from "../../engine/read/live-rows.js";
import { canBuildTogether } from "../../engine/read/query-parts.js";
import { sqlNames } from "../../engine/sql/sql-text.js";
import type { FilePlan, TableSnapshot } from "../../formats/snapshot.js";
import type { TableConfiguration } from "../../model/table/configuration.js";
import { InputError } from "../../util/errors.js";
import { checkKeys } from "../../util/known-keys.js";
import type { Predicate } from "../../model/table/predicate.js";
import { positionOf } from "../../model/types/schema.js";
import { withTableName, readerOf, type TableContext } from "../shared/context.js";
import { WORK_KEYS, type Where, type WorkOptions } from "../shared/options.js";
import { pickColumns, RowStream, type ScanTasks } from "../run/row-stream.js";
import { cancellable } from "../../storage/cancellation.js";
import { explainMissingFile } from "./explain-missing.js";

/** The options of `scan`. */
export interface ScanOptions<Column extends string = string> extends WorkOptions, DialectOptions {
  /** Reads only the rows that match this SQL condition. */
  readonly where?: Where;
  /** The columns to read. By default all of them, in the table's order. */
  readonly columns?: readonly Column[];
  /** The most rows to read. */
  readonly limit?: number;
}

/** What a scan has to read. */
export interface ScanPlan {
  readonly version: number;
  readonly filesRead: number;
  /** The number of files that need not be read, because their partition or their statistics rule them out. */
  readonly filesSkipped: number;
}

/** The version that a scan reads: a snapshot, or a transaction with its own writes. */
export interface View {
  readonly version: number;
  readonly snapshotId?: bigint;
  readonly configuration: TableConfiguration;
  files(filter: Filter): Promise<FilePlan>;
  /** If present, the file reader itself drops the rows that fail this predicate, which replaces the filter's. */
  readonly predicate?: Predicate;
  /** If present, there is one file, and only this part of it is read. */
  readonly slice?: Slice | undefined;
  /** Whether the rows must come in the order of the files. */
  readonly inOrder?: boolean | undefined;
  /** Passed on to `liveRows`, which describes it. */
  readonly neverFails?: boolean | undefined;
}

export function viewOf(state: TableSnapshot): View {
  return {
    version: state.version,
    snapshotId: state.snapshotId,
    configuration: state.configuration,
    files: ({ predicate }) => state.files(predicate),
  };
}

/** The rows of one version, streamed. If the scan is used again, it reads the same version. */
export class Scan<Row> extends RowStream<Row> {
  readonly #plan: () => Promise<ScanPlan>;

  /** @internal */
  constructor(context: TableContext, view: () => Promise<View>, options: ScanOptions) {
    const planned = once(() => cancellable(options?.signal, () => planScan(context, view, options)));
    super(context, options, planned);
    this.#plan = () => withTableName(context.format.root, async () => (await planned()).plan);
  }

  /** Says how many files the scan reads and skips, without reading them. */
  plan(): Promise<ScanPlan> {
    return this.#plan();
  }
}

async function planScan(
  context: TableContext,
  load: () => Promise<View>,
  options: ScanOptions,
): Promise<ScanTasks & { plan: ScanPlan }> {
  checkKeys(options, ["where", "dialect", "columns", "limit", ...WORK_KEYS], "scan");
  const { where, limit, signal } = inDialect(options, context);
  if (limit !== undefined && !(Number.isSafeInteger(limit) && limit >= 0)) {
    throw new InputError(`The limit must be a whole number of at least 0, not ${String(limit)}.`);
  }
  const view = await load();
  const { configuration } = view;
  const { schema } = configuration;
  const columns = pickColumns(schema, options.columns);
  const filter = await context.runtime.engine.withSession(signal, (session) => bindFilter(session, where, schema));
  const { files, skipped } = await view.files(filter).catch(async (error: unknown) => {
    throw await explainMissingFile(context, view.version, "metadata", error);
  });
  return {
    explain: (error) => explainMissingFile(context, view.version, "data", error),
    columns,
    limit,
    isRemote: context.store.isRemote,
    together: canBuildTogether(context.store, files),
    plan: { version: view.version, filesRead: files.length, filesSkipped: skipped },
    parts: (wanted) =>
      (view.slice ? [{ group: files, slice: view.slice }] : slicedGroups(context.store, files)).map(
        ({ group, slice }) =>
          async (session) => {
            const rows = await liveRows(
              { ...readerOf(context, session, configuration), slice, inOrder: view.inOrder },
              group,
              schema,
              [...wanted, ...filter.columns],
              { predicate: view.predicate ?? filter.predicate, neverFails: view.neverFails },
            );
            const select = wanted.map(
              (field, index) => `${sqlNames(schema)[positionOf(schema, field)]} AS ${sqlNames(wanted)[index]}`,
            );
            return `SELECT ${select.join(", ") || "1"} FROM (${rows}) WHERE ${filter.sql}`;
          },
      ),
  };
}
