// Under a LIMIT without ORDER BY, it is enough to read the first files that together have that many rows.
import type { Session } from "../../engine/duckdb/engine.js";
import { sourceSql, type TableScan } from "../../engine/plan/sources.js";
import { predicateOfAll } from "../../engine/plan/term-predicates.js";
import { liveRowCount } from "../../model/table/data-file.js";
import { fileMustMatch } from "../../model/table/pruning.js";
import { probe, type PlannedRead } from "./read.js";

/** DuckDB stops early by itself, so on a local disk all that can be saved is the opening of each file. */
const FEW_LOCAL_FILES = 8;
/** A file with no more rows than this is likely to have one row group. */
const ROWS_OF_GROUP = 125_000;
/** A slice has the row groups that start in it, and the first starts just after the four bytes that open the file. */
const FIRST_BYTES = 1024;

export async function narrowToLimit(
  session: Session,
  all: PlannedRead,
  scan: TableScan,
  wanted: number,
): Promise<PlannedRead> {
  // Different OFFSETs select different numbers of files. The files must be read in order, so that each page continues
  // where the previous one ended.
  const read = { ...all, inOrder: true };
  const [files, { isRemote }] = [read.files!, read.input.stored!];
  const isCountable = sourceSql(scan, "", true) !== undefined;
  /** How many rows pass the conditions, up to the number wanted. */
  const count = (part: PlannedRead): Promise<number | undefined> =>
    probe(session, part, async (other, rows) => {
      const limit = Math.min(wanted, Number.MAX_SAFE_INTEGER);
      const [row] = await other.json(`SELECT count(*) AS n FROM (${sourceSql(scan, rows, true)} LIMIT ${limit})`);
      return Number(row!.n);
    });

  const [first] = files;
  if (isRemote && isCountable && first && (first.rows ?? Infinity) > ROWS_OF_GROUP && wanted < ROWS_OF_GROUP) {
    const firstGroup = { ...read, files: [first], slice: { location: first.location, offset: 0, length: FIRST_BYTES } };
    if (((await count(firstGroup)) ?? 0) >= wanted) return firstGroup;
  }

  const predicate = predicateOfAll(scan.conditions);
  const mayCount = isCountable && files.length > (isRemote ? 1 : FEW_LOCAL_FILES);
  let [taken, found] = [0, 0];
  while (taken < files.length && found < wanted) {
    const known = fileMustMatch(predicate, files[taken]!) ? liveRowCount(files[taken]!) : NaN;
    // Where the metadata cannot tell, the rows are counted in batches that double. Counting the last could save nothing.
    const batch = files.slice(taken, Number.isNaN(known) && mayCount ? 2 * taken + 1 : taken + 1);
    taken += batch.length;
    if (!Number.isNaN(known)) found += known;
    else if (mayCount && taken < files.length) {
      const counted = await count({ ...read, files: batch });
      if (counted === undefined) return read;
      found += counted;
    }
  }
  return { ...read, files: files.slice(0, taken) };
}
