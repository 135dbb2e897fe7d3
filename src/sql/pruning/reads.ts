// Decides which files and columns a query reads of each table, from what its plan needs.
import type { Session } from "../../engine/duckdb/engine.js";
import type { TableScan } from "../../engine/plan/sources.js";
import { predicateOfAll } from "../../engine/plan/term-predicates.js";
import { sizeOf } from "../../model/table/data-file.js";
import { anyOf, type Predicate } from "../../model/table/predicate.js";
import { fileMayMatch } from "../../model/table/pruning.js";
import { countFromMetadata, filesWithExtremes } from "./from-metadata.js";
import { joinPredicate } from "./join-keys.js";
import { narrowToLimit } from "./limit.js";
import type { ReadRequest, PlannedRead } from "./read.js";

/**
 * Lists the files that the query's filters allow, and reads no rows. This is what a transaction records as read, so
 * what `narrowReads` leaves out later still counts for conflicts.
 */
export async function listReads(needs: readonly ReadRequest[]): Promise<PlannedRead[]> {
  const reads: PlannedRead[] = [];
  for (const need of needs) {
    const { input, written, named, scans } = need;
    const planned = scans && anyOf(scans.map(({ conditions }) => predicateOfAll(conditions)));
    const predicate: Predicate = planned ? { op: "and", terms: [written, planned] } : written;
    const columns = named.filter(
      (field) => scans?.some(({ used, tested }) => used.has(field) || tested.has(field)) ?? true,
    );
    const listed = await input.stored?.list(predicate);
    const total = listed && listed.files.length + listed.skipped;
    reads.push({ ...need, predicate, columns, files: listed?.files, total });
  }
  return reads;
}

/** Leaves out the files that a join, a limit or the metadata makes needless. It may read some rows to find them. */
export async function narrowReads(session: Session, listed: readonly PlannedRead[]): Promise<PlannedRead[]> {
  const reads = new Map(listed.map((read) => [read.name, narrowToExtremes(read)]));
  const readOf = (scan: TableScan): PlannedRead => reads.get(scan.name)!;
  // The smallest tables go first, since each may prune a larger one in turn.
  const bySize = [...reads.values()].sort((a, b) => sizeOf(a.files ?? []) - sizeOf(b.files ?? []));
  for (const read of bySize) {
    if (!read.files || !read.scans?.length || read.scans.some(({ joins }) => joins.length === 0)) continue;
    const terms: Predicate[] = [];
    for (const scan of read.scans) {
      const tests = [predicateOfAll(scan.conditions)];
      for (const join of scan.joins) tests.push(await joinPredicate(session, join, read, readOf));
      terms.push({ op: "and", terms: tests });
    }
    const joined = anyOf(terms);
    const files = read.files.filter((file) => fileMayMatch(joined, file));
    reads.set(read.name, { ...read, files, predicate: { op: "and", terms: [read.predicate, joined] } });
  }
  const narrowed: PlannedRead[] = [];
  for (const read of reads.values()) {
    const scan = onlyScan(read);
    if (scan?.purpose?.kind === "limit") narrowed.push(await narrowToLimit(session, read, scan, scan.purpose.rows));
    else narrowed.push(scan?.purpose?.kind === "count" ? { ...read, ...countFromMetadata(read, scan) } : read);
  }
  return narrowed;
}

function onlyScan({ files, scans }: PlannedRead): TableScan | undefined {
  return files && scans?.length === 1 ? scans[0] : undefined;
}

function narrowToExtremes(read: PlannedRead): PlannedRead {
  const scan = onlyScan(read);
  if (scan?.purpose?.kind !== "extremes") return read;
  return { ...read, files: filesWithExtremes(read.files!, scan, scan.purpose.extremes) };
}
