// Chooses the column chunks with which to fill the sparse copy of a remote file. DuckDB is told by row position which
// row groups are there, and fails on a hole. A mistake in the plan therefore cannot give wrong rows.

import type { DataFile } from "../../model/table/data-file.js";
import type { FileLayout } from "../../model/table/configuration.js";
import type { Predicate } from "../../model/table/predicate.js";
import { identityIndex, mayMatch } from "../../model/table/pruning.js";
import { fieldsById } from "../../model/types/schema.js";
import { statisticsOfConstant } from "../../model/table/statistics.js";
import type { Field, Schema } from "../../model/types/types.js";
import type { StoredColumn } from "./footer/column-tree.js";
import { indexOfColumn, locateColumn } from "./footer/match-columns.js";
import type { RowGroup, Slice, SparseParquet } from "./sparse-parquet.js";

/** The columns and rows that a query reads from one remote file. */
export interface FetchRequest {
  readonly file: Pick<DataFile, "spec" | "partition">;
  readonly stored: readonly StoredColumn[];
  readonly layout: FileLayout;
  readonly schema: Schema;
  readonly wanted: readonly Field[];
  /** Rows that fail this predicate need not be fetched. */
  readonly predicate: Predicate;
  /** The only part of the file that is read, if not all. */
  readonly slice?: Slice | undefined;
}

/** The positions from `start` up to but not including `end`. */
export interface RowRange {
  readonly start: number;
  readonly end: number;
}

/** Each range is a scan of its own, which parses the footer again. */
const MAX_RANGES = 32;

/**
 * Fetches the column chunks that the query needs. Returns the ranges of rows fetched, or undefined for all the rows.
 */
export async function fetchNeeded(
  sparse: SparseParquet,
  need: FetchRequest,
  signal: AbortSignal | undefined,
): Promise<RowRange[] | undefined> {
  const own = sparse.groups.filter((group) => !need.slice || sparse.isInSlice(group, need.slice));
  const matching = own.filter((group) => mayHold(sparse, group, need));
  const isScattered = toRanges(matching).length > MAX_RANGES;
  const groups = isScattered ? own.slice(own.indexOf(matching[0]!), own.indexOf(matching.at(-1)!) + 1) : matching;
  if (groups.length > 0) await sparse.fill(usedColumns(need), groups, signal);
  return groups.length === sparse.groups.length ? undefined : toRanges(groups);
}

/** The indexes of the file's top-level columns that the query reads. */
export function usedColumns({ file, stored, layout, schema, wanted }: Omit<FetchRequest, "predicate">): number[] {
  const indexes = wanted
    .filter((field) => identityIndex(file.spec, field.id) < 0)
    .map((field) => indexOfColumn(field, schema, stored, layout));
  return [...new Set(indexes)].filter((index) => index >= 0);
}

function mayHold(
  sparse: SparseParquet,
  group: RowGroup,
  { file, stored, layout, schema, predicate }: FetchRequest,
): boolean {
  return mayMatch(predicate, {
    spec: file.spec,
    partitionStatistics: (index) => statisticsOfConstant(file.partition[index] ?? null),
    statistics(field) {
      const path = fieldsById(schema).get(field.id)?.path;
      const found = path && locateColumn(path, schema, stored, layout);
      return found?.column.leaf ? sparse.statistics(group, found.indexes, found.column.leaf, field.type) : {};
    },
  });
}

export function toRanges(groups: readonly RowGroup[]): RowRange[] {
  return joinRanges(groups.map(({ start, rows }) => ({ start, end: start + rows })));
}

/** Joins the ranges that follow one another without a gap. */
export function joinRanges(ranges: readonly RowRange[]): RowRange[] {
  const joined: RowRange[] = [];
  for (const { start, end } of ranges)
    joined.push({ start: joined.at(-1)?.end === start ? joined.pop()!.start : start, end });
  return joined;
}
