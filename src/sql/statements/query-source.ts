import type { QuerySource } from "../../engine/sources/query-source.js";
import type { Schema } from "../../model/types/types.js";
import type { Query } from "../query/query.js";

/** With `names`, the query's columns are taken by position. */
export function sourceOf(query: Query, names?: Schema): QuerySource {
  const fields = query.columns.map((field, index) => ({ ...field, name: names?.[index]!.name ?? field.name }));
  return query.asSource(fields);
}
