import type { Predicate } from "../../../model/table/predicate.js";
import { quoteName } from "../../../util/sql-fragment.js";
import { nameOf } from "../../../storage/location.js";
import { parseJson } from "../../codecs/json.js";
import { toAction, type Action, type FileAction } from "../log/actions.js";
import type { Log } from "../log/log.js";
import type { ParquetFile } from "./parquet-file.js";
import { MAX_CACHED_FILES } from "../log/log-segment.js";
import { mayMatchSql } from "./data-skipping-sql.js";
import type { Metadata } from "../metadata/table-configuration.js";
import type { QueriedFile } from "../../parquet-queries.js";

/** Lets the checkpoint reader skip files that cannot match a predicate. The reader is free to return them anyway. */
export interface DataSkippingFilter {
  readonly metadata: Metadata;
  readonly predicate: Predicate;
  /** Receives the number of live files that were skipped. */
  readonly onSkipped: (count: number) => void;
  /**
   * The files that later commits name. They are never skipped, because only log replay can tell whether they are live.
   */
  readonly named?: ReadonlySet<string>;
}

/**
 * The largest fraction of files that may pass. They are all held in memory, and if many pass, skipping saves nothing.
 */
const MAX_PASSING_FRACTION = 1 / 4;

const TEXT = { kind: "string" } as const;

/**
 * The `add` actions of a large checkpoint that may match, in batches. DuckDB scans the statistics several times faster
 * than JavaScript decodes them. Undefined if the caller has to decode the whole file instead.
 */
export async function skipAdds(
  log: Log,
  location: string,
  file: ParquetFile,
  skipping: DataSkippingFilter,
): Promise<Action[][] | undefined> {
  const queries = log.parquetQueries;
  const column = file.columns.findIndex(({ element }) => element.name === "add");
  const fields = file.columns[column]?.children.map(({ element }) => element.name) ?? [];
  const rows = file.groups.reduce((sum, group) => sum + Number(group.num_rows), 0);
  if (rows <= MAX_CACHED_FILES || !fields.includes("stats") || !queries) return undefined;
  const condition = mayMatchSql(skipping.predicate, skipping.metadata, queries.sql);
  if (condition === undefined) return undefined;

  // If DuckDB fails, the result is undefined and the JavaScript decoder reads the file. Its error for a damaged file
  // lets the caller fall back on other log files.
  return queries.withColumn(location, column, async (queried) => {
    const { from } = queried;
    const members = fields.filter((name) => !name.endsWith("_parsed")).map(quoteName);
    const record = `struct_pack(${members.map((name) => `${name} := add.${name}`).join(", ")})`;
    const passes = `(${condition}) OR ${await isNamed(queried, skipping.named)}`;
    const limit = Math.ceil(rows * MAX_PASSING_FRACTION);
    const batches: FileAction[][] = [];
    let passed = 0;
    // Without ORDER BY, DuckDB would keep the order by using one thread.
    const query = `SELECT CAST(to_json(${record}) AS VARCHAR) FROM ${from} WHERE add.path IS NOT NULL AND (${passes})
      ORDER BY file_row_number LIMIT ${limit}`;
    for await (const { length, columns } of queried.stream(query, [TEXT])) {
      const toAdd = (text: string) => toAction("add", parseJson(text, location), log.root, location) as FileAction;
      batches.push((columns[0] as string[]).map(toAdd));
      passed += length;
    }
    const needsTyped = fields.includes("stats_parsed") && batches.flat().some(({ record }) => !record.stats);
    if (passed === limit || needsTyped) return undefined;
    const [[total, pathless]] = (await queried.rows(
      `SELECT count(add.path), count(add.size) FILTER (add.path IS NULL) FROM ${from}`,
      [{ kind: "long" }, { kind: "long" }],
    )) as [[bigint, bigint]];
    if (pathless > 0n) return undefined;
    skipping.onSkipped(Number(total) - passed);
    return batches;
  });
}

/** SQL for whether an `add` may be one of these files. It compares file names, and lets any name with escapes pass. */
async function isNamed(file: QueriedFile, locations: DataSkippingFilter["named"]): Promise<string> {
  if (!locations?.size) return "false";
  const name = "split_part(add.path, '/', -1)";
  return `contains(${name}, '%') OR ${name} IN (${await file.selectTexts(Array.from(locations, nameOf))})`;
}
