import {
  assignedColumns,
  bindAssignments,
  checkUpdatable,
  type Assignment,
} from "../../../engine/expression/assignments.js";
import { describeRow } from "../../../engine/sql/describe-row.js";
import { complain, conformValue } from "../../../engine/sql/conform.js";
import type { Session } from "../../../engine/duckdb/engine.js";
import { bindFilter } from "../../../engine/expression/filter.js";
import type { RowRules } from "../../../engine/expression/row-rules.js";
import { cast, HIDDEN, literal, sqlNames, textLiteral } from "../../../engine/sql/sql-text.js";
import { positionOf } from "../../../model/types/schema.js";
import { childrenOf, isPrimitiveField, type Field, type Schema } from "../../../model/types/types.js";
import { fieldsRead, scopeOf } from "./join.js";
import { joinedColumn, type Side } from "./joined-rows.js";
import type { Clause } from "./options.js";
import { SOURCE_ROW, type MergeSource } from "./source.js";
import { CANNOT_CHANGE } from "../../../model/table/identity.js";

/** The index of the clause that applies to a row, or null if none does. */
export const CLAUSE = `${HIDDEN}clause`;

export interface BoundClause extends Clause {
  /** SQL for whether the clause applies, given that no earlier clause does. */
  readonly condition: string;
  readonly assignments: readonly Assignment[];
  /** SQL for each column of the row that it makes. Absent for a delete. */
  readonly columns?: readonly string[];
  /** The target's and the source's fields that the clause's expressions name. */
  readonly named: readonly Field[];
  /** The target's and the source's fields that the clause copies into the row that it makes. */
  readonly copied: readonly Field[];
}

const IS_MATCHED = `${SOURCE_ROW} IS NOT NULL`;

export async function bindClause(
  session: Session,
  clause: Clause,
  schema: Schema,
  source: MergeSource,
  rules: RowRules,
): Promise<BoundClause> {
  const { when, action, set } = clause;
  const scope = scopeOf({
    ...(when !== "whenNotMatched" && { target: schema }),
    ...(when !== "whenNotMatchedBySource" && { source: source.schema }),
  });
  const { sql, paths } = await bindFilter(session, clause.where, scope);
  const named = paths.flatMap(fieldsRead);
  const copied: Field[] = [];
  // CASE keeps a matched clause's condition from being evaluated on unmatched rows, or the reverse, where it may fail.
  const condition = `CASE WHEN ${when === "whenNotMatchedBySource" ? "NOT " : ""}(${IS_MATCHED}) THEN ${sql} END`;
  if (set === undefined) return { ...clause, condition, named, copied, assignments: [] };

  // A target row with no source row is identified in errors by its first primitive column.
  const key = schema.find(isPrimitiveField) ?? schema[0]!;
  if (when === "whenNotMatchedBySource") named.push(key);
  const place =
    when === "whenNotMatchedBySource"
      ? `concat('The new value for the row with ', ${describeRow(schema, "target", [key])})`
      : source.place;
  const conform = (value: string, from: Field, index: number): string =>
    conformValue(value, from.type, rules.inputSchema[index]!, { name: "the source", place, path: from.name });
  const kept = (field: Field, index: number): string => {
    if (rules.generated.includes(field)) return "NULL";
    if (action === "update") {
      copied.push(field);
      return joinedColumn("target", index);
    }
    return conform(literal(field.type, rules.inputSchema[index]!.writeDefault ?? null), field, index);
  };
  if (set !== "all") {
    const assignments = (await bindAssignments(session, set, schema, scope)).map((assignment) => {
      const [row, column, member] = assignment.reference ?? [];
      if (!row || !column || member) return assignment;
      // An expression that is only a column needs no struct.
      copied.push(column);
      const sql = joinedColumn(row.name as Side, positionOf(childrenOf(row.type), column));
      return { ...assignment, sql, paths: [] };
    });
    if (action === "update") checkUpdatable(assignments);
    const columns = assignedColumns(assignments, schema, place, kept);
    const read = assignments.flatMap((assignment) => assignment.paths).flatMap(fieldsRead);
    return { ...clause, condition, assignments, columns, named: [...named, ...read], copied };
  }
  const columns = schema.map((field, index) => {
    const from = source.schema[index]!;
    const [given, value] = [source.given(index), conform(joinedColumn("source", index), from, index)];
    if (given !== "false") copied.push(from);
    if (action === "update" && field.fill?.kind === "identity" && given !== "false") {
      const stored = kept(field, index);
      const failure = complain({ name: "the source", place, path: from.name }, textLiteral(CANNOT_CHANGE));
      return cast(`CASE WHEN ${value} IS NULL OR ${value} = ${stored} THEN ${stored} ELSE ${failure} END`, field.type);
    }
    if (given === "true") return value;
    return cast(
      given === "false" ? kept(field, index) : `CASE WHEN ${given} THEN ${value} ELSE ${kept(field, index)} END`,
      field.type,
    );
  });
  return { ...clause, condition, named, copied, assignments: [], columns };
}

/**
 * A query for what the clauses make of each row of a join: the `leading` items, `CLAUSE`, then the table's columns,
 * which are null unless a clause makes a row. `from` has the `joinedItems` that the clauses read.
 */
export function applyClauses(
  clauses: readonly BoundClause[],
  schema: Schema,
  from: string,
  leading: readonly string[],
  trailing: readonly string[],
): string {
  const choice =
    clauses.length === 0
      ? "NULL"
      : `CASE ${clauses.map(({ condition }, index) => `WHEN ${condition} THEN ${index}`).join(" ")} END`;
  const values = clauses.flatMap(({ assignments }, index) =>
    assignments.map(({ sql, alias }) => `CASE WHEN ${CLAUSE} = ${index} THEN ${sql} END AS ${alias}`),
  );
  const columns = sqlNames(schema).map((name, column) => {
    const branches = clauses.flatMap(({ columns }, index) =>
      columns ? `WHEN ${CLAUSE} = ${index} THEN ${columns[column]}` : [],
    );
    return `${cast(branches.length > 0 ? `CASE ${branches.join(" ")} END` : "NULL", schema[column]!.type)} AS ${name}`;
  });
  const chosen = `SELECT *, CAST(${choice} AS INTEGER) AS ${CLAUSE} FROM (${from})`;
  return `SELECT ${[...leading, CLAUSE, ...columns, ...trailing].join(", ")} FROM (SELECT ${["*", ...values].join(", ")} FROM (${chosen}))`;
}
