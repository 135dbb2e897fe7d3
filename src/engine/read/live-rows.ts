import type { DataFile } from "../../model/table/data-file.js";
import { ALL_ROWS, type Predicate } from "../../model/table/predicate.js";
import { RowMask } from "../../model/table/row-mask.js";
import type { Field, Schema } from "../../model/types/types.js";
import { collectRows, deletedRows } from "./deleted-rows.js";
import { FILE, POSITION, storedRows, type Reader } from "./file-rows.js";
import type { Filter } from "../expression/filter.js";
import { ROW } from "../expression/subqueries.js";
import { areLargeAndDense, inMasks, outsideMasks } from "./masks.js";
import { safeCondition } from "./safe-condition.js";

interface LiveOptions {
  /** The files' masks, if the caller has them. */
  readonly deleted?: readonly RowMask[];
  readonly predicate?: Predicate;
  /**
   * No filter or join condition of the caller's can fail, so DuckDB may test them before it drops the deleted rows. A join
   * can then skip row groups by its keys, which made TPC-H's queries a third quicker.
   */
  readonly neverFails?: boolean | undefined;
}

/** As `storedRows`, less the rows that are deleted. */
export async function liveRows(
  reader: Reader,
  files: readonly DataFile[],
  schema: Schema,
  wanted: readonly Field[] = schema,
  { deleted, predicate = ALL_ROWS, neverFails }: LiveOptions = {},
): Promise<string> {
  const masks = deleted ?? (await deletedRows(reader, files));
  if (masks.every(({ count }) => count === 0)) return storedRows(reader, files, schema, wanted, { predicate });
  let isLive: Promise<string> | undefined;
  const keeps = () => (isLive ??= inMasks(reader.session, masks, FILE, POSITION).then((sql) => `NOT ${sql}`));
  const stored = await storedRows(reader, files, schema, wanted, { predicate, keeps });
  // A filter that fails on a deleted row must not fail the query, so OFFSET keeps the caller's filter from running
  // before deleted rows are dropped. The part of the filter that cannot fail is applied early, so that DuckDB can skip
  // row groups.
  const isFree = neverFails === true && !isLive && !reader.inOrder;
  const rows = `SELECT * FROM (${stored}) WHERE ${isFree ? "true" : safeCondition(predicate, schema, wanted)}`;
  const sized = masks.map((mask, index) => ({ mask, rows: files[index]!.rows ?? NaN }));
  const live =
    isLive || !areLargeAndDense(sized)
      ? `${rows} AND ${await keeps()}`
      : await outsideMasks(reader.session, sized, rows, FILE, POSITION);
  return isFree ? live : `${live} OFFSET 0`;
}

/** Which rows of a file a statement is about. */
export interface FileMatch {
  readonly file: DataFile;
  /** The live rows that match. */
  readonly matched: RowMask;
  /** The rows that were deleted already. */
  readonly deleted: RowMask;
}

/**
 * The files that hold a matching row. The filter is evaluated once, so even a non-deterministic one gives one answer.
 */
export async function findMatches(
  reader: Reader,
  files: readonly DataFile[],
  schema: Schema,
  filter: Filter,
): Promise<FileMatch[]> {
  const deleted = await deletedRows(reader, files);
  const rows = await liveRows(reader, files, schema, filter.columns, { deleted, predicate: filter.predicate });
  const matched = files.map(() => new RowMask());
  await collectRows(reader, `SELECT ${FILE}, ${POSITION} FROM (${rows}) ${ROW} WHERE ${filter.sql}`, matched);
  return files
    .map((file, index) => ({ file, matched: matched[index]!, deleted: deleted[index]! }))
    .filter((match) => match.matched.count > 0);
}
