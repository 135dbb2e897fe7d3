import { engineErrorOf } from "../../../engine/sql/engine-error.js";
import { withSession, type Session } from "../../../engine/duckdb/engine.js";
import { openFiles } from "../../../engine/parquet/local-files.js";
import { readParquet } from "../../../engine/sql/sql-text.js";
import { CorruptTableError, InputError } from "../../../util/errors.js";
import type { Predicate } from "../../../model/table/predicate.js";
import { quoteName } from "../../../util/sql-fragment.js";
import { nameOf } from "../../../storage/location.js";
import type { DataStore } from "../../../storage/store.js";
import { parseJson } from "../../codecs/json.js";
import { toAction, type Action, type FileAction } from "../log/actions.js";
import type { Log } from "../log/log.js";
import type { ParquetFile } from "./parquet-file.js";
import { MAX_CACHED_FILES } from "../log/log-segment.js";
import { mayMatchSql } from "./data-skipping-sql.js";
import type { Metadata } from "../config/table-configuration.js";

/** Lets the reader of a checkpoint leave out files that cannot match. It may give them all the same. */
export interface DataSkippingFilter {
  readonly metadata: Metadata;
  readonly predicate: Predicate;
  /** Hears how many live files were left out. */
  readonly onSkipped: (count: number) => void;
  /** The files that later commits name. Only the replay can tell whether those are live, so they pass. */
  readonly named?: ReadonlySet<string>;
}

/** What passes is held all at once, and once that is most of the files, nothing is gained. */
const MOST_PASSING = 1 / 4;

const TEXT = { kind: "string" } as const;

/**
 * The `add` actions of a large checkpoint that pass, in batches. DuckDB goes through the statistics several times as
 * fast as JavaScript decodes them. Undefined if the file has to be decoded after all.
 */
export async function skipAdds(
  log: Log,
  location: string,
  file: ParquetFile,
  skipping: DataSkippingFilter,
): Promise<Action[][] | undefined> {
  const column = file.columns.findIndex(({ element }) => element.name === "add");
  const fields = file.columns[column]?.children.map(({ element }) => element.name) ?? [];
  const rows = file.groups.reduce((sum, group) => sum + Number(group.num_rows), 0);
  if (rows <= MAX_CACHED_FILES || !fields.includes("stats") || !("lend" in log.store)) return undefined;
  const condition = mayMatchSql(skipping.predicate, skipping.metadata);
  if (condition === undefined) return undefined;

  async function skip(session: Session): Promise<Action[][] | undefined> {
    const [opened] = await openFiles(session, log.store as DataStore, [{ location }]);
    await opened!.sparse?.fill([column], opened!.sparse.groups);
    const from = readParquet([opened!.path]);
    const members = fields.filter((name) => !name.endsWith("_parsed")).map(quoteName);
    const record = `struct_pack(${members.map((name) => `${name} := add.${name}`).join(", ")})`;
    const passes = `(${condition}) OR ${await isNamed(session, skipping.named)}`;
    const limit = Math.ceil(rows * MOST_PASSING);
    const batches: FileAction[][] = [];
    let passed = 0;
    // Without ORDER BY, DuckDB would keep the order by using one thread.
    const query = `SELECT CAST(to_json(${record}) AS VARCHAR) FROM ${from} WHERE add.path IS NOT NULL AND (${passes})
      ORDER BY file_row_number LIMIT ${limit}`;
    for await (const { length, columns } of session.stream(query, [TEXT])) {
      const toAdd = (text: string) => toAction("add", parseJson(text, location), log.root, location) as FileAction;
      batches.push((columns[0] as string[]).map(toAdd));
      passed += length;
    }
    const needsTyped = fields.includes("stats_parsed") && batches.flat().some(({ record }) => !record.stats);
    if (passed === limit || needsTyped) return undefined;
    const [[total, pathless]] = (await session.rows(
      `SELECT count(add.path), count(add.size) FILTER (add.path IS NULL) FROM ${from}`,
      [{ kind: "long" }, { kind: "long" }],
    )) as [[bigint, bigint]];
    if (pathless > 0n) return undefined;
    skipping.onSkipped(Number(total) - passed);
    return batches;
  }

  return withSession(undefined, skip).catch((error: unknown) => {
    // The decoder says what is wrong with the file, in a way that lets other files of the log stand in.
    if (error instanceof CorruptTableError || error instanceof InputError || engineErrorOf(error)) return undefined;
    throw error;
  });
}

/** By the last part of the path, which is the same in every spelling unless it has escapes. */
async function isNamed(session: Session, locations: DataSkippingFilter["named"]): Promise<string> {
  if (!locations?.size) return "false";
  const [table, name] = [session.newName(), "split_part(add.path, '/', -1)"];
  await session.run(`CREATE TEMPORARY TABLE ${table} (name VARCHAR)`);
  await session.insert(table, [TEXT], [{ length: locations.size, columns: [Array.from(locations, nameOf)] }]);
  return `contains(${name}, '%') OR ${name} IN (SELECT name FROM ${table})`;
}
