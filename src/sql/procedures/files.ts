// The procedures that rewrite, delete or register files.
import type { DataFile } from "../../model/table/data-file.js";
import { formatOrganization } from "../../model/table/organization.js";
import { isMap } from "../../util/built-ins.js";
import { locationOf } from "../../table/maintenance/deleter.js";
import { mergeMetadata, purgeDeletes } from "../../table/maintenance/narrow-compactions.js";
import type { OptimizeResult } from "../../table/maintenance/optimize.js";
import { registerTable } from "../../table/register.js";
import { inDialect } from "../../table/shared/dialect.js";
import type { Where } from "../../table/shared/options.js";
import type { Table } from "../../table/table.js";
import { InputError, quoted, UnsupportedError } from "../../util/errors.js";
import { sumBy } from "../../util/collections.js";
import { withPosition } from "../tokens/error-positions.js";
import { rowsOf } from "../session/results.js";
import type { Scope } from "../session/scope.js";
import { ancestorsOf, instantOf, onTable, output, type Procedures } from "./procedure.js";

export const FILE_PROCEDURES: Procedures = {
  rewrite_data_files: {
    parameters: "strategy sort_order options where branch",
    run: onTable(async (whole, { strategy = "binpack", sort_order: order, options, where, branch }, scope) => {
      const table = branch === undefined ? whole : whole.branch(branch as string);
      const method = String(strategy).toLowerCase();
      if (method !== "binpack" && method !== "sort") throw new InputError("The strategy is 'binpack' or 'sort'.");
      const text = typeof order === "string" ? order.trim() : undefined;
      const zOrder = /^zorder\s*\((.*)\)$/is.exec(text ?? "")?.[1];
      const sortBy = text?.split(",") ?? (method === "sort" ? await ownOrder(table) : undefined);
      const layout = zOrder === undefined ? { sortBy } : { zOrderBy: zOrder.split(",") };
      const { targetFileSize } = readOptions(options);
      const filter = filterOf(where, scope);
      const handle = scope.executor ? await scope.executor.handleOn(table) : table;
      const [result, total] = await summed(table, () =>
        handle.optimize({ ...layout, ...(targetFileSize && { targetFileSize }), where: filter, ...scope.work }),
      );
      const columns = `rewritten_data_files_count int, added_data_files_count int, rewritten_bytes_count long,
        failed_data_files_count int, removed_delete_files_count int`;
      const counts = [result.filesRemoved, result.filesAdded, result.bytesRemoved, 0, total("removed-delete-files")];
      return output(scope, columns, byPosition(columns, counts), result);
    }),
  },
  rewrite_manifests: {
    parameters: "use_caching",
    run: onTable(async (table, _, scope) => {
      const [result, total] = await summed(table, () => mergeMetadata(table.context, scope.work));
      const columns = "rewritten_manifests_count int, added_manifests_count int";
      return output(
        scope,
        columns,
        byPosition(columns, [total("manifests-replaced"), total("manifests-created")]),
        result,
      );
    }),
  },
  rewrite_position_delete_files: {
    parameters: "options where",
    run: onTable(async (table, { options, where }, scope) => {
      const { rewritesAll } = readOptions(options);
      // One delete file that serves one data file is as compact as it can be.
      const isWanted = (deletes: DataFile["deletes"]): boolean => {
        const positions = deletes.filter((it) => it.kind !== "equality");
        return positions.some(({ count }) => rewritesAll || count === undefined || positions.length > 1);
      };
      const filter = filterOf(where, scope);
      const [result, total] = await summed(table, () =>
        purgeDeletes(table.context, isWanted, { where: filter, ...scope.work }),
      );
      const columns =
        "rewritten_delete_files_count int, added_delete_files_count int, rewritten_bytes_count long, added_bytes_count long";
      const files = ["removed", "added"].map((change) => total(`${change}-delete-files`));
      const bytes = [total("removed-files-size") - result.bytesRemoved, total("added-files-size") - result.bytesAdded];
      return output(scope, columns, byPosition(columns, [...files, ...bytes.map((it) => Math.max(it, 0))]), result);
    }),
  },
  expire_snapshots: {
    parameters: "older_than retain_last max_concurrent_deletes stream_results | dry_run force",
    run: onTable(async (table, { older_than: time, retain_last: last, dry_run: dryRun, force }, scope) => {
      const { versions, files } = await table.expire({
        olderThan: instantOf(time),
        keepLast: last === undefined ? undefined : Number(last),
        dryRun: dryRun as boolean,
        force: force as boolean,
        ...scope.work,
      });
      if (!scope.isSpark)
        return rowsOf(
          "expired_version long",
          versions.map((version) => ({ expired_version: version })),
        );
      const count = (pattern: RegExp): number => files.filter(({ path }) => pattern.test(path)).length;
      const [avro, lists] = [count(/\.avro$/), count(/(^|\/)snap-[^/]*\.avro$/)];
      const kinds =
        "data_files position_delete_files equality_delete_files manifest_files manifest_lists statistics_files";
      const columns = kinds
        .split(" ")
        .map((kind) => `deleted_${kind}_count long`)
        .join();
      return rowsOf(columns, [byPosition(columns, [0, 0, 0, avro - lists, lists, count(/\.(stats|puffin)$/)])]);
    }),
  },
  remove_orphan_files: {
    parameters: "older_than | dry_run force max_concurrent_deletes stream_results",
    run: onTable(async (table, { older_than: time, dry_run: dryRun, force }, { work, isSpark }) => {
      const options = { olderThan: instantOf(time), dryRun: dryRun as boolean, force: force as boolean, ...work };
      const { files } = await table.vacuum(options);
      const rows = files.map((file) => ({ ...file, orphan_file_location: locationOf(table.location, file.path) }));
      return rowsOf(`${isSpark ? "" : "path string, bytes long, "}orphan_file_location string`, rows);
    }),
  },
  register_table: {
    parameters: "metadata_file",
    async run(name, { metadata_file: file }, scope) {
      if (typeof file !== "string")
        throw new InputError("register_table needs a metadata_file or a folder, as a string.");
      await scope.warehouse.catalog("register_table");
      const [text, { catalog, ...options }] = await scope.warehouse.locate(name);
      if (!catalog)
        throw withPosition(new InputError("register_table needs a name, NAMESPACE.TABLE, and not a path."), name.start);
      const table = await registerTable(text, file, { ...options, catalog, signal: scope.work.signal });
      const [current] = table.context.format.refs ? await ancestorsOf(table) : [];
      const totals = ["total-records", "total-data-files"].map((key) => current?.summary[key]);
      const columns = "current_snapshot_id long, total_records_count long, total_data_files_count long";
      return output(scope, columns, byPosition(columns, [current?.id, ...totals]), {
        message: `Registered ${table.location} as ${text}.`,
      });
    },
  },
};

