import { LIVING_WORKLOADS } from "./living.js";
import { POSTGRES_WORKLOADS } from "./postgres.js";
import { PRUNING_WORKLOADS } from "./pruning.js";
import { SHAPE_WORKLOADS } from "./shapes.js";
import { drift, faster, memory, noneFails, requestsEach, within, withinSum } from "./targets.js";
import { TPCH_WORKLOADS } from "./tpch.js";

export const SIZES = {
  tiny: {
    rows: 20_000,
    objects: 4000,
    files: 200,
    commits: 10,
    writers: 2,
    contestedRows: 20_000,
    unattendedCommits: 150,
    updateSeconds: 3,
    tpchScale: 0.01,
  },
  quick: {
    rows: 1_000_000,
    objects: 200_000,
    files: 10_000,
    commits: 100,
    writers: 8,
    contestedRows: 300_000,
    unattendedCommits: 500,
    updateSeconds: 60,
    tpchScale: 0.1,
  },
  full: {
    rows: 10_000_000,
    objects: 1_000_000,
    files: 100_000,
    commits: 500,
    writers: 8,
    contestedRows: 300_000,
    unattendedCommits: 2000,
    updateSeconds: 600,
    tpchScale: 1,
  },
};

const VARVE = { varve: { program: "varve" } };
const PEER = { peer: { program: "peer" } };
/** A peer may be quicker with a file that it has read whole, or with a stream. */
const PEER_LOADS = { peer: { program: "peer" }, "peer streaming": { program: "peer", streaming: true } };
/** They read the table that Varve wrote. */
const READERS = {
  Polars: { program: "polars", madeBy: "varve" },
  "DuckDB's extension": { program: "extensions", madeBy: "varve" },
};
/** By default DuckLake keeps a commit of ten rows in its catalog, and writes no file. It has no format but its own. */
const DUCKLAKE = {
  DuckLake: { program: "extensions", inlinedRows: 10 },
  "DuckLake, a file a commit": { program: "extensions", inlinedRows: 0 },
};
const ENGINE = { duckdb: { program: "duckdb" } };
const ENGINE_BOTH_WAYS = { ...ENGINE, "duckdb copy-on-write": { program: "duckdb", rewrites: true } };
const BOTH_WAYS = {
  "varve copy-on-write": { program: "varve" },
  "varve merge-on-read": { program: "varve", mergeOnRead: true },
};
/** On object storage both formats are held against delta-rs, the quicker peer, and so use its compression. */
const ON_S3 = { onS3: true, sides: { ...VARVE, peer: { program: "peer", format: "delta" } } };
const ON_DISTANT_S3 = { ...ON_S3, delayMs: 30 };

/** Each format's default, which the peers share. */
const compressionOf = (format) => (format === "delta" ? "snappy" : "zstd");
const smallRows = (count) => `SELECT id, 19.90 AS amount FROM range(${count}) t(id)`;
const ALL_ORDERS = "FROM orders";

const load = ({ rows }, format) => ({ job: "load", rows, compression: compressionOf(format), leaves: ALL_ORDERS });
const onOrders = (size, format) => ({ rows: size.rows, compression: compressionOf(format), before: "load" });
const aggregate = (size, format) => ({
  ...onOrders(size, format),
  job: "aggregate",
  answers: "SELECT status, sum(amount) FROM orders GROUP BY ALL",
});
/** A landing folder: ten rows in each of many files. */
const loadFolder =
  (fileFormat) =>
  ({ files }) => {
    const count = Math.min(files, 10_000);
    return { job: "loadFolder", fileFormat, count, leaves: smallRows(10 * count), once: true, sides: VARVE };
  };
const appends = (commits) => ({ job: "appends", before: "create", commits, leaves: smallRows(10 * commits) });

/**
 * A workload is a function of the size and the format. It gives its `sides`, its `targets`, and parameters for the
 * programs in programs/, which a side may override. Besides those:
 *
 * - `before`: a job that makes the table, untimed
 * - `madeBy`: the program that runs `before` and reads the table afterwards, if not the side's own
 * - `truth`: a job whose answer every side must give, in place of `leaves` or `answers`
 * - `leaves`: SQL over the inputs for the rows that the table must have afterwards
 * - `answers`: SQL over the inputs for what the job must answer
 * - `heapMebibytes`: a limit on the JavaScript heap
 * - `peerReads`: the format's peer must find those rows in the table too
 * - `onS3`: the table is on MinIO, and with `delayMs` behind a proxy that holds each request for so long
 * - `once`: one run is enough
 */
