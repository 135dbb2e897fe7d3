// The 22 queries of TPC-H, one after another. It is no official run: there are no refreshes and no parallel streams.
import { within } from "./targets.js";

const TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"];

/** About one row in a hundred, in every row group of the two large tables. */
const DELETED = { lineitem: "l_orderkey % 97 = 0", orders: "o_orderkey % 97 = 0" };

const queries =
  (deleted, times = 1) =>
  ({ tpchScale }, format) => ({
    job: "queries",
    before: "loadTables",
    madeBy: "varve",
    scale: times * tpchScale,
    once: times > 1,
    tables: TABLES,
    deleted,
    mergeOnRead: deleted !== undefined,
    formatVersion: format === "iceberg" ? 3 : undefined,
    compression: format === "delta" ? "snappy" : "zstd",
    truth: { program: "duckdb", job: "queries", onInputs: true },
    sides: {
      varve: { program: "varve" },
      // It cannot read deletion vectors, so it leaves out the same rows by the filter that deleted them.
      duckdb: { program: "duckdb" },
      "DuckDB's extension": { program: "extensions" },
    },
    targets: [within("varve", 1.15, "duckdb")],
  });

export const TPCH_WORKLOADS = {
  tpch: queries(undefined),
  "tpch-masked": queries(DELETED),
  "tpch-fivefold": queries(undefined, 5),
  "tpch-masked-fivefold": queries(DELETED, 5),
};
