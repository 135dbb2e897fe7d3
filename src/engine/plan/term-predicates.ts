import { ALL_ROWS, anyOf, NO_ROWS, OPAQUE, type Comparison, type Predicate } from "../../model/table/predicate.js";
import { MIRRORED, OPPOSITE, startingWith } from "../../model/table/pruning.js";
import { isPrimitiveField, type PrimitiveField, type PrimitiveType } from "../../model/types/types.js";
import { compareValues, type Value } from "../../model/types/values.js";
import { sqlType } from "../sql/sql-text.js";
import type { Term } from "./terms.js";

/** What pruning understands of some conditions. Where it has no opaque part, it means exactly the same. */
export function predicateOfAll(conditions: readonly Term[]): Predicate {
  return { op: "and", terms: conditions.map((term) => predicateOf(term, false)) };
}

export function isComparison(op: string): op is Comparison {
  return Object.hasOwn(MIRRORED, op);
}

export function isSameType({ type: a }: Term, { type: b }: Term): boolean {
  return a !== undefined && b !== undefined && sqlType(a) === sqlType(b);
}

function predicateOf(term: Term, negated: boolean): Predicate {
  const { op, args } = term;
  const [first, second] = args as [Term, Term];
  const compares = isComparison(op) || op.includes("DISTINCT") || op.endsWith("_IN");
  if (compares && !args.every((arg) => isSameType(arg, first))) return OPAQUE;
  if (isComparison(op)) {
    const test = negated ? OPPOSITE[op] : op;
    if (second.value !== undefined) return comparison(first, test, second.value);
    return first.value === undefined ? OPAQUE : comparison(second, MIRRORED[test], first.value);
  }
  switch (op) {
    case "AND":
    case "OR": {
      const terms = args.map((arg) => predicateOf(arg, negated));
      return (op === "AND") !== negated ? { op: "and", terms } : anyOf(terms);
    }
    case "OPERATOR_NOT":
      return predicateOf(first, !negated);
    case "OPERATOR_IS_NULL":
    case "OPERATOR_IS_NOT_NULL":
      return nullTest(first, (op === "OPERATOR_IS_NULL") !== negated);
    case "IS DISTINCT FROM":
    case "IS NOT DISTINCT FROM": {
      const [subject, { value }] = second.value === undefined ? [second, first] : [first, second];
      const isSame = (op === "IS NOT DISTINCT FROM") !== negated;
      if (value === undefined) return OPAQUE;
      if (value === null) return nullTest(subject, isSame);
      return isSame ? comparison(subject, "=", value) : anyOf([comparison(subject, "!=", value), nullTest(subject)]);
    }
    case "COMPARE_IN":
    case "COMPARE_NOT_IN": {
      const items = args.slice(1).map(({ value }) => value);
      if (items.includes(undefined)) return OPAQUE;
      const values = items.filter((value): value is Value => value !== null);
      if ((op === "COMPARE_IN") !== negated) return among(first, values);
      const field = fieldOf(first);
      if (values.length < items.length) return NO_ROWS;
      return field ? { op: "notIn", field, excluded: values.sort(compareValues) } : OPAQUE;
    }
    case "prefix":
    case "starts_with": {
      const field = fieldOf(first);
      return field && !negated && typeof second.value === "string" ? startingWith(field, second.value) : OPAQUE;
    }
    case "constant":
      return term.value === !negated ? ALL_ROWS : NO_ROWS;
    default:
      return term.type?.kind === "boolean" ? comparison(term, "=", !negated) : OPAQUE;
  }
}

function fieldOf({ field }: Term): PrimitiveField | undefined {
  return field && isPrimitiveField(field) && !("spatial" in field.type && field.type.spatial) ? field : undefined;
}

export function nullTest(term: Term, isNull = true): Predicate {
  const field = fieldOf(term);
  return field ? { op: isNull ? "isNull" : "notNull", field } : OPAQUE;
}

/** An OR of more ranges than this costs too much to test on each file. */
const MOST_RANGES = 256;

