import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

/** Node parses any extra certificates at every start, which takes longer than most commands do. */
const QUICK_START = { NODE_EXTRA_CA_CERTS: "" };

/** For the tests' own copy of the SDK. Tests that look for warnings start their programs without these. */
const OWN_AWS_SDK = { AWS_EC2_METADATA_DISABLED: "true", AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true" };

/** Tests that take long, and rarely depend on what a change touches. Without them CI stays within 25 minutes. `VARVE_SLOW=1` includes them. */
const SLOW = [
  "test/engine/sources/many-files.test.ts",
  "test/engine/splice/splice.test.ts",
  "test/interop/readers/**",
  "test/package/git.test.ts",
  "test/package/release-0.1.test.ts",
  "test/processes/feed-property.test.ts",
  "test/processes/kafka/**",
  "test/processes/turns.test.ts",
  "test/simulation/checker.test.ts",
  "test/spark/adopt.test.ts",
  "test/spark/clustering.test.ts",
  "test/spark/columns.test.ts",
  "test/spark/conformance.test.ts",
  "test/spark/connect/cluster.test.ts",
  "test/spark/connect/translation.test.ts",
  "test/spark/definitions.test.ts",
  "test/spark/dialect/**",
  "test/spark/flink/**",
  "test/spark/functions/every-case.test.ts",
  "test/spark/iceberg-layouts.test.ts",
  "test/spark/protocol.test.ts",
  "test/spark/splices.test.ts",
  "test/spark/statements.test.ts",
  "test/spark/{busy-optimize,turns,upkeep}.test.ts",
  "test/stores/cache-limit.test.ts",
  "test/stores/gcs/emulator.test.ts",
  "test/stores/replicate/kills.test.ts",
  "test/stores/replicate/long.test.ts",
  "test/stores/s3-express.test.ts",
  "test/stores/{hdfs,multi-table,rest-features,sql-catalog-peers}.test.ts",
  "test/stores/{maintain,request-events,rest-catalog}.test.ts",
];

/** Tests that need nothing but Node, and go through so many cases that `npm test` would pass three minutes. */
const LONG = [
  "test/cli/create.test.ts",
  "test/conformance/corpus.test.ts",
  "test/conformance/spark-sql.test.ts",
  "test/engine/sources/file/file-groups.test.ts",
  "test/engine/write/{partitioned,writers-agree}.test.ts",
  "test/model-based/sequences.test.ts",
  "test/runtime/events.test.ts",
  "test/sql/definitions/{connection,snapshots}.test.ts",
  "test/sql/pruning/{explain,same-answers}.test.ts",
  "test/sql/query/spark-dialect.test.ts",
  "test/sql/statements/{statements,subqueries}.test.ts",
  "test/table/adopt.test.ts",
  "test/table/clone.test.ts",
  "test/table/maintenance/background.test.ts",
  "test/table/maintenance/obstacles.test.ts",
  "test/table/maintenance/{busy-optimize,lost-metadata,maintain,moved-rows,optimize,unattended}.test.ts",
  "test/table/read/changes.test.ts",
  "test/table/read/{check,damage,pruning}.test.ts",
  "test/table/statements/only-new.test.ts",
  "test/table/statements/{bad-rows,merge-on-read,repair,repair-property,replace}.test.ts",
  "test/table/typing/typing.test.ts",
  "test/transaction/conflicts.test.ts",
  "test/transaction/schedules.test.ts",
];

const IN_PROCESS = {
  env: QUICK_START,
  // Loading the modules again for each file would take longer than many of the files do.
  isolate: false,
  testTimeout: 120_000,
  hookTimeout: 120_000,
};

/** Suites that install things, start many processes or compute for long. Each has its own folder and script. */
const SEPARATE = {
  interop: { globalSetup: "test/interop/install.ts" },
  package: { globalSetup: "test/package/install.ts", env: OWN_AWS_SDK },
  processes: { env: QUICK_START },
  ui: { env: QUICK_START },
  fuzz: {},
  simulation: { isolate: false },
  stores: {
    globalSetup: ["test/interop/install.ts", "test/stores/support/install.ts"],
    env: OWN_AWS_SDK,
  },
  spark: {
    globalSetup: "test/spark/install.ts",
    // Each worker keeps its modules, and so its JVM. On tiny tables a JVM can use only one core, so there are two.
    isolate: false,
    maxWorkers: 2,
    sequence: { groupOrder: 1 },
  },
};

export default defineConfig({
  test: {
    // Tests spend about a quarter of their time waiting for the disk, timers and other processes.
    maxWorkers: availableParallelism() + 1,
    projects: [
      {
        test: {
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: [
            ...LONG,
            ...(process.env.VARVE_SLOW ? [] : SLOW),
            ...Object.keys(SEPARATE).map((name) => `test/${name}/**`),
          ],
          ...IN_PROCESS,
        },
      },
      { test: { name: "long", include: LONG, ...IN_PROCESS } },
      ...Object.entries(SEPARATE).map(([name, options]) => ({
        test: {
          name,
          include: [`test/${name}/**/*.test.ts`],
          exclude: process.env.VARVE_SLOW ? [] : SLOW,
          testTimeout: 300_000,
          hookTimeout: 900_000,
          ...options,
        },
      })),
    ],
  },
});
