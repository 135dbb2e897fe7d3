// DuckDB's optimized plan of a query, in which a stand-in takes the place of each table. A stand-in has the table's
// columns and no statistics, so what the optimizer concludes holds whatever rows the table has.
import type { Schema } from "../../model/types/types.js";
import type { Session } from "../duckdb/engine.js";
import { cast, sqlNames, textLiteral } from "../sql/sql-text.js";

/** The parts of a logical operator that Varve looks at. Its expressions name the child's columns by position. */
export interface Operator {
  readonly type: string;
  readonly children?: readonly Operator[];
  readonly expressions?: readonly BoundExpression[];
  readonly table_index?: number;
  readonly cte_index?: number;
  readonly qname?: { readonly path: readonly string[] };
  readonly parameters?: readonly BoundValue[];
  readonly column_indexes?: readonly { readonly index: number }[];
  readonly projection_map?: readonly number[];
  readonly left_projection_map?: readonly number[];
  readonly right_projection_map?: readonly number[];
  readonly join_type?: string;
  readonly conditions?: readonly JoinCondition[];
  readonly groups?: readonly BoundExpression[];
  readonly limit_val?: BoundLimit;
  readonly offset_val?: BoundLimit;
  readonly setop_all?: boolean;
  readonly grouping_functions?: readonly unknown[];
  readonly chunk_types?: readonly BoundType[];
  readonly collection?: { readonly values: readonly (readonly BoundValue[])[] };
}

/** Without `right`, `left` is a condition over the columns of both sides. */
export interface JoinCondition {
  readonly left: BoundExpression;
  readonly right?: BoundExpression;
  readonly comparison: string;
}

export interface BoundLimit {
  readonly type: string;
  readonly constant_integer: number;
}

export interface BoundExpression {
  readonly expression_class: string;
  readonly type: string;
  readonly return_type?: BoundType;
  readonly index?: number;
  readonly value?: BoundValue;
  readonly qname?: { readonly path: readonly string[] };
  readonly children?: readonly BoundExpression[];
  readonly child?: BoundExpression;
  readonly arguments?: readonly unknown[];
  readonly function_data?: Readonly<Record<string, unknown>>;
  readonly case_checks?: readonly { readonly when_expr: BoundExpression; readonly then_expr: BoundExpression }[];
  readonly else_expr?: BoundExpression;
  readonly filter?: BoundExpression;
}

export interface BoundType {
  readonly id: string;
  readonly type_info?: {
    readonly width?: number;
    readonly scale?: number;
    readonly collation?: string;
    readonly alias?: string;
    readonly child_type?: BoundType;
  };
}

export interface BoundValue {
  readonly type?: BoundType;
  readonly is_null: boolean;
  /** A number or a boolean is given as its text. */
  readonly value?: unknown;
}

/** A query with the columns of a table, which the plan shows under this name. It is never to be run. */
export function standInSql(name: string, columns: Schema): string {
  const select = sqlNames(columns).map((column, index) => `column${index + 1} AS ${column}`);
  const values = [textLiteral(name), ...columns.map(({ type }) => cast("NULL", type))];
  return `SELECT ${select.join(", ") || "1"} FROM repeat_row(${values.join(", ")}, num_rows = 1000000000000)`;
}

/** The name that `standInSql` was given, if the operator is a stand-in. */
export function standInName({ type, qname, parameters }: Operator): unknown {
  return type === "LOGICAL_GET" && qname?.path.at(-1) === "repeat_row" ? parameters?.[0]?.value : undefined;
}

/** Planning a text twice costs more than it is likely to save, beyond this length. */
const LONGEST_TEXT = 200_000;

/** `JSON.parse` would round 64-bit integers, and refuses NaN. A quote inside a string is escaped, so it cannot match. */
const SCALAR = /("(?:value|upper|lower|micros)":)([\w.+-]+)/g;

/**
 * Runs the `setup` statements, and gives the query's plan in the same call. Undefined if the query is wrong, or if
 * DuckDB cannot write out its plan.
 */
export async function optimizedPlan(
  session: Session,
  setup: readonly string[],
  query: string | undefined,
): Promise<Operator | undefined> {
  if (query === undefined || query.length > LONGEST_TEXT) {
    if (setup.length > 0) await session.run(setup.join(";"));
    return undefined;
  }
  const select = `SELECT json_serialize_plan(CAST($1 AS VARCHAR), optimize := true, skip_null := true) AS plan`;
  const [row] = await session.json([...setup, select].join(";"), query);
  const { plans } = JSON.parse((row!.plan as string).replace(SCALAR, '$1"$2"')) as { plans?: Operator[] };
  return plans?.[0];
}

/** Every expression inside some part of a plan. */
export function* expressionsIn(root: unknown): Generator<BoundExpression> {
  const pending = [root];
  while (pending.length > 0) {
    const item = pending.pop();
    if (typeof item !== "object" || item === null) continue;
    if ("expression_class" in item) yield item as BoundExpression;
    for (const [key, inner] of Object.entries(item)) if (!NO_EXPRESSIONS.has(key)) pending.push(inner);
  }
}

const NO_EXPRESSIONS = new Set(["return_type", "arguments", "value"]);