export function among(term: Term, values: readonly Value[]): Predicate {
  const sorted = values.toSorted(compareValues);
  const field = fieldOf(term);
  if (field) return { op: "in", field, values: sorted };
  const terms = sorted.map((value) => comparison(term, "=", value)).filter((test) => test !== NO_ROWS);
  if (terms.length <= MOST_RANGES || terms.every(({ op }) => op === "=")) return anyOf(terms);
  return { op: "and", terms: [comparison(term, ">=", sorted[0]!), comparison(term, "<=", sorted.at(-1)!), OPAQUE] };
}

/** `value` has the term's type. */
export function comparison(term: Term, op: Comparison, value: Value | null): Predicate {
  if (value === null) return NO_ROWS;
  const field = fieldOf(term);
  if (field) return { op, field, value };
  if (term.op !== "cast" && term.op !== "try_cast") return OPAQUE;
  const test = throughCast(term.args[0]!, term.type!, op, value);
  return term.op === "cast" ? test : { op: "and", terms: [test, OPAQUE] };
}

/** A cast that loses nothing, or that cuts a timestamp to its day, keeps the order of values. */
function throughCast(operand: Term, type: PrimitiveType, op: Comparison, value: Value): Predicate {
  if (operand.type?.kind === "float" && type.kind === "double") return asFloat(operand, op, value as number);
  const [from, to] = [operand.type && scaleOf(operand.type), scaleOf(type)];
  if (!from || from.isTime !== to?.isTime || (from.unit < to.unit && type.kind !== "date")) return OPAQUE;
  const leastToReach = (target: bigint): bigint => {
    const amount = target * to.unit;
    return amount / from.unit + (amount % from.unit > 0n ? 1n : 0n);
  };
  // The operand's values from `start` up to but not including `end` are cast to `value`.
  const [start, end] = [leastToReach(BigInt(value as bigint)), leastToReach(BigInt(value as bigint) + 1n)];
  if (start <= -from.limit || end >= from.limit) return OPAQUE;
  const test = (how: Comparison, bound: bigint): Predicate =>
    comparison(operand, how, from.isNumber ? Number(bound) : bound);
  switch (op) {
    case "=":
      if (end - start <= 1n) return start === end ? NO_ROWS : test("=", start);
      return { op: "and", terms: [test(">=", start), test("<", end)] };
    case "!=":
      return anyOf([test("<", start), test(">=", end)]);
    case "<":
    case ">=":
      return test(op, start);
    default:
      return test(op === ">" ? ">=" : "<", end);
  }
}

function asFloat(operand: Term, op: Comparison, value: number): Predicate {
  const nearest = Math.fround(value);
  if (compareValues(nearest, value) === 0) return comparison(operand, op, nearest);
  if (op === "=" || op === "!=") return op === "=" ? NO_ROWS : nullTest(operand, false);
  if (op === ">" || op === ">=") return comparison(operand, nearest > value ? ">=" : ">", nearest);
  return comparison(operand, nearest < value ? "<=" : "<", nearest);
}

/** For a type whose values count some unit, and are less than `limit` either way. */
interface Scale {
  readonly isTime: boolean;
  readonly unit: bigint;
  readonly limit: bigint;
  /** Whether Varve holds a value as a number, and not as a bigint. */
  readonly isNumber: boolean;
}

const BITS = { byte: 7n, short: 15n, int: 31n, long: 63n };

function scaleOf(type: PrimitiveType): Scale | undefined {
  switch (type.kind) {
    case "byte":
    case "short":
    case "int":
    case "long":
      return { isTime: false, unit: 10n ** 38n, limit: 2n ** BITS[type.kind], isNumber: type.kind !== "long" };
    case "decimal": {
      const [unit, limit] = [10n ** BigInt(38 - type.scale), 10n ** BigInt(type.precision)];
      return { isTime: false, unit, limit, isNumber: false };
    }
    // The limits leave out DuckDB's infinite dates and timestamps.
    case "date":
      return { isTime: true, unit: 86_400_000_000n, limit: 10n ** 8n, isNumber: true };
    case "timestamp":
    case "timestamptz":
      return { isTime: true, unit: 1n, limit: 9n * 10n ** 18n, isNumber: false };
    default:
      return undefined;
  }
}
