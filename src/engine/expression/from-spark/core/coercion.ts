// The casts that Spark adds by itself in its ANSI mode.
import { InputError } from "../../../../util/errors.js";
import { childrenOf, isFloating, isInteger, isNumeric, isPrimitive, type Type } from "../../../../model/types/types.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { sparkTypeName } from "../../../../model/types/spark-names.js";
import { asSparkSees, convert } from "./casts.js";
import { asTerm, term, refuseTypes, type Argument, type Term } from "./term.js";
import {
  BOOLEAN,
  decimal,
  decimalOf,
  DOUBLE,
  isTemporal,
  listOf,
  LONG,
  mapOf,
  sameType,
  structOf,
  TEMPORAL,
  VOID,
} from "./types.js";

/** The type in which Spark combines values of these types, as in CASE, UNION or an array. */
export function commonType(types: readonly Type[]): Type {
  const mix = (a: Type, b: Type): Type =>
    wider(a, b) ?? unsupported(`a mix of ${sparkTypeName(a)} and ${sparkTypeName(b)} without a CAST`);
  return types.map((type) => asSparkSees({ sql: "", type }).type).reduce(mix, VOID);
}

export function unify(terms: readonly Term[]): Term[] {
  const common = commonType(terms.map(({ type }) => type));
  return terms.map((item) => convert(item, common));
}

/** As `unify`, for the functions that do not read text as another type. */
export function unifyStrictly(terms: readonly Term[], owner: string): Term[] {
  const types = terms.map(({ type }) => type).filter(({ kind }) => kind !== "void");
  const leaves = (type: Type): string =>
    isPrimitive(type)
      ? String(type.kind === "string")
      : childrenOf(type)
          .map((it) => leaves(it.type))
          .join();
  const shapes = new Set(types.filter((type) => !sparkTypeName(type).includes("void")).map(leaves));
  return shapes.size > 1 ? refuseTypes(owner, ...types) : unify(terms);
}

function wider(a: Type, b: Type): Type | undefined {
  if (b.kind === "void" || sameType(a, b)) return a;
  if (a.kind === "void") return b;
  if (a.kind === "string" || b.kind === "string") {
    const other = a.kind === "string" ? b : a;
    if (isNumeric(other)) return isInteger(other) ? LONG : DOUBLE;
    return isTemporal(other) || other.kind === "boolean" || other.kind === "binary" ? other : undefined;
  }
  if (isTemporal(a) && isTemporal(b)) return TEMPORAL.indexOf(a.kind) > TEMPORAL.indexOf(b.kind) ? a : b;
  if (!isNumeric(a) || !isNumeric(b)) return widerNested(a, b);
  if (isFloating(a) || isFloating(b)) return DOUBLE;
  const [x, y] = [decimalOf(a), decimalOf(b)];
  if (isInteger(a) && isInteger(b)) return x.precision > y.precision ? a : b;
  const whole = Math.max(x.precision - x.scale, y.precision - y.scale);
  const scale = Math.min(Math.max(x.scale, y.scale), 38 - whole);
  return decimal(whole + scale, scale);
}

function widerNested(a: Type, b: Type): Type | undefined {
  const [left, right] = [childrenOf(a), childrenOf(b)];
  if (a.kind !== b.kind || left.length !== right.length) return undefined;
  const types = left.map(({ name, type }, index) =>
    name.toLowerCase() === right[index]!.name.toLowerCase() ? wider(type, right[index]!.type) : undefined,
  );
  if (!types.every((type) => type !== undefined)) return undefined;
  if (a.kind === "struct") return structOf(left.map(({ name }, index) => [name, types[index]!]));
  return a.kind === "list" ? listOf(types[0]!) : mapOf(types[0]!, types[1]!);
}

/** Beside a decimal, an integer literal has the precision of its own digits, not that of its type. */
export function besideDecimal(value: Term, other: Term): Term {
  const isShort =
    other.type.kind === "decimal" &&
    value.constant !== undefined &&
    isInteger(value.type) &&
    value.type.kind !== "byte";
  return isShort ? term(value.sql, decimal(value.constant.replace("-", "").length, 0)) : value;
}

/** A type without the names of its members. */
const shapeOf = (type: Type): string =>
  isPrimitive(type)
    ? sparkTypeName(type)
    : `${type.kind}<${childrenOf(type)
        .map((it) => shapeOf(it.type))
        .join()}>`;

/** As `unify`, for values that are compared. The names of members count only if a type must be widened. */
export function unifyCompared(terms: readonly Term[]): Term[] {
  const types = terms.map((it) => asSparkSees(it).type);
  return new Set(types.map(shapeOf)).size === 1 ? terms.map((it) => convert(it, types[0]!)) : unify(terms);
}

/** Inside an array or a struct, a comparison neither reads text as another type nor makes a new decimal type. */
function widensInside(a: Type, b: Type): boolean {
  if (a.kind === "void" || b.kind === "void" || sameType(a, b)) return true;
  if (!isPrimitive(a)) return childrenOf(a).every(({ type }, index) => widensInside(type, childrenOf(b)[index]!.type));
  if (a.kind !== "decimal" && b.kind !== "decimal") return a.kind !== "string" && b.kind !== "string";
  return [a, b].some(isInteger) && [a, b].some((type) => sameType(type, wider(a, b)!));
}

/** Both sides of a comparison, in the type in which Spark compares them. */
export function comparable(left: Term, right: Term): [Term, Term] {
  const sides = unifyCompared([besideDecimal(left, right), besideDecimal(right, left)]) as [Term, Term];
  const [a, b] = [asSparkSees(left).type, asSparkSees(right).type];
  return isPrimitive(a) || widensInside(a, b) ? sides : refuseTypes("a comparison", a, b);
}

function isAssignable(from: Type, to: Type): boolean {
  if (from.kind === "void" || sameType(from, to)) return true;
  if (isPrimitive(from)) return to.kind === "string" || [isNumeric, isTemporal].some((is) => is(from) && is(to));
  const [source, target] = [childrenOf(from), childrenOf(to)];
  return (
    from.kind === to.kind &&
    source.length === target.length &&
    source.every(({ type }, index) => isAssignable(type, target[index]!.type))
  );
}

/** A value for a column. For a `uuid` or `fixed` column it stays text or binary, which the write then checks. */
export function assign(value: Term, column: Type): Term {
  if (sameType(value.type, column)) return value;
  const to = asSparkSees({ sql: "", type: column }).type;
  if (isAssignable(asSparkSees(value).type, to)) return convert(value, to);
  throw new InputError(
    `The Spark dialect does not store ${sparkTypeName(value.type)} as ${sparkTypeName(to)} without a CAST.`,
  );
}

/** Converts a term to the type that a function needs, if Spark would do so by itself. */
export function expect(value: Term, type: Type, owner: string): Term {
  const fits = isAssignable(value.type, type) || (value.type.kind === "string" && isPrimitive(type));
  return fits ? convert(value, type) : refuseTypes(owner, value.type);
}

/** Text and NULL count as doubles where any number will do. */
export function numeric(value: Term, owner: string): Term {
  return isNumeric(value.type) ? value : expect(value, DOUBLE, owner);
}

export function condition(value: Argument, owner: string): Term {
  const given = asTerm(value);
  return given.type.kind === "string" ? refuseTypes(owner, given.type) : expect(given, BOOLEAN, owner);
}