function byPosition(columns: string, values: readonly unknown[]): object {
  return Object.fromEntries(columns.split(",").map((column, index) => [column.trim().split(" ")[0]!, values[index]]));
}

/**
 * Runs a compaction. Also returns a function that sums a field of the snapshot summary over the compaction snapshots
 * that were committed meanwhile.
 */
async function summed(
  table: Table,
  compact: () => Promise<OptimizeResult>,
): Promise<[OptimizeResult, (key: string) => number]> {
  const { format } = table.context;
  const before = format.refs && (await format.load()).snapshotId;
  const result = await compact();
  const { snapshotId } = result;
  const all = result.committed && snapshotId !== undefined ? await ancestorsOf(table, { snapshotId }) : [];
  const end = all.findIndex(({ id }) => id === before);
  const made = all.slice(0, end < 0 ? undefined : end).filter(({ summary }) => summary.operation === "replace");
  return [result, (key) => sumBy(made, ({ summary }) => Number(summary[key] ?? 0))];
}

async function ownOrder(table: Table): Promise<readonly string[]> {
  const { configuration } = await table.context.format.load();
  const { sortBy } = formatOrganization(configuration, configuration.schema);
  if (sortBy) return sortBy;
  throw new InputError("The strategy 'sort' needs a sort_order.");
}

/** These say how Spark chooses and schedules its groups of files. No row depends on them. */
const SCHEDULING =
  /^(partial-progress\..*|max-concurrent-file-group-rewrites|max-file-group-size-bytes|rewrite-job-order|min-input-files|m(in|ax)-file-size-bytes|delete-(file|ratio)-threshold|use-starting-sequence-number|remove-dangling-deletes|rewrite-all|target-file-size-bytes)$/;

function readOptions(options: unknown = new Map()): { targetFileSize: number | undefined; rewritesAll: boolean } {
  if (!isMap(options)) throw new InputError("Write options as map('key', 'value', ...).");
  const other = [...options.keys()].map(String).find((key) => !SCHEDULING.test(key));
  if (other !== undefined) throw new UnsupportedError(`The option ${quoted(other)} is not supported.`);
  const size = options.get("target-file-size-bytes");
  if (size !== undefined && !(Number(size) > 0)) throw new InputError("target-file-size-bytes is a number of bytes.");
  return {
    targetFileSize: size === undefined ? size : Number(size),
    rewritesAll: /^true$/i.test(String(options.get("rewrite-all"))),
  };
}

/** The text of a `where` is in the connection's dialect. */
function filterOf(where: unknown, { isSpark }: Scope): Where | undefined {
  return inDialect({ where: where as Where | undefined }, { dialect: isSpark ? "spark" : undefined }).where;
}
