import { bindAssignments } from "../../engine/expression/assignments.js";
import { bindFilter } from "../../engine/expression/filter.js";
import { SyntaxTree } from "../../engine/syntax/syntax-tree.js";
import type { Predicate } from "../../model/table/predicate.js";
import { dottedName } from "../../model/types/schema.js";
import { quoteSparkName, sql } from "../../util/sql-fragment.js";
import type { Field, Schema } from "../../model/types/types.js";
import type { Where } from "../../table/shared/options.js";
import { conform } from "../translate/conform.js";
import { translate } from "../translate/expression.js";
import type { Column } from "../translate/names.js";
import type { Term, Terms } from "../translate/terms.js";
import { mapInSeries, type Node } from "../translate/tree.js";

/** The row that a filter or a new value sees. */
export interface Row {
  /** As the local engine binds names. */
  readonly schema: Schema;
  readonly columns: readonly Column[];
}

/** One row of a table, under its own column names. */
export function rowOf(schema: Schema): Row {
  return { schema, columns: schema.map(({ name, type }) => ({ name, type, sql: quoteSparkName(name) })) };
}

/**
 * Translates the SQL that would run locally, which is already validated and has its constants pinned to their columns'
 * types.
 */
async function translateBound(terms: Terms, bound: string, { columns }: Row): Promise<Term> {
  return translate((await SyntaxTree.parse(terms.session, sql.raw(bound), "every item")).root as Node, {
    terms,
    columns,
  });
}

/** A caller's filter in Spark's SQL, and what pruning understands of it. */
export async function translateFilter(
  terms: Terms,
  where: Where | undefined,
  row: Row,
): Promise<{ condition: string; predicate: Predicate }> {
  const filter = await bindFilter(terms.session, where, row.schema);
  return {
    condition: await terms.condition(await translateBound(terms, filter.plainSql(), row)),
    predicate: filter.predicate,
  };
}

/** A caller's `set` on a table with this schema. Each value has its column's type, or fails the statement. */
export async function translateAssignments(
  terms: Terms,
  set: object,
  schema: Schema,
  row: Row,
): Promise<[path: readonly Field[], value: string][]> {
  return mapInSeries(await bindAssignments(terms.session, set, schema, row.schema), async (assignment) => {
    const { path, type } = assignment;
    const value =
      type.kind === "void"
        ? { sql: "NULL", type }
        : await terms.typed(await translateBound(terms, assignment.plainSql(), row));
    return [path, conform(value, path.at(-1)!.type, dottedName(path))];
  });
}
