// The metrics of a whole file, from the footer of any writer. A table prunes by them in every engine, so whatever
// parquet.thrift does not guarantee ("Statistics" and "ColumnOrder") is left out.
import { withBothZeros, type ColumnMetrics } from "../../../model/table/statistics.js";
import { isFloating, isPrimitive } from "../../../model/types/types.js";
import { compareValues, type Value } from "../../../model/types/values.js";
import type { SchemaTree } from "../../../parquet/schema-tree.js";
import {
  isLeaf,
  treeOf,
  type Footer,
  type RecordedStatistics,
  type SchemaElement,
} from "../../../parquet/thrift-footer.js";
import { PHYSICAL_TYPES } from "./annotations.js";
import { chunkStatistics } from "./chunk-statistics.js";
import type { StoredColumn } from "./column-tree.js";

type Node = SchemaTree<SchemaElement>;

/** These compared the bytes of decimals wrongly (PARQUET-1655, and its like in Rust). */
const WRONG_DECIMAL_ORDER = /^parquet-cpp version|^parquet-cpp-arrow version [0-3]\.|^parquet-rs version [0-4]?\d\./;

/** The metrics of the leaves outside lists and maps. The bounds are in each leaf's own type. */
export function footerMetrics(
  footer: Footer,
  columns: readonly StoredColumn[],
  location: string,
): Map<StoredColumn, ColumnMetrics> {
  const metrics = new Map<StoredColumn, ColumnMetrics>();
  let chunk = 0;
  const visit = (node: Node, column: StoredColumn | undefined, hasOptionalParent: boolean): void => {
    if (column?.leaf) metrics.set(column, leafMetrics(footer, chunk, node, column, hasOptionalParent));
    if (isLeaf(node)) chunk++;
    const members = column?.kind === "struct" ? column.children : [];
    node.children.forEach((child, index) => visit(child, members[index], hasOptionalParent || !!column?.optional));
  };
  const { children } = treeOf(footer, location);
  children.forEach((node, index) => visit(node, columns[index], false));
  return metrics;
}

function leafMetrics(
  footer: Footer,
  chunk: number,
  element: SchemaElement,
  { leaf, optional }: StoredColumn,
  hasOptionalParent: boolean,
): ColumnMetrics {
  const { type } = leaf!;
  const boundsIn = trustedBounds(footer, chunk, element, type.kind === "decimal");
  let [values, nulls, nans, bytes] = [0, 0, 0, 0];
  let lower: Value | undefined, upper: Value | undefined;
  let isBounded = true;
  for (const { field_1: chunks, field_3: count } of footer.field_4) {
    const { field_7: size = 0n, field_12: recorded = {} } = chunks[chunk]!.field_3 ?? {};
    const rows = Number(count);
    if (rows === 0) continue;
    const nullCount = optional || hasOptionalParent ? Number(recorded.field_3 ?? NaN) : 0;
    values += rows;
    nulls += nullCount >= 0 && nullCount <= rows ? nullCount : NaN;
    bytes += Number(size);
    if (nullCount === rows) continue;
    if (isFloating(type)) nans += Number(recorded.field_9 ?? NaN);
    // A footer's bounds hide NaN, which some engines order above every number.
    if (nans !== 0) isBounded = false;
    if (!isBounded || !isPrimitive(type)) continue;
    const { lower: low, upper: high } = chunkStatistics(boundsIn(recorded), rows, element, leaf!, type);
    if (low === undefined || high === undefined || compareValues(low, high) > 0) isBounded = false;
    else {
      if (lower === undefined || compareValues(low, lower) < 0) lower = low;
      if (upper === undefined || compareValues(high, upper) > 0) upper = high;
    }
  }
  // Writers disagree on whether a row in which a parent is null counts as a null. DuckDB counts it.
  const isCounted = !Number.isNaN(nulls) && (!hasOptionalParent || writerOf(footer).startsWith("DuckDB"));
  const bounds = isFloating(type) ? withBothZeros({ lower, upper }) : { lower, upper };
  const counts = { values, nulls: isCounted ? nulls : undefined, bytes };
  return { ...(isBounded && bounds), ...counts, ...(isFloating(type) && !Number.isNaN(nans) && { nans }) };
}

const writerOf = ({ field_6: writer }: Footer): string => new TextDecoder().decode(writer);

/** Picks the bounds of one column's chunks that are in the order of its values. */
function trustedBounds(
  footer: Footer,
  chunk: number,
  { field_1: number }: SchemaElement,
  isDecimal: boolean,
): (recorded: RecordedStatistics) => RecordedStatistics {
  const physical = PHYSICAL_TYPES[number!];
  const isBytes = physical === "BYTES" || physical === "FIXED";
  const isMisordered = isDecimal && isBytes && WRONG_DECIMAL_ORDER.test(writerOf(footer));
  // Without a column order the newer bounds have no defined meaning. The older ones compare with a sign, which suits
  // only the integers, since `chunkStatistics` gives no bounds for those that are unsigned.
  const hasOrder = footer.field_7?.[chunk]?.field_1 !== undefined && !isMisordered;
  return ({ field_1, field_2, field_5, field_6, field_7: isUpperExact, field_8: isLowerExact }) => {
    // A shortened string still bounds the values. A shortened decimal is another number.
    if (isDecimal && (isUpperExact === false || isLowerExact === false)) return {};
    if (hasOrder && field_5 && field_6) return { field_5, field_6 };
    return isBytes ? {} : { field_5: field_1, field_6: field_2 };
  };
}
