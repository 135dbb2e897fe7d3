import { runtimeOf } from "../runtime/runtime.js";
import { executorOf, type SparkOptions } from "../spark/executor.js";
import { cancellable } from "../storage/cancellation.js";
import { checkTableOptions, TABLE_KEYS } from "../table/locate/locate.js";
import type { SignalOptions, TableOptions } from "../table/shared/options.js";
import type { Infers } from "../table/shared/row-checks.js";
import { checkKeys } from "../util/known-keys.js";
import { checkDialect, type Dialect } from "../util/sql-dialects.js";
import type { Lake } from "./lake.js";

/** Where `connect` finds tables, and how it opens them. */
export interface ConnectOptions extends TableOptions, SparkOptions, SignalOptions {
  /** The folder in which tables are found by name. By default the working folder. */
  readonly warehouse?: string | URL;
  /** Whose SQL the statements are in, and the filters of the tables that `table` gives. By default `"duckdb"`. */
  readonly dialect?: Dialect;
}

/** Opens a folder of tables, or a catalog, for SQL. */
export function connect<const Options = unknown>(options?: ConnectOptions | Infers<Options>): Promise<Lake<Options>>;
export function connect(options: ConnectOptions = {}): Promise<Lake> {
  return cancellable(options?.signal, async () => {
    checkKeys(options, ["warehouse", "dialect", "spark", "sparkCatalog", "signal", ...TABLE_KEYS], "connect");
    const { warehouse, dialect, spark, sparkCatalog, ...tableOptions } = options;
    // The signal is for this call, and the options are for every table of the lake.
    delete tableOptions.signal;
    checkTableOptions(tableOptions);
    checkDialect(dialect);
    const [{ Lake }, { warehouseOf }] = await Promise.all([import("./lake.js"), import("./session/open-warehouse.js")]);
    const lakeWarehouse = warehouseOf(warehouse, tableOptions);
    return new Lake(lakeWarehouse, executorOf({ spark, sparkCatalog }, runtimeOf(options).engine), dialect);
  });
}
