// Under a LIMIT without ORDER BY, the first files that have enough rows will do.
import type { Session } from "../../engine/duckdb/engine.js";
import { sourceSql, type TableScan } from "../../engine/plan/sources.js";
import { predicateOfAll } from "../../engine/plan/term-predicates.js";
import { liveRowCount, type DataFile } from "../../model/table/data-file.js";
import { fileMustMatch } from "../../model/table/pruning.js";
import { probe, type Read } from "./read.js";

/** DuckDB stops early by itself, so on a local disk all that can be saved is the opening of each file. */
const FEW_LOCAL_FILES = 8;

export async function filesForLimit(
  session: Session,
  read: Read,
  scan: TableScan,
  wanted: number,
): Promise<readonly DataFile[]> {
  const files = read.files!;
  const predicate = predicateOfAll(scan.conditions);
  const mayProbe =
    files.length > (read.input.stored!.isRemote ? 1 : FEW_LOCAL_FILES) && sourceSql(scan, "", true) !== undefined;
  let [taken, found] = [0, 0];
  while (taken < files.length && found < wanted) {
    const known = fileMustMatch(predicate, files[taken]!) ? liveRowCount(files[taken]!) : NaN;
    // Where the metadata cannot tell, the rows are counted in batches that double. The last could save nothing.
    const batch = files.slice(taken, Number.isNaN(known) && mayProbe ? 2 * taken + 1 : taken + 1);
    taken += batch.length;
    if (!Number.isNaN(known)) found += known;
    else if (mayProbe && taken < files.length) {
      const counted = await probe(session, { ...read, files: batch }, async (other, rows) => {
        const limit = Math.min(wanted - found, Number.MAX_SAFE_INTEGER);
        const [row] = await other.json(`SELECT count(*) AS n FROM (${sourceSql(scan, rows, true)} LIMIT ${limit})`);
        return Number(row!.n);
      });
      if (counted === undefined) return files;
      found += counted;
    }
  }
  return files.slice(0, taken);
}