export const WORKLOADS = {
  load: (size, format) => ({
    ...load(size, format),
    sides: { ...VARVE, ...ENGINE, ...PEER_LOADS, Polars: { program: "polars" } },
    targets: [
      within("varve", 1.1, "duckdb"),
      ...Object.keys(PEER_LOADS).map((side) => faster("varve", 1.5, side)),
      memory("varve", 512),
    ],
  }),
  "load-by-day": (size, format) => ({
    ...load(size, format),
    partitionBy: "day",
    sides: { ...VARVE, ...ENGINE, ...PEER },
    targets: [faster("varve", 1.3, "peer"), memory("varve", 1024)],
  }),
  "load-scattered": (size, format) => ({
    ...load(size, format),
    scattered: true,
    partitionBy: "day",
    sides: { ...VARVE, ...PEER },
    targets: [memory("varve", 512)],
  }),
  "load-by-status": (size, format) => ({ ...load(size, format), partitionBy: "status", once: true, sides: VARVE }),
  ...Object.fromEntries(["csv", "jsonl", "parquet"].map((type) => [`load-folder-${type}`, loadFolder(type)])),
  "load-stream": ({ rows }) => ({
    job: "stream",
    count: rows,
    leaves: smallRows(rows),
    sides: {
      ...VARVE,
      "varve from a file": { program: "varve", job: "streamFromFile" },
      "a bare loop": { program: "loop", answers: `SELECT ${rows}` },
    },
    targets: [withinSum("varve", 2, ["a bare loop", "varve from a file"])],
  }),
  aggregate: (size, format) => ({
    ...aggregate(size, format),
    sides: { ...VARVE, ...ENGINE, ...PEER, ...READERS },
    targets: [within("varve", 1.3, "duckdb"), faster("varve", 2, "peer")],
  }),
  "aggregate-masked": (size, format) => ({
    ...aggregate(size, format),
    before: "loadAndDelete",
    where: "customer_id < 100",
    mergeOnRead: true,
    answers: "SELECT status, sum(amount) FROM orders WHERE customer_id >= 100 GROUP BY ALL",
    sides: { ...VARVE, ...READERS },
  }),
  delete: (size, format) => ({
    ...onOrders(size, format),
    job: "delete",
    where: "customer_id < 100",
    leaves: "FROM orders WHERE customer_id >= 100",
    sides: { ...BOTH_WAYS, ...ENGINE_BOTH_WAYS, ...PEER },
    targets: [
      faster("varve merge-on-read", 25, "peer"),
      faster("varve copy-on-write", format === "delta" ? 1.2 : 2, "peer"),
    ],
  }),
  "delete-neighbours": (size, format) => {
    const where = `id >= ${size.rows / 2} AND id < ${size.rows / 2 + size.rows / 1000}`;
    return {
      ...onOrders(size, format),
      job: "delete",
      where,
      leaves: `FROM orders WHERE NOT (${where})`,
      sides: { ...VARVE, ...PEER },
      targets: [faster("varve", 4, "peer")],
    };
  },
  update: (size, format) => ({
    ...onOrders(size, format),
    job: "reprice",
    where: "customer_id < 100",
    leaves: "SELECT id, amount + CAST(customer_id < 100 AS INT) AS amount FROM orders",
    // PyIceberg has no update.
    sides: format === "delta" ? { ...VARVE, ...PEER } : VARVE,
    targets: [memory("varve", 512), ...(format === "delta" ? [faster("varve", 3, "peer")] : [])],
  }),
  upsert: (size, format) => ({
    ...onOrders(size, format),
    job: "upsert",
    leaves: "FROM orders ANTI JOIN changes USING (id) UNION ALL FROM changes",
    sides: { ...BOTH_WAYS, ...ENGINE_BOTH_WAYS, ...PEER },
    targets: [
      faster("varve merge-on-read", format === "delta" ? 15 : 50, "peer"),
      faster("varve copy-on-write", format === "delta" ? 1.2 : 3, "peer"),
      ...Object.keys(BOTH_WAYS).map((side) => memory(side, 512)),
    ],
  }),
  "sort-in-256MiB": (size, format) => ({
    ...onOrders(size, format),
    memoryLimit: "256MiB",
    answers: "SELECT count(*), sum(id) FROM orders",
    once: true,
    sides: {
      "varve copy": { program: "varve", job: "sortedCopy" },
      "varve optimize": { program: "varve", job: "sortedInPlace" },
      "varve export": { program: "varve", job: "sortedExport" },
    },
    targets: ["varve copy", "varve optimize", "varve export"].map((side) => memory(side, 450)),
  }),
  appends: ({ commits }, format) => ({
    ...appends(commits),
    // DuckDB's iceberg extension writes only through a REST catalog.
    sides: {
      ...VARVE,
      ...PEER,
      ...DUCKLAKE,
      ...(format === "delta" && { "DuckDB's extension": READERS["DuckDB's extension"] }),
    },
    targets: [faster("varve", format === "delta" ? 10 : 40, "peer"), drift("varve", 2)],
  }),
  contention: ({ commits, writers }) => ({
    ...appends(commits / 10),
    writers,
    leaves: smallRows(commits * writers),
    sides: { ...VARVE, ...PEER },
    targets: [noneFails("varve"), faster("varve", 2, "peer")],
  }),
  plan: ({ files }, format) => ({
    job: "plan",
    files,
    // Each file has a thousand ids.
    where: `id >= ${files * 500} AND id < ${files * 500 + 10_000}`,
    answers: "SELECT 10",
    sides: { ...VARVE, ...PEER, ...(format === "delta" && { "a bare loop": { program: "hyparquet" } }) },
    targets: [faster("varve", format === "delta" ? 1 : 20, "peer")],
  }),
  "objects-out": ({ objects }) => ({
    job: "objectsOut",
    before: "load",
    rows: objects,
    answers: "SELECT count(*), sum(id), sum(length(note)) FROM orders",
    sides: { ...VARVE, ...ENGINE, hyparquet: { program: "hyparquet" }, "a bare loop": { program: "loop" } },
    targets: [faster("varve", 3, "hyparquet")],
  }),
  "objects-in": ({ objects }) => ({
    job: "objectsIn",
    rows: objects,
    leaves: ALL_ORDERS,
    sides: { ...VARVE, "hyparquet-writer": { program: "hyparquet" } },
    targets: [faster("varve", 2, "hyparquet-writer")],
  }),
  writer: ({ objects, commits }) => ({
    before: "create",
    sides: {
      varve: { program: "varve", job: "writer", count: objects / 5, leaves: smallRows(objects / 5) },
      "varve a commit a row": { program: "varve", job: "singles", count: commits / 5, leaves: smallRows(commits / 5) },
    },
    targets: [faster("varve", 100, "varve a commit a row")],
  }),
  ...LIVING_WORKLOADS,
  ...POSTGRES_WORKLOADS,
  ...PRUNING_WORKLOADS,
  ...TPCH_WORKLOADS,
  "cold-start": (_, format) => ({
    ...appends(1),
    cold: true,
    sides: { ...VARVE, ...PEER },
    targets: [faster("varve", format === "delta" ? 1.3 : 6, "peer")],
  }),
  "s3-appends": ({ commits }) => ({ ...appends(commits / 5), ...ON_S3 }),
  "s3-appends-30ms": (_, format) => ({
    ...appends(50),
    ...ON_DISTANT_S3,
    targets:
      format === "delta" ? [faster("varve", 1.8, "peer")] : [faster("varve", 1.4, "peer"), requestsEach("varve", 8)],
  }),
  "s3-load-30ms": (size) => ({ ...load(size, "delta"), ...ON_DISTANT_S3 }),
  "s3-aggregate": (size) => ({ ...aggregate(size, "delta"), ...ON_S3, targets: [faster("varve", 1, "peer")] }),
  "s3-aggregate-30ms": (size) => ({
    ...aggregate(size, "delta"),
    ...ON_DISTANT_S3,
    targets: [faster("varve", 1.5, "peer")],
  }),
};

