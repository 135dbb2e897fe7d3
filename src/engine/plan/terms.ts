// An expression of a plan, restated over the columns of one table.
import { isPrimitive, type Field, type PrimitiveType, type Schema } from "../../model/types/types.js";
import type { Value } from "../../model/types/values.js";
import { cast, literal, sqlNameIn, sqlNames, sqlType } from "../sql/sql-text.js";
import { quoteName } from "../../util/sql-fragment.js";
import { COMPARISONS } from "../syntax/syntax-node.js";
import { hasOwnOrder, primitiveType, valueOf } from "./bound-values.js";
import type { BoundExpression, BoundValue } from "./optimized-plan.js";

export interface Term {
  /** "column", "constant", "cast", "try_cast", or DuckDB's name for an operator or function. */
  readonly op: string;
  readonly args: readonly Term[];
  readonly type?: PrimitiveType | undefined;
  /** For a column of a table, or a member of one. */
  readonly field?: Field | undefined;
  /** For a constant of a primitive type. */
  readonly value?: Value | null;
  /** SQL with the same value. Absent unless the term is sure to give that value each time. */
  readonly sql?: string | undefined;
  /** The number of its nodes. */
  readonly size: number;
}

export const UNKNOWN: Term = { op: "unknown", args: [], size: 1 };

/** Each level of a query may use the last one's expression twice, which would double the term. */
const LARGEST = 20_000;

/** Functions that depend only on their arguments, and that a plan shows with all of them. */
const PLAIN_FUNCTIONS = new Set(
  `+ - * / // % || abs lower upper trim ltrim rtrim length substring substr left right concat replace contains prefix
  suffix starts_with ends_with ~~ !~~ ~~* !~~* like_escape not_like_escape year quarter month week day dayofmonth
  dayofweek isodow dayofyear hour date_part date_trunc make_date least greatest`.split(/\s+/),
);

const INFIX: Readonly<Record<string, string>> = {
  ...COMPARISONS,
  COMPARE_DISTINCT_FROM: "IS DISTINCT FROM",
  COMPARE_NOT_DISTINCT_FROM: "IS NOT DISTINCT FROM",
  CONJUNCTION_AND: "AND",
  CONJUNCTION_OR: "OR",
};

/** The operator of one of DuckDB's types of comparison. */
export const infixOf = (type: string): string | undefined => INFIX[type];

const OPERATORS: Readonly<Record<string, (args: string[]) => string>> = {
  OPERATOR_NOT: ([operand]) => `NOT ${operand}`,
  OPERATOR_IS_NULL: ([operand]) => `${operand} IS NULL`,
  OPERATOR_IS_NOT_NULL: ([operand]) => `${operand} IS NOT NULL`,
  OPERATOR_COALESCE: (args) => `coalesce(${args.join(", ")})`,
  COMPARE_IN: ([subject, ...items]) => `${subject} IN (${items.join(", ")})`,
  COMPARE_NOT_IN: ([subject, ...items]) => `${subject} NOT IN (${items.join(", ")})`,
};

const BOOLEAN = { kind: "boolean" } as const;

export function columnTerm(siblings: Schema, field: Field, parent?: Term): Term {
  const name = sqlNameIn(siblings, field);
  const type = isPrimitive(field.type) ? field.type : undefined;
  return { op: "column", args: [], type, field, sql: parent ? `(${parent.sql}).${name}` : name, size: 1 };
}

export function constantTerm(bound: BoundValue, boundType = bound.type): Term {
  const type = primitiveType(boundType);
  if (type) {
    const value = valueOf(bound, type);
    // DuckDB's infinite dates are no values of a table.
    if (type.kind === "date" && Math.abs(Number(value)) === 2 ** 31 - 1) return UNKNOWN;
    return { op: "constant", args: [], type, value, sql: literal(type, value), size: 1 };
  }
  if (boundType?.id !== "INTERVAL" || bound.is_null) return UNKNOWN;
  const { months, days, micros } = bound.value as { months: number; days: number; micros: string };
  return { ...UNKNOWN, sql: `(to_months(${months}) + to_days(${days}) + to_microseconds(${micros}))` };
}

