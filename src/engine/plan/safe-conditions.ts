import { expressionsIn, type BoundExpression, type Operator } from "./optimized-plan.js";

const SAFE_TYPES = /^(?:BOUND_REF|VALUE_CONSTANT|CONJUNCTION_\w+|COMPARE_\w+|OPERATOR_(?:NOT|IS_NULL|IS_NOT_NULL))$/;
/** The last two are LIKE and NOT LIKE. */
const SAFE_FUNCTIONS = ["prefix", "suffix", "contains", "~~", "!~~"];
/** Each type holds, or rounds, every value of those before it. */
const WIDENING = ["TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "DOUBLE"];

/** Whether no filter or join condition of a plan can raise an error, whatever row it is given. */
export function hasSafeConditions({ type, children = [], ...rest }: Operator): boolean {
  const conditions = type === "LOGICAL_FILTER" || /JOIN$/.test(type) ? [...expressionsIn(rest)] : [];
  return conditions.every(isSafe) && children.every(hasSafeConditions);
}

function isSafe({ type, qname, children, return_type: result }: BoundExpression): boolean {
  if (type === "OPERATOR_CAST") {
    const [from, to] = [children?.[0]?.return_type, result].map((it) => WIDENING.indexOf(it?.id ?? ""));
    return from! >= 0 && from! <= to!;
  }
  return type === "BOUND_FUNCTION" ? SAFE_FUNCTIONS.includes(qname?.path.at(-1) ?? "") : SAFE_TYPES.test(type);
}