/** Iceberg's metadata file grows with each snapshot that it keeps. */
function expiringAppends({ commits }, format) {
  return { ...appends(commits), sides: format === "iceberg" ? { varve: { program: "varve", expiring: true } } : {} };
}

/** Varve's sides of some workloads, each at its size and at ten times that; and the shapes of input. */
export function growthWorkloads() {
  const names = ["load", "load-by-day", "load-scattered", "aggregate", "delete", "update", "upsert", "plan", "appends"];
  const chosen = [...names.map((name) => [name, WORKLOADS[name]]), ["appends-expiring", expiringAppends]];
  const grownOnes = chosen.map(([name, workload]) => [name, (size, format) => grown(workload, size, format)]);
  return { ...Object.fromEntries(grownOnes), ...SHAPE_WORKLOADS };
}

function grown(workload, size, format) {
  const tenfold = Object.fromEntries(Object.entries(size).map(([name, count]) => [name, count * 10]));
  const { sides, targets = [], ...small } = workload(size, format);
  const { sides: larger, ...large } = workload(tenfold, format);
  const own = Object.keys(sides).filter((name) => sides[name].program === "varve");
  return {
    sides: Object.fromEntries(
      own.flatMap((name) => [
        [name, { ...small, ...sides[name] }],
        [`${name} ×10`, { ...large, ...larger[name] }],
      ]),
    ),
    targets: [
      ...own.map((name) => within(`${name} ×10`, 1.5, name)),
      ...targets.filter(({ mebibytes }) => mebibytes).map(({ side, mebibytes }) => memory(`${side} ×10`, mebibytes)),
    ],
  };
}
