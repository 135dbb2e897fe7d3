import type { Schema } from "../../model/types/types.js";
import { unionAll } from "../read/file-rows.js";
import type { QueryPart } from "../read/query-parts.js";
import type { Relation } from "../sql/conform.js";
import { literal, sqlNames } from "../sql/sql-text.js";
import type { SourcePart } from "./source.js";

/** The query for all the rows of one part of a source. `conform` converts one relation to the given columns. */
export function conformedPart(part: SourcePart, columns: Schema, conform: (relation: Relation) => string): QueryPart {
  return async (session) => {
    const relations = await part(session);
    if (relations.length > 0) return unionAll(relations.map((relation) => conform(relation)));
    const nulls = sqlNames(columns).map((name, index) => `${literal(columns[index]!.type, null)} AS ${name}`);
    return `SELECT ${nulls.join(", ")} WHERE false`;
  };
}