/** A call of one of the `OPERATORS`, or of an infix operator. */
export function operatorTerm(op: string, args: readonly Term[], type: PrimitiveType | undefined = BOOLEAN): Term {
  return callTerm(op, args, type, OPERATORS[op] ?? ((operands) => operands.join(` ${op} `)));
}

function callTerm(
  op: string,
  args: readonly Term[],
  type: PrimitiveType | undefined,
  write: ((args: string[]) => string) | undefined,
): Term {
  const size = args.reduce((sum, arg) => sum + arg.size, 1);
  if (size > LARGEST) return UNKNOWN;
  const texts = args.map(({ sql }) => sql);
  const sql = type && write && texts.every((text) => text !== undefined) ? `(${write(texts)})` : undefined;
  return { op, args, type, sql, size };
}

/** `columnAt` gives the term for each column of the operator's input. */
export function termOf(expression: BoundExpression, columnAt: (index: number) => Term): Term {
  const { expression_class: kind, type: op, return_type: returned, function_data: data } = expression;
  if (returned && hasOwnOrder(returned)) return UNKNOWN;
  if (kind === "BOUND_REF") return columnAt(expression.index ?? 0);
  if (kind === "BOUND_CONSTANT") return constantTerm(expression.value!);
  const type = kind === "BOUND_CONJUNCTION" ? BOOLEAN : primitiveType(returned);
  const inner = (child: BoundExpression): Term => termOf(child, columnAt);
  if (kind === "BOUND_CASE") {
    const checks = expression.case_checks!.flatMap(({ when_expr: when, then_expr: then }) => [when, then]);
    const word = (index: number): string => (index === checks.length ? "ELSE" : index % 2 ? "THEN" : "WHEN");
    const write = (args: string[]): string => `CASE ${args.map((arg, at) => `${word(at)} ${arg}`).join(" ")} END`;
    return callTerm("case", [...checks, expression.else_expr!].map(inner), type, write);
  }
  const args = (expression.children ?? []).map(inner);
  if (!type && op !== "BOUND_FUNCTION") return UNKNOWN;
  if (op in INFIX || op in OPERATORS) return operatorTerm(INFIX[op] ?? op, args, type);
  if (op === "COMPARE_BETWEEN") {
    const lower = operatorTerm(data?.lower_inclusive ? ">=" : ">", [args[0]!, args[1]!]);
    return operatorTerm("AND", [lower, operatorTerm(data?.upper_inclusive ? "<=" : "<", [args[0]!, args[2]!])]);
  }
  if (op === "OPERATOR_CAST") {
    const name = data?.try_cast ? "try_cast" : "cast";
    return callTerm(name, args, type, ([operand]) => `${name}(${operand} AS ${sqlType(type!)})`);
  }
  if (op !== "BOUND_FUNCTION") return UNKNOWN;
  const name = expression.qname?.path.at(-1) ?? "";
  if (name === "struct_extract") return memberTerm(args[0]!, args[1]?.value);
  // Spark's casts between the two kinds of timestamp arrive in this form. In UTC they keep every finite value.
  const instant =
    /^make_timestamp(?:tz)?$/.test(name) && args.length === 1 && args[0]!.op === "epoch_us" && args[0]!.args[0];
  if (instant && /^timestamp(?:tz)?$/.test(instant.type?.kind ?? ""))
    return callTerm("try_cast", [instant], type, ([operand]) => `${name}(epoch_us(${operand}))`);
  const isPlain = PLAIN_FUNCTIONS.has(name) && args.length >= (expression.arguments?.length ?? 0);
  const write = (operands: string[]): string => cast(`${quoteName(name)}(${operands.join(", ")})`, type!);
  return callTerm(name, args, type, isPlain ? write : undefined);
}

function memberTerm(parent: Term, name: unknown): Term {
  if (parent.field?.type.kind !== "struct" || typeof name !== "string") return UNKNOWN;
  const { fields } = parent.field.type;
  const alike = fields.filter((_, index) => sqlNames(fields)[index]!.toLowerCase() === quoteName(name).toLowerCase());
  return alike.length === 1 ? columnTerm(fields, alike[0]!, parent) : UNKNOWN;
}
