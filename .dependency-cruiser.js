// The order of the source's folders, and the ban on import cycles. Imports of types and dynamic imports count too.

/** In each of these folders, a part imports only from the parts after it. "." is the files directly in the folder. */
const ORDERS = {
  src: [
    "cli",
    "ui",
    ".",
    "postgres",
    "sql",
    "spark",
    "table",
    "runtime",
    "transaction",
    "formats",
    "engine",
    "parquet",
    "storage",
    "model",
    "util",
  ],
  "src/ui": [".", "answers", "page", "shared"],
  "src/postgres": [".", "lake", "source", "shape"],
  "src/sql": [
    ".",
    "statements",
    "procedures",
    "definitions",
    "query",
    "pruning",
    "metadata",
    "session",
    "parser",
    "tokens",
  ],
  "src/spark": [".", "writes", "sources", "dialects", "translate", "connect"],
  "src/table": [".", "adopt", "maintenance", "locate", "writer", "statements", "keys", "read", "due", "run", "shared"],
  "src/transaction": ["compaction", "."],
  "src/formats/delta": [
    "unity",
    ".",
    "maintenance",
    "commit",
    "evolve",
    "snapshot",
    "checkpoint",
    "files",
    "metadata",
    "log",
  ],
  "src/formats/iceberg": [
    "rest",
    "sql",
    ".",
    "inspect",
    "maintenance",
    "commit",
    "evolve",
    "snapshot",
    "operations",
    "manifest",
    "metadata",
    "avro",
    "util",
  ],
  "src/engine": [
    "sources",
    "splice",
    "export",
    "write",
    "read",
    "expression",
    "plan",
    "syntax",
    "parquet",
    "js-parquet",
    "arrow",
    "duckdb",
    "sql",
  ],
  "src/engine/expression/from-spark": ["analysis", "syntax", "functions", "core"],
  "src/engine/parquet": [".", "footer"],
  "src/engine/sources": [".", "parts", "workbook", "csv", "json", "text", "file", "infer", "rejects"],
  "src/model": ["table", "schema", "values", "types"],
};

const forbid = (name, comment, from, to) => ({ name, comment, severity: "error", from, to });

const orderRules = Object.entries(ORDERS).flatMap(([folder, parts]) => {
  const pathOf = (part) => (part === "." ? `^${folder}/[^/]+$` : `^${folder}/${part}/`);
  const comment = `In ${folder}, imports point down: ${parts.join(" > ")}.`;
  return parts
    .slice(1)
    .map((part, index) =>
      forbid("folder-order", comment, { path: pathOf(part) }, { path: parts.slice(0, index + 1).map(pathOf) }),
    );
});

export default {
  forbidden: [
    forbid("no-cycle", "Move what both files need into a file of its own.", {}, { circular: true }),
    ...orderRules,
    forbid(
      "format-seam",
      "Go through the seam, formats/format.ts.",
      { pathNot: "^src/formats/" },
      { path: "^src/formats/(delta|iceberg)/" },
    ),
    forbid(
      "ui-public-api",
      "The page's server reaches tables only as any program can, through index.ts.",
      { path: "^src/ui/" },
      { path: "^src/", pathNot: "^src/(ui/|index\\.ts$|util/collections\\.ts$)" },
    ),
    forbid(
      "formats-apart",
      "The formats never import each other.",
      { path: "^src/formats/(delta|iceberg)/" },
      { path: "^src/formats/(delta|iceberg)/", pathNot: "^src/formats/$1/" },
    ),
    forbid(
      "executor-seam",
      "Go through the Executor interface, which spark/executor.ts makes.",
      { pathNot: "^src/spark/" },
      { path: "^src/spark/", pathNot: "^src/spark/executor\\.ts$" },
    ),
    forbid(
      "hyparquet-internals",
      "Only parquet/ reaches into the files of the Parquet library, which can change in any release.",
      { pathNot: "^src/parquet/" },
      {
        path: "node_modules/hyparquet(-writer)?/",
        pathNot: "node_modules/hyparquet(-writer)?/(src|types)/(index|node)\\.",
      },
    ),
    forbid(
      "parquet-footers",
      "Only parquet/ checks and parses Thrift. Read a footer through one of its readers.",
      { pathNot: "^src/parquet/" },
      { path: "^src/parquet/thrift\\.ts$" },
    ),
    forbid(
      "formats-without-engine",
      "A format is given what it needs of the engine in its FormatContext.",
      { path: "^src/formats/" },
      { path: "^src/engine/" },
    ),
    forbid("duckdb", "Only engine/ imports DuckDB.", { pathNot: "^src/engine/" }, { path: "node_modules/@duckdb/" }),
    forbid(
      "portable",
      "The simulator runs this code, so it uses no Node built-in.",
      { path: "^src/(transaction|formats|parquet|model|util)/" },
      { dependencyTypes: ["core"] },
    ),
    forbid("unresolved", "The other rules cannot judge an import that is not found.", {}, { couldNotResolve: true }),
  ],
  options: {
    tsPreCompilationDeps: true,
    doNotFollow: "node_modules",
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "node", "types", "default"] },
  },
};
