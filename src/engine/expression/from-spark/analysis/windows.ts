import { isNumeric } from "../../../../model/types/types.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { InputError, quoted } from "../../../../util/errors.js";
import { sparkTypeName } from "../../../../model/types/spark-names.js";
import { cast } from "../../../sql/sql-text.js";
import type { Bound, Expression, Node, Window } from "../syntax/tree.js";
import { asTerm, call, castTo, intervalLiteral, kindOf, type Term } from "../typed.js";
import type { Binder, Context } from "./context.js";
import { equalityKey, ordinalOf, sortItem } from "./keys.js";

export function windowOf(over: Window | string, { windows }: Pick<Context, "windows">): Window {
  // One name may stand for another, but only once.
  const follow = (it: Window | string): Window | string =>
    typeof it === "string" ? (windows?.get(it.toLowerCase()) ?? it) : it;
  const window = follow(follow(over));
  if (typeof window === "string") throw new InputError(`No WINDOW clause defines ${quoted(window)}.`);
  return window;
}

/** The SQL inside `OVER (...)`. */
export function bindWindow({ name, over, distinct }: Node<"call">, context: Context, bind: Binder): string {
  if (!context.windows) throw new InputError(`A window function cannot be used in ${context.clause}.`);
  const { partitionBy, orderBy, frame } = windowOf(over!, context);
  if (distinct) unsupported("DISTINCT over a window");
  if (kindOf(name) === "window" && orderBy.length === 0)
    throw new InputError(`The window of ${name} needs an ORDER BY.`);
  if (kindOf(name) === "window" && frame && name !== "nth_value") unsupported(`a frame for ${name}`);
  const inside = { ...context, windows: undefined, clause: "a window" };
  const keys = orderBy.map(({ value }) => bind(value, inside));
  const partitions = partitionBy.map((key) => equalityKey(bind(key, inside), "PARTITION BY").sql);
  const clauses = [
    partitions.length > 0 && `PARTITION BY ${partitions.join(", ")}`,
    keys.length > 0 && `ORDER BY ${keys.map((key, index) => sortItem(orderBy[index]!, key, key.sql)).join(", ")}`,
    frame && `${frame.unit} BETWEEN ${boundsOf(frame, keys).join(" AND ")}`,
  ];
  return clauses.filter(Boolean).join(" ");
}

function boundsOf({ unit, bounds }: NonNullable<Window["frame"]>, keys: readonly Term[]): string[] {
  const [start, end] = bounds.map(positionOf) as [number, number];
  if (start > end || start === Infinity || end === -Infinity)
    throw new InputError("The window's frame ends before it starts.");
  if (unit === "RANGE" && keys.length === 0 && end - start !== Infinity)
    throw new InputError("A RANGE frame needs an ORDER BY.");
  return bounds.map(({ side, offset }) => {
    if (!offset) return side === "CURRENT ROW" ? side : `UNBOUNDED ${side}`;
    const count = ordinalOf(offset);
    // Spark takes a negative offset as one to the other side.
    if (
      count !== undefined &&
      (unit === "ROWS" || (keys.length === 1 && (isNumeric(keys[0]!.type) || keys[0]!.type.kind === "date")))
    ) {
      const amount =
        unit === "RANGE" && isNumeric(keys[0]!.type) ? cast(String(Math.abs(count)), keys[0]!.type) : Math.abs(count);
      return `${amount} ${count < 0 === (side === "PRECEDING") ? "FOLLOWING" : "PRECEDING"}`;
    }
    if (unit === "ROWS") unsupported("an offset of ROWS that is not a whole number");
    if (keys.length !== 1) throw new InputError("A RANGE frame with an offset needs exactly one key in ORDER BY.");
    return `${rangeOffset(offset, keys[0]!)} ${side}`;
  });
}

/** Where a bound lies from the current row. Any offset but a whole number counts as a half, which is enough to order it. */
function positionOf({ side, offset }: Bound): number {
  if (side === "CURRENT ROW") return 0;
  return (side === "PRECEDING" ? -1 : 1) * (offset ? (ordinalOf(offset) ?? 0.5) : Infinity);
}

function rangeOffset(offset: Expression, key: Term): string {
  const { kind } = key.type;
  if (offset.kind === "literal" && offset.form === "number" && (kind === "double" || kind === "float"))
    return cast(String(parseFloat(offset.text)), key.type);
  const isInterval = offset.kind === "literal" && offset.form === "interval";
  const isWholeDays = isInterval && /^\S+ days?$/i.test(offset.text);
  if (
    !isInterval ||
    !(kind.startsWith("timestamp") || (kind === "date" && isWholeDays)) ||
    /month|year/i.test(offset.text)
  )
    unsupported(`this offset of RANGE over ${sparkTypeName(key.type)}`);
  const epoch = castTo({ sql: "make_timestamp(0)", type: { kind: "timestamp" } }, { kind: "timestamp" });
  return `to_microseconds(epoch_us(${asTerm(call("+", [epoch, intervalLiteral(offset.text)])).sql}))`;
}
