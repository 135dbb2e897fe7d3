import type { Reader } from "./reader.js";
import type { Bound, SortKey, Window } from "./tree.js";

export function parseSortKeys(reader: Reader): SortKey[] {
  return reader.list(() => {
    const value = reader.expression();
    const descending = reader.oneOf("ASC", "DESC") === "DESC";
    const nulls = reader.accept("NULLS") ? (reader.oneOf("FIRST", "LAST") ?? reader.fail("FIRST or LAST")) : undefined;
    return { value, descending, nullsFirst: nulls ? nulls === "FIRST" : !descending };
  });
}

/** What follows `OVER`: a window, or the name of one. */
export function parseWindow(reader: Reader): Window | string {
  if (!reader.sees("(")) return reader.identifier();
  return reader.parenthesized(() => {
    if (reader.seesIdentifier() && reader.word(1) === ")") return reader.identifier();
    const isPartitioned = reader.accept("PARTITION", "BY") || reader.accept("DISTRIBUTE", "BY");
    const partitionBy = isPartitioned ? reader.list(() => reader.expression()) : [];
    const orderBy = reader.accept("ORDER", "BY") || reader.accept("SORT", "BY") ? parseSortKeys(reader) : [];
    const unit = reader.oneOf("ROWS", "RANGE");
    return { partitionBy, orderBy, frame: unit && { unit, bounds: parseBounds(reader) } };
  });
}

function parseBounds(reader: Reader): [Bound, Bound] {
  if (!reader.accept("BETWEEN")) return [parseBound(reader), { side: "CURRENT ROW" }];
  const first = parseBound(reader);
  reader.expect("AND");
  return [first, parseBound(reader)];
}

function parseBound(reader: Reader): Bound {
  if (reader.accept("CURRENT", "ROW")) return { side: "CURRENT ROW" };
  const offset = reader.accept("UNBOUNDED") ? undefined : reader.expression();
  return { offset, side: reader.oneOf("PRECEDING", "FOLLOWING") ?? reader.fail("PRECEDING or FOLLOWING") };
}
