// The only file of this folder that the other layers import. The rest is loaded when there is work for Spark.
import type { Executor } from "../table/executor.js";
import { InputError } from "../util/errors.js";
import { parseAddress } from "./connect/address.js";
import { SparkServer } from "./connect/server.js";
import { refuse } from "./translate/text.js";
import type { Engine } from "../engine/duckdb/engine.js";

/** For the command, which refuses some flags beside `--spark` before it looks at the server's address. */
export { refuse as refuseOnSpark };

/** Where the heavy work is sent. */
export interface SparkOptions {
  /**
   * A Spark Connect server, such as `sc://host:15002` or `sc://host:443/;use_ssl=true;token=TOKEN`.
   *
   * A token implies TLS, except on loopback. To trust a private authority, set `GRPC_DEFAULT_SSL_ROOTS_FILE_PATH`. The
   * address can also have `user_id`, `user_agent` and `grpc_max_message_size`. Other parameters are sent as headers.
   *
   * A subquery of an update, a delete or a merge is answered before the write, so a change to its rows is no conflict.
   * On Iceberg, the filter of an overwrite must match whole files. On Delta, that of `optimize` takes only partition
   * columns.
   */
  readonly spark?: string;
  /** With `catalog`: the name under which that server knows the same catalog. */
  readonly sparkCatalog?: string;
}

/** The executor that the options name. Undefined if they name none, and so all work is local. */
export function executorOf({ spark, sparkCatalog }: SparkOptions, engine: Engine): Executor | undefined {
  if (sparkCatalog !== undefined && (spark === undefined || typeof sparkCatalog !== "string" || sparkCatalog === ""))
    throw new InputError("sparkCatalog (--spark-catalog) is a catalog's name, and goes with spark (--spark).");
  if (spark === undefined) return undefined;
  const server = new SparkServer(parseAddress(spark), sparkCatalog, engine);
  return {
    async handleOn(table) {
      const { SparkTable } = await import("./table.js");
      return new SparkTable(table, server);
    },
    async prepareQuery(text, columns, inputs) {
      const { SparkQuery, translatedSql } = await import("./query.js");
      return new SparkQuery(server, columns, (job) => translatedSql(server, job, text, columns, inputs));
    },
    async prepareWritten(query, columns) {
      const { SparkQuery, passThroughSql } = await import("./query.js");
      return new SparkQuery(server, columns, (job) => passThroughSql(server, job, query, columns));
    },
    refuse,
    close: () => server.close(),
  };
}
